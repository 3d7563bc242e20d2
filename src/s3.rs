//! Objects in S3 and its like, for code that blocks.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::rc::Rc;
use std::{env, fmt};

use annals_net::{Uri, without_credentials};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{ClientConfigKey, MultipartUpload, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::{self, Runtime};

use crate::error::{Error, ErrorKind, IoContext, Result};

/// Bytes in one request. S3 takes 10,000 parts to an object, so a table may have 80 GB.
const PART_BYTES: u64 = 8 << 20;
/// A few seconds' worth, with the back-off between them.
const RETRIES: usize = 5;

/// The objects under one path of a bucket.
#[derive(Clone)]
pub(crate) struct Prefix {
    bucket: Rc<Bucket>,
    path: Key,
}

struct Bucket {
    name: String,
    client: AmazonS3,
    /// The client is async, and a store's code blocks.
    runtime: Runtime,
    credentials: Vec<String>,
}

impl Prefix {
    /// `path` is `BUCKET/PATH`. All else comes from the `AWS_*` variables. No request is made yet.
    pub fn connect(path: &str) -> Result<Self> {
        let (name, path) = path.split_once('/').unwrap_or((path, ""));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
            return Err(
                refused("its URL names no bucket").with_hint("write it as s3://BUCKET/PATH, without credentials")
            );
        }
        let (builder, credentials) = from_environment()?;
        let retry = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
        // reqwest takes its cryptography from the process. This fails, and need not succeed, if that has been chosen.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = with_proxy(builder, name)?.with_bucket_name(name).with_retry(retry).build().map_err(refused)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(refused)?;
        let bucket = Rc::new(Bucket { name: name.to_owned(), client, runtime, credentials });
        Ok(Self { bucket, path: Key::parse(path).map_err(refused)? })
    }

    pub fn child(&self, name: &str) -> Self {
        Self { bucket: self.bucket.clone(), path: self.path.clone().join(name) }
    }

    fn wait<T>(&self, doing: &str, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.bucket.runtime.block_on(request).map_err(|cause| {
            let cause = summary(&cause.to_string(), &self.bucket.credentials);
            Error::new(ErrorKind::Storage, format!("cannot {doing} {self}: {cause}"))
                .with_hint("check the bucket's name, and AWS_REGION, AWS_ENDPOINT_URL and the keys in the environment")
        })
    }

    pub fn download(&self) -> Result<Option<File>> {
        let client = &self.bucket.client;
        let size = async {
            match client.head(&self.path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|object| Some(object.size)),
            }
        };
        let Some(size) = self.wait("read", size)? else { return Ok(None) };
        let mut file = temporary_file()?;
        for start in (0..size).step_by(PART_BYTES as usize) {
            let part = self.wait("read", client.get_range(&self.path, start..size.min(start + PART_BYTES)))?;
            file.write_all(&part).at("write in", &env::temp_dir())?;
        }
        file.rewind().map(|()| Some(file)).at("read in", &env::temp_dir())
    }

    pub fn upload(&self, mut file: &File) -> Result<()> {
        file.rewind().at("read in", &env::temp_dir())?;
        let mut part = next_part(file)?;
        if (part.len() as u64) < PART_BYTES {
            return self.put(part);
        }
        let mut upload = self.wait("write", self.bucket.client.put_multipart(&self.path))?;
        let send = || {
            while !part.is_empty() {
                self.wait("write", upload.put_part(part.into()))?;
                part = next_part(file)?;
            }
            self.wait("write", upload.complete()).map(drop)
        };
        send().inspect_err(|_| drop(self.wait("abandon", upload.abort())))
    }

    pub fn delete(&self) -> Result<()> {
        self.wait("remove", self.bucket.client.delete(&self.path))
    }

    /// The objects and folders directly under it, sorted. Each object has a stamp, which changes when it does.
    pub fn list(&self) -> Result<Vec<(String, Option<String>)>> {
        let listing = self.wait("list", self.bucket.client.list_with_delimiter(Some(&self.path)))?;
        let objects =
            listing.objects.iter().map(|it| (&it.location, Some(format!("{} {}", it.size, it.last_modified))));
        let keys = objects.chain(listing.common_prefixes.iter().map(|folder| (folder, None)));
        // A console marks an empty folder with an object of the folder's own name.
        let keys = keys.filter(|&(key, _)| *key != self.path);
        let mut names = Vec::from_iter(keys.filter_map(|(key, stamp)| Some((key.filename()?.to_owned(), stamp))));
        names.sort_unstable();
        Ok(names)
    }

    /// Writes a small object, in one request.
    pub fn put(&self, bytes: Vec<u8>) -> Result<()> {
        self.wait("write", self.bucket.client.put(&self.path, bytes.into())).map(drop)
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket.name, self.path)
    }
}

