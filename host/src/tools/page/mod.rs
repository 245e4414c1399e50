//! The tools that work on a page, a file for each family, and the arguments that they share.

mod batch;
mod console;
mod emulate;
mod files;
mod forms;
mod har;
mod inspect;
mod listing;
mod navigation;
mod network;
mod picture;
mod pointer;
mod route;
mod screenshot;
mod state;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::definition::{Native, Reply};
use super::values::{number, timeout};
use crate::error::{Kind, Result, fail};
use crate::page::{Condition, Element, Page, Ref};
use crate::session::Call;

const ACTION_TIMEOUT_MS: u64 = 5000;

pub const TOOLS: &[Native] = &[
    Native::of::<navigation::Navigate>(),
    Native::of::<inspect::Snapshot>(),
    Native::of::<inspect::Find>(),
    Native::of::<pointer::Click>(),
    Native::of::<forms::Type>(),
    Native::of::<forms::PressKey>(),
    Native::of::<forms::SelectOption>(),
    Native::of::<pointer::Hover>(),
    Native::of::<pointer::Drag>(),
    Native::of::<pointer::Scroll>(),
    Native::of::<batch::Batch>(),
    Native::of::<navigation::WaitFor>(),
    Native::of::<navigation::HandleDialog>(),
    Native::of::<files::FileUpload>(),
    Native::of::<files::Downloads>(),
    Native::of::<inspect::Eval>(),
    Native::of::<screenshot::TakeScreenshot>(),
    Native::of::<files::PdfSave>(),
    Native::of::<console::ConsoleMessages>(),
    Native::of::<network::NetworkRequests>(),
    Native::of::<network::NetworkBody>(),
    Native::of::<emulate::Emulate>(),
    Native::of::<route::Route>(),
    Native::of::<har::Har>(),
    Native::of::<state::State>(),
    Native::of::<state::CookieSet>(),
];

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
