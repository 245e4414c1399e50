//! The tools that work on a page, a file for each family, and the arguments that they share.

mod batch;
mod console;
mod emulate;
mod files;
mod forms;
mod har;
mod inspect;
mod navigation;
mod network;
mod picture;
mod pointer;
mod route;
mod screenshot;
mod state;

use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::definition::{Reply, Tool};
use crate::error::{Kind, Result, fail};
use crate::page::{Condition, Element, Page, Ref};
use crate::session::Call;

const ACTION_TIMEOUT_MS: u64 = 5000;
/// For tools that have no `timeout_ms`, and for navigation.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn page_tools() -> Vec<Tool> {
    vec![
        Tool::of::<navigation::Navigate>(),
        Tool::of::<inspect::Snapshot>(),
        Tool::of::<inspect::Find>(),
        Tool::of::<pointer::Click>(),
        Tool::of::<forms::Type>(),
        Tool::of::<forms::PressKey>(),
        Tool::of::<forms::SelectOption>(),
        Tool::of::<pointer::Hover>(),
        Tool::of::<pointer::Drag>(),
        Tool::of::<pointer::Scroll>(),
        Tool::of::<batch::Batch>(),
        Tool::of::<navigation::WaitFor>(),
        Tool::of::<navigation::HandleDialog>(),
        Tool::of::<files::FileUpload>(),
        Tool::of::<files::Downloads>(),
        Tool::of::<inspect::Eval>(),
        Tool::of::<screenshot::TakeScreenshot>(),
        Tool::of::<files::PdfSave>(),
        Tool::of::<console::ConsoleMessages>(),
        Tool::of::<network::NetworkRequests>(),
        Tool::of::<network::NetworkBody>(),
        Tool::of::<emulate::Emulate>(),
        Tool::of::<route::Route>(),
        Tool::of::<har::Har>(),
        Tool::of::<state::State>(),
        Tool::of::<state::CookieSet>(),
    ]
}

// The fields of these shared arguments have no doc comments: each would be repeated in every tool's schema.
// The server's instructions explain them once.

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct TabChoice {
    pub tab: Option<String>,
    pub target: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct ElementChoice {
    r#ref: Option<String>,
    selector: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Acting {
    expect: Option<String>,
    #[serde(default = "number::<ACTION_TIMEOUT_MS>")]
    timeout_ms: u64,
    #[serde(flatten)]
    place: TabChoice,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ListFormat {
    #[default]
    Text,
    Json,
}

impl TabChoice {
    pub async fn page(&self, call: &Call, timeout: Duration) -> Result<Page> {
        self.page_of(call, &[], timeout).await
    }

    /// The page that the call is about. A ref names its own tab.
    pub(super) async fn page_of(&self, call: &Call, elements: &[Option<&Element>], timeout: Duration) -> Result<Page> {
        let refs = elements
            .iter()
            .filter_map(|element| if let Some(Element::Ref(reference)) = element { Some(*reference) } else { None });
        let owners =
            refs.map(|reference| Ok((reference, call.tab_of(reference)?))).collect::<Result<Vec<(Ref, _)>>>()?;
        let tab = match owners.first() {
            Some((_, tab)) if self.tab.is_none() && self.target.is_none() => tab.clone(),
            _ => call.tab(self.tab.as_deref(), self.target.as_deref()).await?,
        };
        if let Some((reference, owner)) = owners.iter().find(|(_, owner)| owner.id != tab.id) {
            fail!(InvalidArgument, "{reference} is in tab {}, but the call is about tab {}", owner.id, tab.id);
        }
        Ok(call.page(tab, timeout))
    }
}

impl ElementChoice {
    fn optional(&self) -> Result<Option<Element>> {
        element(self.r#ref.as_deref(), self.selector.as_deref(), "")
    }

    fn required(&self) -> Result<Element> {
        self.optional()?.ok_or_else(|| Kind::InvalidArgument.error("name the element by ref or selector"))
    }
}

/// `prefix` starts the names of the two arguments.
fn element(reference: Option<&str>, selector: Option<&str>, prefix: &str) -> Result<Option<Element>> {
    match (reference, selector) {
        (Some(_), Some(_)) => fail!(InvalidArgument, "give either {prefix}ref or {prefix}selector, not both"),
        (Some(reference), None) => Ok(Some(Element::Ref(reference.trim().parse()?))),
        (None, Some(selector)) => selector.parse().map(Some),
        (None, None) => Ok(None),
    }
}

impl Acting {
    async fn prepare(&self, call: &Call, elements: &[Option<&Element>]) -> Result<(Page, Option<Condition>)> {
        let expect = self.expect.as_deref().map(str::parse).transpose()?;
        Ok((self.place.page_of(call, elements, timeout(self.timeout_ms)?).await?, expect))
    }
}

/// Runs an action on a prepared page, and replies with what it caused.
async fn act(page: &Page, expect: Option<Condition>, action: impl Future<Output = Result<()>>) -> Result<Reply> {
    page.act(expect.as_ref(), Box::pin(action)).await.map(Reply::text)
}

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

/// The last `limit` items, and how many came before them.
fn latest<T>(mut items: Vec<T>, limit: u64) -> (Vec<T>, usize) {
    let earlier = items.len().saturating_sub(usize::try_from(limit).unwrap_or(usize::MAX));
    (items.split_off(earlier), earlier)
}

fn epoch_ms(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

const fn number<const N: u64>() -> u64 {
    N
}

const fn yes() -> bool {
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