/// The client's settings, and the credentials among them.
///
/// The keys are required, since without them object_store would ask the network's metadata service for some. It also
/// panics on a value that does not fit in a URL or a header.
fn from_environment() -> Result<(AmazonS3Builder, Vec<String>)> {
    use AmazonS3ConfigKey::{AccessKeyId, Endpoint, Region, S3Endpoint, SecretAccessKey, Token};

    let (mut builder, mut credentials) = (AmazonS3Builder::new(), Vec::new());
    for (name, value) in env::vars_os() {
        let Some((name, value)) = name.to_str().zip(value.to_str().map(str::trim)) else { continue };
        let is_meant = |_: &AmazonS3ConfigKey| name.starts_with("AWS_") && !value.is_empty();
        let Some(key) = name.to_ascii_lowercase().parse().ok().filter(is_meant) else { continue };
        let is_plain = value.bytes().all(|byte| byte.is_ascii_graphic());
        match key {
            AccessKeyId | SecretAccessKey | Token if is_plain => credentials.push(value.to_owned()),
            AccessKeyId | SecretAccessKey | Token => return Err(refused(format!("{name} is not one word of ASCII"))),
            Region | AmazonS3ConfigKey::DefaultRegion
                if !value.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
            {
                return Err(refused(format!("{name} is not a region like eu-west-1")));
            }
            Endpoint | S3Endpoint => {
                let url = reqwest::Url::parse(value).ok().filter(|_| is_plain && !value.contains('@'));
                match url.as_ref().map(reqwest::Url::scheme) {
                    Some("https") => {}
                    Some("http") => builder = builder.with_allow_http(true),
                    _ => return Err(refused(format!("{name} is not a URL like https://s3.example.com"))),
                }
            }
            _ => {}
        }
        builder = builder.with_config(key, value);
    }
    if [AccessKeyId, SecretAccessKey].iter().any(|key| builder.get_config_value(key).is_none()) {
        return Err(refused("there are no credentials").with_hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
    }
    Ok((builder, credentials))
}

/// Gives the client the proxy that any other request would have, unless `AWS_PROXY_URL` names one.
fn with_proxy(builder: AmazonS3Builder, bucket: &str) -> Result<AmazonS3Builder> {
    use AmazonS3ConfigKey::{Client, Endpoint, Region, S3Endpoint, VirtualHostedStyleRequest};

    let setting = |key| builder.get_config_value(&key);
    let endpoint = setting(S3Endpoint).or_else(|| setting(Endpoint)).unwrap_or_else(|| {
        let region = setting(Region).unwrap_or_else(|| "us-east-1".into());
        match setting(VirtualHostedStyleRequest).as_deref() {
            Some("true") => format!("https://{bucket}.s3.{region}.amazonaws.com"),
            _ => format!("https://s3.{region}.amazonaws.com"),
        }
    });
    let endpoint: Uri = endpoint.parse().map_err(refused)?;
    if setting(Client(ClientConfigKey::ProxyUrl)).is_some() && !annals_net::is_loopback(&endpoint) {
        return Ok(builder);
    }
    match annals_net::proxy_for(&endpoint).map_err(refused)?.map(|proxy| proxy.uri().to_string()) {
        Some(proxy) if proxy.starts_with("http") => Ok(builder.with_proxy_url(proxy)),
        Some(_) => Err(refused("it cannot be reached through a SOCKS proxy")
            .with_hint("name an HTTP proxy in HTTPS_PROXY, or the endpoint in NO_PROXY")),
        // A client that has no proxy reads the variables by rules of its own, so it gets one that no host uses.
        None => Ok(builder.with_proxy_url("http://127.0.0.1:0").with_proxy_excludes("*,0.0.0.0/0,::/0")),
    }
}

/// S3's refusals repeat the request that was signed, key id and session token included, so only their code is kept.
fn summary(failure: &str, credentials: &[String]) -> String {
    let (summary, body) = failure.split_once('<').unwrap_or((failure, ""));
    let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map_or("", |(code, _)| code);
    without_credentials(&format!("{summary}{code}"), credentials)
}

fn next_part(file: &File) -> Result<Vec<u8>> {
    let mut part = Vec::new();
    file.take(PART_BYTES).read_to_end(&mut part).map(|_| part).at("read in", &env::temp_dir())
}

/// It has no name, and so cannot outlive the process.
pub(crate) fn temporary_file() -> Result<File> {
    tempfile::tempfile().at("write in", &env::temp_dir())
}

fn refused(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("cannot use S3: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_code_and_none_of_the_request() {
        let body = "<?xml version=\"1.0\"?><Error><Code>SignatureDoesNotMatch</Code><AWSAccessKeyId>AKID</AWSAccessKeyId>\
            <CanonicalRequestBytes>74 6f 6b 65 6e</CanonicalRequestBytes></Error>";
        let shown = summary(&format!("403 for AKID: {body}"), &["AKID".into(), "token".into()]);
        assert_eq!(shown, "403 for [credential]: SignatureDoesNotMatch");
    }
}
