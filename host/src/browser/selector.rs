//! The value of `--browser`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use url::Url;

use super::BrowserKind;
use crate::error::{Error, Kind, Result, fail};

#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    pub choice: Choice,
    /// The named tab after a `/`.
    pub tab: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Kind(BrowserKind),
    Instance(String),
    Executable(PathBuf),
    Endpoint(Url),
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("://") {
            let url =
                Url::parse(text).map_err(|cause| Kind::InvalidArgument.error(format!("browser endpoint: {cause}")))?;
            if !matches!(url.scheme(), "http" | "https" | "ws" | "wss") {
                fail!(InvalidArgument, "a browser endpoint is http, https, ws or wss, not {}", url.scheme());
            }
            return Ok(Self { choice: Choice::Endpoint(url), tab: None });
        }
        if Path::new(text).is_absolute() || ["./", "../"].iter().any(|start| text.starts_with(start)) {
            return Ok(Self { choice: Choice::Executable(text.into()), tab: None });
        }
        let (browser, tab) = text.split_once('/').map_or((text, None), |(browser, tab)| (browser, Some(tab)));
        check_name("browser", browser)?;
        tab.map(|tab| check_name("tab", tab)).transpose()?;
        let choice = BrowserKind::named(browser).map_or_else(|| Choice::Instance(browser.into()), Choice::Kind);
        Ok(Self { choice, tab: tab.map(Into::into) })
    }
}

/// Names of browsers, tabs and profiles are safe as file names and as words in a reply.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    if name.is_empty() || name.len() > 64 || name.starts_with('.') || !name.chars().all(allowed) {
        fail!(InvalidArgument, "{name:.80?} is not a {what} name; use up to 64 letters, digits, '-', '_' and '.'");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn accepted_names_cannot_leave_a_folder(text in r"(firefox|ws://|\.\.|[/\\ \n]|\PC){0,6}") {
            if let Ok(Selector { choice: Choice::Instance(name), tab }) = text.parse() {
                for name in [Some(name), tab].into_iter().flatten() {
                    prop_assert_eq!(Path::new(&name).file_name(), Some(name.as_ref()));
                    prop_assert!(!name.contains(char::is_whitespace));
                }
            }
        }

        #[test]
        fn a_tab_follows_a_kind_but_not_an_endpoint(tab in "[a-z0-9][a-z0-9_.-]{0,20}") {
            let expected = Selector { choice: Choice::Kind(BrowserKind::Firefox), tab: Some(tab.clone()) };
            prop_assert_eq!(format!("Firefox/{tab}").parse(), Ok(expected));
            prop_assert_eq!(format!("ws://host/{tab}").parse::<Selector>().unwrap().tab, None);
        }
    }
}
