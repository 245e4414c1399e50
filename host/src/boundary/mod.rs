//! The origins that a session may reach, and the proxy that holds its browser to them.

mod gate;
mod proxy;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

pub use self::gate::{BLOCKED, Gate};
pub use self::proxy::Proxy;
use crate::error::{Error, Kind, Result, fail};

/// A set, so two boundaries are equal whatever the order and spelling of their origins.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boundary(BTreeSet<Allowed>);

/// One value of `--allow-origin`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Allowed {
    Loopback,
    Origin {
        secure: bool,
        host: Host,
        /// `None` is any port.
        port: Option<u16>,
    },
}

/// Where a request goes. A WebSocket has the origin of the server that it is opened on.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Address {
    secure: bool,
    host: Host,
    port: u16,
}

impl Address {
    fn of(url: &Url) -> Option<Self> {
        let secure = match url.scheme() {
            "http" | "ws" => false,
            "https" | "wss" => true,
            _ => return None,
        };
        Some(Self { secure, host: url.host()?.to_owned(), port: url.port_or_known_default()? })
    }

    fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

impl Boundary {
    /// Whether `url` is a web address on one of the origins.
    pub fn covers(&self, url: &Url) -> bool {
        Address::of(url).is_some_and(|address| self.admits(&address))
    }

    /// Refuses a URL that a tool is told to go to. A blank page and a `data:` URL ask no server; `file:` and the
    /// browser's own pages, where the proxy could be turned off, are on no allowed origin.
    pub fn check(&self, url: &Url) -> Result<()> {
        if !(self.covers(url) || url.scheme() == "data" || url.scheme() == "about" && url.path() == "blank") {
            let place = match url.origin() {
                origin if origin.is_tuple() && url.has_host() => origin.ascii_serialization(),
                _ => format!("a {}: URL", url.scheme()),
            };
            return Err(self.refusal(&place));
        }
        Ok(())
    }

    /// Whether a cookie of this domain is sent to some allowed origin. A leading dot takes in subdomains.
    pub fn shares_cookies_with(&self, domain: &str) -> bool {
        let Ok(owner) = Host::parse(domain.trim_start_matches('.')) else { return false };
        self.0.iter().any(|allowed| match allowed {
            Allowed::Loopback => is_loopback(&owner),
            Allowed::Origin { host, .. } => {
                *host == owner || domain.starts_with('.') && host.to_string().ends_with(domain)
            }
        })
    }

    pub fn refusal(&self, place: &str) -> Error {
        Kind::PolicyDenied.error(format!("{place:.120} is outside --allow-origin {self}; only the user can widen that"))
    }

    pub fn origins(&self) -> impl Iterator<Item = &Allowed> {
        self.0.iter()
    }

    fn admits(&self, address: &Address) -> bool {
        self.0.iter().any(|allowed| match allowed {
            Allowed::Loopback => is_loopback(&address.host),
            Allowed::Origin { secure, host, port } => {
                *secure == address.secure && *host == address.host && port.is_none_or(|port| port == address.port)
            }
        })
    }
}

impl Allowed {
    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Loopback => true,
            Self::Origin { host, .. } => is_loopback(host),
        }
    }
}

/// The proxy answers for the names itself, so no resolver can send them elsewhere.
fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    }
}

impl FromStr for Allowed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text == "loopback" {
            return Ok(Self::Loopback);
        }
        let any_port = text.trim_end_matches('/').strip_suffix(":*");
        let url = Url::parse(any_port.unwrap_or(text)).ok();
        let Some((Address { secure, host, port }, url)) = url.and_then(|url| Some((Address::of(&url)?, url))) else {
            fail!(
                InvalidArgument,
                "{text:.100?} is not an origin such as https://example.com, http://localhost:* or loopback"
            );
        };
        if host.to_string().contains(['*', ',', ';']) || any_port.is_some() && url.port().is_some() {
            fail!(InvalidArgument, "{text:.100?} is not one origin; only its port can be *");
        }
        if &url[url::Position::BeforePath..] != "/" || !url.username().is_empty() || url.password().is_some() {
            fail!(InvalidArgument, "an origin has no path or login; write {}", url.origin().ascii_serialization());
        }
        Ok(Self::Origin { secure, host, port: any_port.is_none().then_some(port) })
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Origin { secure, host, port } = self else { return f.write_str("loopback") };
        write!(f, "{}://{host}", if *secure { "https" } else { "http" })?;
        match (secure, port) {
            (false, Some(80)) | (true, Some(443)) => Ok(()),
            (_, Some(port)) => write!(f, ":{port}"),
            (_, None) => f.write_str(":*"),
        }
    }
}

impl TryFrom<String> for Allowed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map_err(|error: Error| error.message)
    }
}

impl From<Allowed> for String {
    fn from(allowed: Allowed) -> Self {
        allowed.to_string()
    }
}

impl FromIterator<Allowed> for Boundary {
    fn from_iter<I: IntoIterator<Item = Allowed>>(origins: I) -> Self {
        Self(origins.into_iter().collect())
    }
}

/// In the form that `BROWSER_CONTROL_ALLOW_ORIGIN` takes.
impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Allowed::to_string).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boundary(origin: &str) -> Boundary {
        [origin.parse().unwrap()].into_iter().collect()
    }

    #[test]
    fn origins_are_compared_as_parsed_urls() {
        for (origin, url, covered) in [
            ("HTTPS://Shop.Example:443/", "https://shop.example/cart", true),
            ("https://shop.example", "wss://shop.example/feed", true),
            ("https://bücher.example", "https://xn--bcher-kva.example/", true),
            ("https://shop.example", "http://shop.example/", false),
            ("https://shop.example", "https://shop.example:8443/", false),
            ("https://shop.example", "https://www.shop.example/", false),
            ("https://shop.example", "https://shop.example.other.example/", false),
            ("https://shop.example", "https://shop.example@other.example/", false),
            ("http://127.0.0.1:4173", "http://127.0.0.1:41730/", false),
            ("http://127.0.0.1:4173", "http://localhost:4173/", false),
            ("http://127.0.0.1:4173", "http://0x7f.1:4173/", true),
            ("http://localhost:*", "http://localhost:9/", true),
            ("http://[::1]:*", "http://[0::1]:9/", true),
            ("loopback", "https://app.localhost:9/", true),
            ("loopback", "http://127.8.0.1/", true),
            ("loopback", "http://localhost.example/", false),
            ("loopback", "http://notlocalhost/", false),
            ("loopback", "http://0.0.0.0/", false),
            ("loopback", "file://localhost/page.html", false),
        ] {
            assert_eq!(boundary(origin).covers(&url.parse().unwrap()), covered, "{origin} and {url}");
        }
    }

    #[test]
    fn what_only_looks_like_an_origin_is_refused() {
        for text in
            ["", "*", "localhost:3000", "https://*.example", "https://a.example/app", "https://a@b.example", "file:///"]
        {
            assert!(text.parse::<Allowed>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_cookie_is_inside_if_an_allowed_origin_gets_it() {
        let shop = boundary("https://www.shop.example");
        let domains = ["www.shop.example", ".shop.example", "shop.example", ".hop.example", "a.www.shop.example"];
        assert_eq!(domains.map(|domain| shop.shares_cookies_with(domain)), [true, true, false, false, false]);
    }
}
