//! From a ref or a selector to one node, and the loop that tries again while the page may yet make room.

use std::borrow::Cow;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::identity::label;
use super::selector::{Form, Wanted};
use super::text::at_most;
use super::tree::{Facts, Node, NodeId};
use super::{Element, MAX_REPLACEMENTS, Page, Ref, Selector};
use crate::error::{Error, Kind, Result, fail};

/// Not every change is a mutation, so a wait looks again at least this often.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const MAX_LISTED: usize = 8;

#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct Match {
    pub id: NodeId,
    pub visible: bool,
}

impl Page {
    /// The one element that a ref or a selector names now.
    pub async fn locate(&self, element: &str) -> Result<NodeId> {
        self.find(&element.parse()?).await
    }

    pub async fn find(&self, element: &Element) -> Result<NodeId> {
        self.tree().await?;
        self.find_in_latest(element).await
    }

    /// Runs `attempt` on the element until it succeeds, fails for good, or the deadline comes.
    /// The tree must be current.
    pub(super) async fn with_element<T, F>(&self, element: &Element, attempt: impl Fn(NodeId) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.retry(|| async { attempt(self.find_in_latest(element).await?).await }).await
    }

    pub(super) async fn retry<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        let mut replacements = 0;
        loop {
            match attempt().await {
                Err(error) if self.step.lock().claim.is_some() || Instant::now() >= self.deadline => return Err(error),
                Err(Error { kind: Kind::NodeGone, .. }) if replacements < MAX_REPLACEMENTS => replacements += 1,
                Err(Error { kind: Kind::NotFound | Kind::NotVisible | Kind::Covered | Kind::Disabled, .. }) => {
                    self.pause().await?
                }
                outcome => return outcome,
            }
            self.tree().await?;
        }
    }

    /// Waits until the page may have changed.
    pub(super) async fn pause(&self) -> Result<()> {
        let wait = LOOK_AGAIN.min(self.deadline.saturating_duration_since(Instant::now()));
        let change = async { self.ask::<()>(self.root().await?, "nextChange", [wait.as_millis()]).await };
        // A sandboxed page runs no timers, ours included.
        match tokio::time::timeout(LOOK_AGAIN * 3, change).await {
            Ok(Err(error)) if error.kind != Kind::NodeGone => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) async fn find_in_latest(&self, element: &Element) -> Result<NodeId> {
        let selector = match element {
            Element::Ref(reference) => return self.resolve(*reference).await,
            Element::Selector(selector) => selector,
        };
        let mut found = self.matches(selector).await?;
        if found.iter().any(|found| found.visible) {
            found.retain(|found| found.visible);
        }
        match found[..] {
            [] => fail!(NotFound, "nothing matches {selector}; take a snapshot, or use find"),
            [only] => Ok(only.id),
            [Match { visible: false, .. }, ..] => fail!(NotVisible, "{selector} matches only hidden elements"),
            _ => {
                let index = self.index();
                let line = async |found: &Match| match index.identity(found.id) {
                    Some(identity) if !index.node(found.id).is_some_and(|node| node.facts.name.is_empty()) => {
                        Ok(format!("- {} [ref={}]", identity.describe(), Ref(self.reference(found.id)?)))
                    }
                    _ => Ok(format!("- {}", self.describe(found.id).await?)),
                };
                let mut lines =
                    join_all(found.iter().take(MAX_LISTED).map(line)).await.into_iter().collect::<Result<Vec<_>>>()?;
                lines.resize(found.len(), String::new());
                let lines = at_most(lines, MAX_LISTED, |_| "… and more".into());
                fail!(Ambiguous, "{selector} matches several elements; use one of their refs:\n{}", lines.join("\n"))
            }
        }
    }

    /// What a selector matches in all frames, by the latest tree.
    pub(super) async fn matches(&self, selector: &Selector) -> Result<Vec<Match>> {
        let query = match &selector.form {
            Form::Css(css) => json!({"css": css}),
            Form::TestId(id) => json!({"testid": id}),
            Form::Text(Wanted { text, exact }) => json!({"text": text, "exact": exact}),
            Form::Label(name) => return Ok(self.named(Some(name), is_labelled_control)),
            Form::Role { role, name } => return Ok(self.named(name.as_ref(), |facts| same_role(&facts.role, role))),
        };
        let documents = self.documents();
        let answers =
            join_all(documents.iter().map(|&document| self.ask::<Vec<Match>>(document, "query", [&query]))).await;
        let mut found = Vec::new();
        for answer in answers {
            match answer {
                Err(error) if error.kind == Kind::NodeGone && documents.len() > 1 => {}
                answer => found.extend(answer?),
            }
        }
        Ok(found)
    }

    /// `role "name" [ref=eN]`.
    pub(super) async fn describe(&self, node: NodeId) -> Result<String> {
        let known = self.index().node(node).cloned();
        let found = if known.is_some() { known } else { self.read_element(node).await?.into_iter().next() };
        Ok(format!("{} [ref={}]", found.map_or("element".into(), |node| label(&node)), Ref(self.reference(node)?)))
    }

    /// Asks the runtime about an element. The runtime words a refusal as a predicate; this puts the element in front.
    pub(super) async fn ask_about<T: serde::de::DeserializeOwned>(
        &self,
        node: NodeId,
        command: &str,
        arguments: impl serde::Serialize,
    ) -> Result<T> {
        match self.ask(node, command, arguments).await {
            Err(error) => Err(self.about(node, error).await),
            answer => answer,
        }
    }

    pub(super) async fn about(&self, node: NodeId, error: Error) -> Error {
        use Kind::*;
        if !matches!(error.kind, NotVisible | Disabled | NotEditable | NotFound | Ambiguous | InvalidArgument) {
            return error;
        }
        self.describe(node)
            .await
            .map_or_else(|other| other, |element| error.kind.error(format!("{element} {}", error.message)))
    }

    fn named(&self, name: Option<&Wanted>, eligible: impl Fn(&Facts) -> bool) -> Vec<Match> {
        let index = self.index();
        let nodes = index.nodes().filter(|node| node.facts.id != 0 && eligible(&node.facts));
        let found = |node: &Node| Match { id: node.facts.id, visible: true };
        let Some(name) = name else { return nodes.map(|node| found(node)).collect() };
        let names: Vec<_> = nodes.map(|node| (found(node), name_of(node))).collect();
        name.best(&names.iter().map(|(found, name)| (*found, &**name)).collect::<Vec<_>>())
    }
}

/// A tree leaves out a name that only repeats the lines under it.
fn name_of(node: &Node) -> Cow<'_, str> {
    let role = node.facts.role.as_str();
    let is_named_by_content = matches!(role, "row" | "cell" | "gridcell" | "columnheader" | "rowheader" | "heading");
    if !node.facts.name.is_empty() || !is_named_by_content {
        return node.facts.name.as_str().into();
    }
    let parts = node.children.iter().map(|child| match &child.facts.name {
        name if name.is_empty() => {
            child.walk().map(|(_, inner)| inner.facts.name.as_str()).collect::<Vec<_>>().join(" ")
        }
        name => name.clone(),
    });
    parts.collect::<Vec<_>>().join(" ").into()
}

fn is_labelled_control(facts: &Facts) -> bool {
    facts.actionable && !matches!(facts.role.as_str(), "link" | "option" | "label" | "menuitem" | "tab")
}

fn same_role(actual: &str, wanted: &str) -> bool {
    actual == wanted || [actual, wanted].iter().all(|role| matches!(*role, "img" | "image"))
}
