//! A remote's URL, reduced to what all of its spellings share.

use std::path::PathBuf;

use gix_url::Scheme;

#[derive(Debug, PartialEq)]
pub(super) enum Remote {
    /// A host and a path, as `github.com/acme/api`. It has no scheme, user, password, port or query.
    Hosted(String),
    /// Another repository on this machine.
    Local(PathBuf),
}

impl Remote {
    pub fn parse(url: &str) -> Option<Self> {
        let url = gix_url::parse(url.trim()).ok()?;
        if url.scheme == Scheme::File {
            return Some(Self::Local(url.path.to_string().into()));
        }
        let path = url.path_query_fragment().path.to_string();
        let path = path.trim_matches('/');
        Some(Self::Hosted(format!("{}/{}", url.host()?, path.strip_suffix(".git").unwrap_or(path))))
    }

    pub fn hosted(url: &str) -> Option<String> {
        if let Self::Hosted(address) = Self::parse(url)? { Some(address) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_one_address_with_no_credential() {
        for url in [
            "git@example.com:acme/api.git",
            "example.com:acme/api",
            "ssh://git@example.com:2222/acme/api.git/",
            "https://ana:s3cret@example.com/acme/api",
            "https://example.com/acme/api.git?private_token=s3cret\r\n",
        ] {
            assert_eq!(Remote::hosted(url).as_deref(), Some("example.com/acme/api"), "{url}");
        }
        assert_eq!(Remote::parse("../api"), Some(Remote::Local("../api".into())));
        assert_eq!(Remote::parse(""), None);
    }
}
