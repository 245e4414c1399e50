//! The kinds of value that many tools take, and their defaults.

use std::time::Duration;

use regex::Regex;
use url::Url;

use crate::error::{Kind, Result, fail};

/// For tools that have no `timeout_ms`, and for navigation.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn timeout(milliseconds: u64) -> Result<Duration> {
    let timeout = Duration::from_millis(milliseconds);
    if timeout > MAX_TIMEOUT {
        fail!(InvalidArgument, "timeout_ms may be at most {}", MAX_TIMEOUT.as_millis());
    }
    Ok(timeout)
}

/// A URL as people type it: `localhost:3000` and `example.com/a` have a scheme added.
pub fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let invalid =
        |cause| Kind::InvalidArgument.error(format!("{:?} is not a URL: {cause}", crate::page::text::clip(text, 100)));
    // "localhost:3000" would parse, with "localhost" as its scheme.
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        let port = rest.split(['/', '?', '#']).next().unwrap_or_default();
        scheme.chars().all(|c| c.is_ascii_alphabetic() || "+-".contains(c)) && port.parse::<u16>().is_err()
    });
    if has_scheme {
        return Url::parse(text).map_err(invalid);
    }
    // No top-level domain has one of these names.
    let is_file_name = |name: &str| [".html", ".htm", ".svg", ".pdf"].iter().any(|end| name.ends_with(end));
    if text.starts_with(['/', '.', '~']) || text.split(['/', '?', '#']).next().is_some_and(is_file_name) {
        fail!(
            InvalidArgument,
            "{text:.100?} is not a URL; give its site too, or for a file write file:// and its whole path"
        );
    }
    let plain = Url::parse(&format!("http://{text}")).map_err(invalid)?;
    let is_public =
        |name: &str| name.contains('.') && ![".localhost", ".test", ".local"].iter().any(|end| name.ends_with(end));
    let is_secure = text.contains(":443") || plain.domain().is_some_and(is_public) && plain.port().is_none();
    if is_secure { Url::parse(&format!("https://{text}")).map_err(invalid) } else { Ok(plain) }
}

/// `10m`, `1h 30m`, or a number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    (text.trim().parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))).map_err(|cause| {
        Kind::InvalidArgument.error(format!("{text:?} is not a duration such as 30s, 10m or 1h: {cause}"))
    })
}

pub fn parse_regex(argument: &str, pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|cause| {
        let reason = cause.to_string();
        Kind::InvalidArgument
            .error(format!("{argument} is not a regular expression: {}", reason.lines().last().unwrap_or_default()))
    })
}

pub const fn number<const N: u64>() -> u64 {
    N
}

pub const fn yes() -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::parse_url;

    #[test]
    fn a_url_may_lack_its_scheme() {
        for (typed, url) in [
            ("localhost:3000", "http://localhost:3000/"),
            ("127.0.0.1:8080/a?b=c:d", "http://127.0.0.1:8080/a?b=c:d"),
            ("[::1]:8080", "http://[::1]:8080/"),
            (" example.com/a ", "https://example.com/a"),
            ("example.com:8080", "http://example.com:8080/"),
            ("app.localhost", "http://app.localhost/"),
            ("about:blank", "about:blank"),
            ("HTTP://example.com", "http://example.com/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), url);
        }
        for typed in ["", "/etc/hosts", "./page.html", "index.html", "two words"] {
            assert!(parse_url(typed).is_err(), "{typed}");
        }
    }
}
