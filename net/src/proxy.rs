//! Which proxy a request goes through: the one that curl would use, except that loopback goes through none.

use std::env;
use std::net::{IpAddr, ToSocketAddrs};

use ipnet::IpNet;
use ureq::Proxy;
use ureq::http::Uri;

use crate::Error;

/// The proxy that the environment names for `url`, with its scheme and port spelled out.
pub fn proxy_for(url: &Uri) -> Result<Option<Proxy>, Error> {
    choose(url, |name| env::var(name).ok())
}

/// Whether `url` leads to this machine.
pub fn is_loopback(url: &Uri) -> bool {
    let host = host_of(url);
    let is_here = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    if let Ok(address) = host.parse() {
        return is_here(address);
    }
    if host == "localhost" || host.ends_with(".localhost") || host == "localhost.localdomain" {
        return true;
    }
    // Only what the machine answers itself is looked up, such as its own name or `127.1`. Behind a proxy, DNS may hang.
    let is_local = !host.contains('.') || host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_local && (host.as_str(), 0).to_socket_addrs().is_ok_and(|mut found| found.any(|it| is_here(it.ip())))
}

fn choose(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, Error> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, variable(name).filter(|value| !value.trim().is_empty())?)))
    };
    // HTTP_PROXY is left out, since under CGI any client can set it.
    let names: &[_] = match url.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let is_exempt = || first(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_listed(&host_of(url), &list));
    let chosen = first(names).filter(|_| !is_exempt() && !is_loopback(url));
    chosen.map(|(variable, value)| parse(value.trim()).ok_or(Error::BadProxy { variable })).transpose()
}

fn host_of(url: &Uri) -> String {
    url.host().unwrap_or_default().trim_matches(['[', ']', '.']).to_ascii_lowercase()
}

/// Whether `list` is `*`, or has the host, a domain above it, or a network that holds it.
fn is_listed(host: &str, list: &str) -> bool {
    let covers = |entry: &str| match host.parse::<IpAddr>() {
        Ok(address) => entry.parse() == Ok(address) || entry.parse().is_ok_and(|it: IpNet| it.contains(&address)),
        Err(_) => host.strip_suffix(entry).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
    };
    list == "*" || list.to_ascii_lowercase().split([',', ' ', '\t']).any(|entry| covers(entry.trim_matches('.')))
}

fn parse(value: &str) -> Option<Proxy> {
    let (scheme, rest) = value.split_once("://").unwrap_or(("http", value));
    let (scheme, url) = (scheme.to_ascii_lowercase(), format!("http://{rest}").parse::<Uri>().ok()?);
    let authority = url.authority()?;
    let port = match (authority.port(), scheme.as_str()) {
        (Some(_), _) => "",
        (None, "https") => ":443",
        (None, _) => ":1080",
    };
    Proxy::new(&format!("{scheme}://{authority}{port}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy for `url`, given variables as `NAME=VALUE;NAME=VALUE`.
    fn chosen(url: &str, variables: &str) -> Result<Option<String>, Error> {
        let variable = |name: &str| variables.split(';').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let proxy = choose(&url.parse().unwrap(), |name| variable(name).map(str::to_owned))?;
        Ok(proxy.map(|proxy| proxy.uri().to_string()))
    }

    #[test]
    fn variables_mean_what_they_do_to_curl() {
        for (scheme, variables, proxy) in [
            ("https", "HTTPS_PROXY=a:1;ALL_PROXY=b:2", Some("http://a:1/")),
            ("https", "HTTPS_PROXY=a:1;https_proxy=b:2", Some("http://b:2/")),
            ("https", "https_proxy=;HTTPS_PROXY=https://me:pw@a/", Some("https://me:pw@a:443/")),
            ("https", "http_proxy=a:1", None),
            ("http", "HTTPS_PROXY=a:1;HTTP_PROXY=b:2", None),
            ("http", "http_proxy=a", Some("http://a:1080/")),
            ("http", "ALL_PROXY=socks5h://a", Some("socks5h://a:1080/")),
        ] {
            let url = format!("{scheme}://models.example");
            assert_eq!(chosen(&url, variables).unwrap().as_deref(), proxy, "{scheme} with {variables}");
        }
        let error = chosen("https://models.example", "HTTPS_PROXY=gopher://me:s3cret@a").unwrap_err().to_string();
        assert!(error.contains("HTTPS_PROXY") && !error.contains("s3cret"), "{error}");
    }

    #[test]
    fn listed_hosts_go_direct() {
        for (host, list, is_direct) in [
            ("api.models.example", "*", true),
            ("api.models.example", "other.example, Models.Example", true),
            ("models.example.", ".models.example", true),
            ("mymodels.example", "models.example,", false),
            ("models.example", "other.example,*", false),
            ("192.0.2.7:8080", "192.0.2.0/24", true),
            ("192.0.2.7", "192.0.2.128/25,2.7", false),
            ("[2001:db8::1]", "2001:db8::1", true),
        ] {
            let proxy = chosen(&format!("https://{host}"), &format!("ALL_PROXY=a:1;NO_PROXY={list}")).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{host} in {list}");
        }
    }

    #[test]
    fn loopback_goes_direct_however_it_is_spelled() {
        for host in "127.0.0.1 127.8.9.10 127.1 [::1] [::ffff:127.0.0.1] 0.0.0.0 LocalHost. a.localhost".split(' ') {
            assert_eq!(chosen(&format!("http://me:pw@{host}:11434"), "all_proxy=a:1").unwrap(), None, "{host}");
        }
        assert!(chosen("http://localhost.example", "all_proxy=a:1").unwrap().is_some());
    }
}
