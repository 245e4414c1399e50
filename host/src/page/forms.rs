//! Choosing options and files.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::aim::Purpose;
use super::runtime::NO_ARGUMENTS;
use super::selector::Wanted;
use super::tab::Chooser;
use super::text::quote;
use super::tree::NodeId;
use super::{Click, Element, Page};
use crate::error::{Kind, Result, fail};

/// How long after a click a page may take to open its file chooser.
const CHOOSER_PATIENCE: Duration = Duration::from_secs(2);
const MAX_OPTIONS_LISTED: usize = 8;

#[derive(Deserialize)]
struct Select {
    select: NodeId,
    /// The index of the option, if the element was one.
    option: Option<u32>,
}

impl Page {
    /// Makes `values` the selection of a native select, or picks them from a list that the page draws itself.
    pub async fn select_options(&self, element: &Element, values: &[String]) -> Result<()> {
        let attempt = |node| async move {
            match self.ask::<Option<Select>>(node, "selectOf", [node]).await? {
                Some(Select { select, .. }) => self.choose(select, json!(values)).await.map(Some),
                None => self.aim(node, Purpose::Press).await.map(|_| None),
            }
        };
        let Some(chosen) = self.with_element(element, attempt).await? else {
            return self.pick_all(element, values).await;
        };
        let read = async |node| match self.ask::<Option<Select>>(node, "selectOf", [node]).await? {
            Some(Select { select, .. }) => self.ask::<Vec<String>>(select, "chosenOptions", [select]).await.map(Some),
            None => Ok(None),
        };
        match self.read_back(element, read).await?.flatten() {
            Some(actual) if actual != chosen => {
                fail!(ValueMismatch, "wanted {}, and it holds {}", json!(chosen), json!(actual))
            }
            _ => Ok(()),
        }
    }

    /// Gives the files to an input, to the chooser that a click on the element opens, or to the chooser that is open.
    pub async fn upload(&self, element: Option<&Element>, paths: &[PathBuf]) -> Result<()> {
        let (chooser, place) = match element {
            Some(element) => self.with_element(element, |node| self.chooser_of(node)).await?,
            None => match self.tab.state().chooser.clone() {
                Some(chooser) => (chooser, "the file chooser".into()),
                None => fail!(
                    InvalidArgument,
                    "no file chooser is open; name the input, or what opens it, by ref or selector"
                ),
            },
        };
        if paths.len() > 1 && !chooser.multiple {
            fail!(InvalidArgument, "{place} takes one file, not {}", paths.len());
        }
        self.tab.state().chooser = None;
        let document = self.document_in(&chooser.frame).await?;
        self.hand::<()>(&document, "watchFiles", std::slice::from_ref(&chooser.input)).await?;
        let document = document.id;
        let names: Vec<_> =
            paths.iter().map(|path| quote(&path.file_name().unwrap_or_default().to_string_lossy())).collect();
        self.claim(
            document,
            format!("gave {} to {place}", if names.is_empty() { "no files".into() } else { names.join(", ") }),
        );
        self.guard(self.engine().set_files(&chooser.frame, &chooser.input, paths)).await?;
        self.settle().await?;
        match self.unless_leaving(self.ask::<usize>(document, "filesTaken", NO_ARGUMENTS)).await? {
            Some(taken) if taken < paths.len() => {
                fail!(ValueMismatch, "the input took {taken} of the {} files", paths.len())
            }
            _ => Ok(()),
        }
    }

    /// Gives whether the node is an option of a native select, which it then chooses.
    pub(super) async fn choose_if_option(&self, node: NodeId, click: &Click) -> Result<bool> {
        let found: Option<Select> = self.ask(node, "selectOf", [node]).await?;
        let Some(Select { select, option: Some(option) }) = found else { return Ok(false) };
        // In a list box, options are on the page and take real clicks.
        if self.index().node(select).is_some_and(|select| select.facts.role == "listbox") {
            return Ok(false);
        }
        if click.button != crate::engine::Button::Left {
            fail!(InvalidArgument, "an option of a drop-down list takes only a left click");
        }
        self.choose(select, json!([option])).await.map(|_| true)
    }

    async fn choose(&self, select: NodeId, wanted: Value) -> Result<Vec<String>> {
        self.aim(select, Purpose::Keys).await?;
        let description = self.describe(select).await?;
        let labels: Vec<String> = self.ask_about(select, "optionLabels", (select, &wanted)).await?;
        let listed: Vec<_> = labels.iter().map(|label| quote(label)).collect();
        self.claim(
            select,
            format!(
                "selected {} in {description}",
                if listed.is_empty() { "nothing".into() } else { listed.join(", ") }
            ),
        );
        self.ask::<()>(select, "chooseOptions", (select, wanted)).await?;
        Ok(labels)
    }

