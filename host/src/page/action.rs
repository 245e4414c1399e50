//! The frame around every action: look, act, let the page react, check, and report.

use std::sync::Arc;

use super::condition::Condition;
use super::identity::Index;
use super::report::Look;
use super::tree::NodeId;
use super::{Element, Page};
use crate::error::{Error, Kind, Result};

/// How far the call's action has come.
#[derive(Default)]
pub(super) struct Step {
    /// The browser's clock when it began.
    pub began: u64,
    /// What was done. It is set just before the input goes out, since a dialog holds back the answer to that.
    pub claim: Option<String>,
    /// The element acted on.
    pub subject: Option<NodeId>,
    /// When the page had reacted to the latest input.
    pub settled_at: Option<u64>,
}

impl Page {
    /// Runs an action, and gives the reply that says what it caused. It fails unless `expect` comes to hold.
    pub async fn act(&self, expect: Option<&Condition>, action: impl Future<Output = Result<()>>) -> Result<String> {
        let _one_at_a_time = self.guard(async { Ok(self.tab.acting.lock().await) }).await?;
        self.guard(self.engine().focus(&self.tab.id)).await?;
        let before = self.look().await?;
        let earlier = self.report_earlier(&before).await?;
        let held_before = match expect {
            Some(expect) => self.holds(expect).await?,
            None => false,
        };
        let index = self.index();
        self.step.lock().began = before.time;
        let outcome = action.await;
        if self.step.lock().claim.is_none() {
            return outcome.map(|()| earlier.join("\n"));
        }
        self.conclude(outcome, earlier, &before, Some(&index), expect.map(|expect| (expect, held_before))).await
    }

    /// Answers the open dialog, and gives the reply that says what followed.
    pub async fn answer_dialog(&self, accept: bool, text: Option<&str>, expect: Option<&Condition>) -> Result<String> {
        let _one_at_a_time = self.tab.acting.lock().await;
        let Some(dialog) = self.tab.state().dialog.clone() else {
            return Err(Kind::NoDialog.error("no dialog is open in this tab"));
        };
        if text.is_some() && !(accept && dialog.kind == "prompt") {
            return Err(Kind::InvalidArgument
                .error(format!("prompt_text is for accepting a prompt, and this is a {} dialog", dialog.kind)));
        }
        let before = self.last_look();
        let verb = if accept { "accepted" } else { "dismissed" };
        *self.step.lock() = Step {
            began: self.tab.browser().now(),
            claim: Some(format!("{verb} the {} dialog", dialog.kind)),
            ..Step::default()
        };
        // Cleared first: the page may open the next dialog before the answer to this command comes.
        self.tab.update(|state| {
            state.dialog = None;
            match (dialog.kind.as_str(), accept) {
                ("beforeunload", true) => {
                    state.frames.entry(self.tab.id.clone()).or_default().navigating_since = Some(before.time + 1)
                }
                ("beforeunload", false) => state.stop_navigations(),
                _ => {}
            }
        });
        let text = (accept && dialog.kind == "prompt").then(|| text.unwrap_or(&dialog.default_text));
        let outcome = self.guard(self.engine().answer_dialog(&self.tab.id, accept, text)).await;
        self.conclude(outcome, Vec::new(), &before, None, expect.map(|expect| (expect, false))).await
    }

    /// From the action's input to its reply. `expect` comes with whether it held before.
    pub(super) async fn conclude(
        &self,
        outcome: Result<()>,
        mut lines: Vec<String>,
        before: &Look,
        index_before: Option<&Arc<Index>>,
        expect: Option<(&Condition, bool)>,
    ) -> Result<String> {
        let checking = async {
            outcome.or_else(excuse)?;
            self.settle().await.or_else(excuse)?;
            if before.url != self.url() {
                self.await_content().await.or_else(excuse)?;
            }
            match expect {
                Some((expect, _)) => self.require(expect).await,
                None => Ok(()),
            }
        };
        let verdict = checking.await;
        let mut claim = self.step.lock().claim.clone().unwrap_or_default();
        if let Some((expect, true)) = expect {
            claim += &format!(" (already true before: {expect})");
        }
        lines.push(claim);
        let observed = match &verdict {
            Err(error) if matches!(error.kind, Kind::TabHung | Kind::TabCrashed | Kind::BrowserGone) => Ok(Vec::new()),
            _ => self.report_outcome(before, index_before).await,
        };
        // The input has gone out, so even a failure has to say what was done.
        let failure = observed.map(|observed| lines.extend(observed)).err();
        lines.retain(|line| !line.is_empty());
        match verdict.err().or(failure) {
            Some(error) if lines.is_empty() => Err(error),
            Some(error) => Err(error.kind.error(format!("{}\n{}", error.message, lines.join("\n")))),
            None => Ok(lines.join("\n")),
        }
    }

    pub(super) fn claim(&self, subject: NodeId, claim: String) {
        let mut step = self.step.lock();
        (step.subject, step.claim, step.settled_at) = (Some(subject), Some(claim), None);
    }

    pub(super) fn reword_claim(&self, claim: String) {
        self.step.lock().claim = Some(claim);
    }

    /// For input that turned out to have done nothing, so that it may be tried again.
    pub(super) fn withdraw_claim(&self) {
        self.step.lock().claim = None;
    }

    /// Reads the element's state once the page has reacted. `None` if the element, or its page, has gone.
    pub(super) async fn read_back<T, F>(&self, element: &Element, read: impl Fn(NodeId) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>>,
    {
        self.settle().await?;
        let subject = self.step.lock().subject.unwrap_or_default();
        let reading = async {
            match read(subject).await {
                // The page may have rebuilt it.
                Err(error) if error.kind == Kind::NodeGone => read(self.find(element).await?).await,
                outcome => outcome,
            }
        };
        match self.unless_leaving(reading).await {
            Err(Error { kind: Kind::StaleRef | Kind::NotFound | Kind::Ambiguous | Kind::NotVisible, .. }) => Ok(None),
            outcome => outcome,
        }
    }

    /// Awaits work on the current documents; `None` if they are replaced or about to be. Chromium holds all
    /// commands back while a navigation waits for its server.
    pub(super) async fn unless_leaving<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        tokio::select! {
            biased;
            () = self.tab.until(|state| state.is_navigating(&self.tab.id).then_some(())) => Ok(None),
            outcome = work => match outcome {
                Err(error) if error.kind == Kind::NodeGone => Ok(None),
                outcome => outcome.map(Some),
            },
        }
    }
}

/// A dialog, a closed tab or a replaced document is something that an action caused, not its failure.
pub(super) fn excuse(error: Error) -> Result<()> {
    if matches!(error.kind, Kind::DialogOpen | Kind::TabNotFound | Kind::NodeGone) { Ok(()) } else { Err(error) }
}
