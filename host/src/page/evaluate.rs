//! Running a user's script in the page's own world.

use std::time::Duration;

use tokio::time::Instant;

use super::tab::State;
use super::{Element, Page};
use crate::engine::{Argument, Evaluated, FrameId, Script};
use crate::error::{Kind, Result};

/// For the event that says what became of a document.
const FATE_PATIENCE: Duration = Duration::from_secs(5);

impl Page {
    /// Evaluates `source` as a console would: statements give their last value, and `await`, `return` and a bare
    /// object literal work. With an element, it is bound to `el`.
    pub async fn evaluate(&self, source: &str, element: Option<&Element>, await_promise: bool) -> Result<Evaluated> {
        let node = match element {
            Some(element) => Some(self.find(element).await?),
            None => None,
        };
        let is_plain = node.is_none()
            && !source.trim_start().starts_with('{')
            && !source.contains("await")
            && !source.contains("return");
        if is_plain {
            return self.run(&self.tab.id, Script::Expression { source, await_promise }).await;
        }
        let form = self.form_of(source, node.is_some()).await?;
        match (node, form) {
            (None, None) => self.run(&self.tab.id, Script::Expression { source, await_promise }).await,
            (None, Some(function)) => {
                self.run(&self.tab.id, Script::Expression { source: &format!("({function})()"), await_promise }).await
            }
            (Some(node), form) => {
                let arguments = [Argument::Node(self.inspect_element(node).await?.node), Argument::Text(source.into())];
                let function = form.as_deref().unwrap_or("function (el) { return eval(arguments[1]); }");
                self.run(
                    &self.frame_id(node)?,
                    Script::Function { source: function, arguments: &arguments, await_promise },
                )
                .await
            }
        }
    }

    /// Calls one of our own functions in the page's world, and awaits it.
    pub async fn call_main(&self, function: &str, arguments: &[&str]) -> Result<Evaluated> {
        let arguments: Vec<_> = arguments.iter().map(|&text| Argument::Text(text.into())).collect();
        self.run(&self.tab.id, Script::Function { source: function, arguments: &arguments, await_promise: true }).await
    }

    /// The function to call for a source that does not run as a script. It is only compiled here, so nothing runs twice.
    async fn form_of(&self, source: &str, has_element: bool) -> Result<Option<String>> {
        let parameter = if has_element { "el" } else { "" };
        let expression = format!("({parameter}) => ({}\n)", source.trim_end().trim_end_matches(';'));
        // A static block takes the statements that a script does, and neither `return` nor `await`.
        let script = format!("class {{ static {{ {source}\n}} }}");
        let body = format!("({parameter}) => {{ {source}\n}}");
        let forms = [expression.clone(), format!("async {expression}"), script, body.clone(), format!("async {body}")];
        let candidates: Vec<_> = forms.iter().map(|form| format!("({form})")).collect();
        let valid: i32 = self.ask_top("firstValid", [candidates]).await?;
        Ok(usize::try_from(valid)
            .ok()
            .and_then(|valid| forms.into_iter().nth(valid))
            .filter(|form| !form.starts_with("class")))
    }

    async fn run(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated> {
        let began = self.tab.browser().now();
        // Firefox may never answer for a promise whose page has gone.
        let replaced =
            self.tab.until(|state| state.frames.get(frame).filter(|frame| frame.committed_at > began).map(|_| ()));
        let left = || Kind::NodeGone.error("the page navigated before the script gave its result");
        let running = async {
            tokio::select! {
                biased;
                outcome = self.engine().evaluate(frame, script) => outcome,
                () = replaced => Err(left()),
            }
        };
        let outcome = self.guard(running).await;
        // The answer is the same if the page crashed. Only the next event tells.
        if *frame == self.tab.id && outcome.as_ref().is_err_and(|error| error.kind == Kind::NodeGone) {
            let has_arrived = |state: &State| state.frames.get(frame).is_some_and(|frame| frame.committed_at > began);
            self.tab.wait(Instant::now() + FATE_PATIENCE, has_arrived).await;
            self.tab.state().obstacle(self.secrets()).map_or(Ok(()), Err)?;
        }
        outcome.map_err(|error| match error.kind {
            Kind::NodeGone => left(),
            Kind::TabHung => Kind::TabHung.error(format!(
                "the script gave no result in {} ms: it is still running, or its promise is pending",
                self.timeout.as_millis()
            )),
            _ => error,
        })
    }
}