    async fn pick_all(&self, element: &Element, values: &[String]) -> Result<()> {
        let control = self.find_in_latest(element).await?;
        let (description, click) = (self.describe(control).await?, Click::default());
        let opens = self.index().node(control).is_some_and(|node| {
            matches!(node.facts.role.as_str(), "combobox" | "listbox" | "button" | "generic" | "menu")
                && node.facts.actionable
        });
        if values.is_empty() || !opens && self.options_of(control).is_empty() {
            fail!(InvalidArgument, "{description} is not a list to choose from, or no value was given");
        }
        for value in values {
            if self.options_of(control).is_empty() {
                self.retry(|| self.click_once(control, &click)).await?;
                self.settle().await?;
                self.withdraw_claim();
                self.tree().await?;
            }
            let pick = || async {
                let options = self.options_of(control);
                let named: Vec<_> = options.iter().map(|(id, name)| (*id, name.as_str())).collect();
                match (Wanted { text: value.clone(), exact: true }).best(&named)[..] {
                    [option] if self.is_selected(option) && values.len() > 1 => Ok(()),
                    [option] => self.click_once(option, &click).await,
                    [] => {
                        let names: Vec<_> = named.iter().take(MAX_OPTIONS_LISTED).map(|(_, name)| name).collect();
                        fail!(NotFound, "{description} shows no option {}; it shows {}", quote(value), json!(names))
                    }
                    _ => fail!(Ambiguous, "{description} shows several options {}; click one by its ref", quote(value)),
                }
            };
            self.retry(pick).await?;
            self.settle().await?;
            self.withdraw_claim();
            self.tree().await?;
        }
        let listed: Vec<_> = values.iter().map(|value| quote(value)).collect();
        self.claim(control, format!("clicked the option {} of {description}", listed.join(", ")));
        Ok(())
    }

    /// The options inside a control or, while it says that it is open or has just been clicked, anywhere.
    fn options_of(&self, control: NodeId) -> Vec<(NodeId, String)> {
        let index = self.index();
        let is_option = |role: &str| role == "option" || role.starts_with("menuitem");
        let options_in = |node: &super::tree::Node| -> Vec<_> {
            node.walk()
                .map(|(_, node)| &node.facts)
                .filter(|facts| is_option(&facts.role))
                .map(|facts| (facts.id, facts.name.clone()))
                .collect()
        };
        let own = index.node(control).map(|node| options_in(node)).unwrap_or_default();
        let is_open = index
            .node(control)
            .is_none_or(|node| node.facts.attribute("expanded").is_some_and(|state| state != "false"));
        if !own.is_empty() || !(is_open || self.step.lock().subject == Some(control)) {
            return own;
        }
        let lists = index.nodes().filter(|node| matches!(node.facts.role.as_str(), "listbox" | "menu"));
        lists.flat_map(|list| options_in(list)).collect()
    }

    fn is_selected(&self, option: NodeId) -> bool {
        self.index()
            .node(option)
            .is_some_and(|node| node.facts.attribute("selected").is_some_and(|state| state != "false"))
    }

    async fn chooser_of(&self, node: NodeId) -> Result<(Chooser, String)> {
        #[derive(Deserialize)]
        struct FileInput {
            id: NodeId,
            multiple: bool,
        }
        let (frame, description) = (self.frame_id(node)?, self.describe(node).await?);
        if let Some(FileInput { id, multiple }) = self.ask_about(node, "fileInput", [node]).await? {
            let input = self.inspect_element(id).await?.node;
            return Ok((Chooser { time: 0, frame, input, multiple }, description));
        }
        self.tab.state().chooser = None;
        self.guard(self.engine().intercept_choosers(&frame, true)).await?;
        let opening = async {
            self.click_once(node, &Click::default()).await?;
            self.tab.wait(self.deadline.min(Instant::now() + CHOOSER_PATIENCE), |state| state.chooser.is_some()).await;
            let chooser = self.tab.state().chooser.clone();
            chooser.ok_or_else(|| Kind::Unconfirmed.error("no file chooser opened, so no file was given"))
        };
        let chooser = opening.await;
        self.guard(self.engine().intercept_choosers(&frame, false)).await.ok();
        Ok((chooser?, description))
    }
}
