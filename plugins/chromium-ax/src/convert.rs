//! From the nodes of CDP's `Accessibility` domain to the neutral tree.

use std::collections::HashMap;

use browser_control_plugin::Node;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct AxNode {
    node_id: String,
    parent_id: Option<String>,
    ignored: bool,
    role: AxValue,
    name: AxValue,
    value: AxValue,
    properties: Vec<AxProperty>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    backend_id: u64,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct AxValue {
    value: Value,
}

#[derive(Deserialize)]
struct AxProperty {
    name: String,
    value: AxValue,
}

/// Whether elements that only hold others get nodes. Each node's id costs a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Wrappers {
    Keep,
    Drop,
}

const CONTROLS: &[&str] = &[
    "button",
    "checkbox",
    "combobox",
    "link",
    "listbox",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "radio",
    "searchbox",
    "slider",
    "spinbutton",
    "switch",
    "tab",
    "textbox",
    "treeitem",
];

enum Step<'a> {
    Enter(&'a AxNode, u32),
    /// The end of an element that text does not flow across.
    Break,
}

/// The ids of the result are `backendDOMNodeId`s.
pub fn convert(source: &[AxNode], wrappers: Wrappers, passwords: &[String]) -> Vec<Node> {
    let by_id: HashMap<_, _> = source.iter().map(|node| (node.node_id.as_str(), node)).collect();
    let root = source.iter().find(|node| node.parent_id.is_none());
    let mut steps: Vec<_> = root.map(|root| Step::Enter(root, 0)).into_iter().collect();
    let mut nodes: Vec<Node> = Vec::new();
    let mut in_text = false;
    while let Some(step) = steps.pop() {
        let Step::Enter(ax, mut depth) = step else {
            in_text = false;
            continue;
        };
        let role = if ax.ignored { "generic".into() } else { neutral_role(&ax.role.text()) };
        match role.as_str() {
            "" => continue,
            "text" => {
                match nodes.last_mut().filter(|_| in_text) {
                    Some(run) => run.name += &ax.name.text(),
                    None => nodes.push(Node { id: 0, depth, role, ..element(ax) }),
                }
                in_text = true;
                continue;
            }
            "code" | "emphasis" | "mark" | "strong" | "subscript" | "superscript" | "time"
                if wrappers == Wrappers::Drop => {}
            _ => {
                let node = Node { depth, ..element_as(ax, role, passwords) };
                in_text = false;
                steps.push(Step::Break);
                // The children of a field are the browser's own rendering of its value.
                let is_field = ax.property("editable").is_some() && node.actionable && node.role != "link";
                if wrappers == Wrappers::Keep || node.role != "generic" || node.actionable || !node.name.is_empty() {
                    nodes.push(node);
                    depth += 1;
                }
                if is_field || ax.role.text().starts_with("Date") || ax.role.text() == "InputTime" {
                    continue;
                }
            }
        }
        let children = ax.child_ids.iter().rev().filter_map(|id| by_id.get(id.as_str()));
        steps.extend(children.map(|child| Step::Enter(child, depth)));
    }
    for node in &mut nodes {
        let trimmed = if node.name.contains('\n') { node.name.trim_end() } else { node.name.trim() };
        node.name = passwords.iter().fold(trimmed.to_owned(), |name, password| name.replace(password, ""));
    }
    nodes.retain(|node| node.role != "text" || !node.name.is_empty());
    nodes
}

/// Empty for what is left out, with all below it.
fn neutral_role(role: &str) -> String {
    let neutral = match role {
        "RootWebArea" => "document",
        "StaticText" | "LineBreak" => "text",
        "InlineTextBox" | "ListMarker" => "",
        "Iframe" | "IframePresentational" => "iframe",
        "image" | "Canvas" => "img",
        "DisclosureTriangle" | "DisclosureTriangleGrouped" => "button",
        "ColorWell" | "Date" | "DateTime" | "InputTime" => "textbox",
        "DescriptionList" => "list",
        "none" => "generic",
        // Chromium's own roles start with a capital.
        _ if role.starts_with(char::is_lowercase) => role,
        _ => "generic",
    };
    neutral.into()
}

fn element(ax: &AxNode) -> Node {
    let (role, attributes) = Default::default();
    Node { id: ax.backend_id, depth: 0, role, name: ax.name.text(), actionable: false, attributes }
}

fn element_as(ax: &AxNode, mut role: String, passwords: &[String]) -> Node {
    let holds = |name: &str| ax.property(name).is_some_and(|value| value != "false");
    if role == "generic" && holds("editable") && holds("focusable") {
        role = "textbox".into();
    }
    let mut attributes: Vec<(String, String)> = Vec::new();
    if role == "heading" {
        attributes.extend(ax.property("level").map(|level| ("level".into(), level)));
    }
    let value = ax.property("valuetext").filter(|text| !text.is_empty()).unwrap_or_else(|| ax.value.text());
    if !value.is_empty() {
        let is_secret = value.chars().all(|character| character == '•') || passwords.contains(&value);
        attributes.push(if is_secret { ("secret".into(), String::new()) } else { ("value".into(), value) });
    }
    let states = ["checked", "pressed", "selected", "expanded", "disabled", "readonly", "required", "invalid", "modal"];
    for state in states {
        match (state, ax.property(state).as_deref()) {
            ("expanded", Some("false")) => attributes.push(("collapsed".into(), String::new())),
            (_, Some("mixed")) => attributes.push((state.into(), "mixed".into())),
            (_, None | Some("false")) => {}
            _ => attributes.push((state.into(), String::new())),
        }
    }
    let actionable = CONTROLS.contains(&role.as_str()) || (holds("focusable") && role != "document");
    Node { role, actionable, attributes, ..element(ax) }
}

impl AxNode {
    fn property(&self, name: &str) -> Option<String> {
        self.properties.iter().find(|property| property.name == name).map(|property| property.value.text())
    }
}

impl AxValue {
    fn text(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}
