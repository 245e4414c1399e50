//! Writes a recording as a Playwright test. Everything from the recording enters it as a JSON literal.

use serde_json::{Map, Value, json};

use crate::engine::Chord;
use crate::error::{Kind, Result, fail};
use crate::page::{Form, Selector};
use crate::session::recording::{Script, Step};

const SECRET_HELPER: &str = r#"
const secret = (name) => {
  expect(process.env[name], `set ${name}`).toBeDefined();
  return process.env[name] ?? "";
};
"#;

pub fn test(script: &Script) -> Result<String> {
    let (mut lines, mut tabs) = (Vec::new(), 1);
    for (index, step) in script.steps.iter().enumerate() {
        let page = page_name(step.tab);
        if step.tab == tabs {
            lines.extend(match step.text("url") {
                Some(_) => vec![format!("const {page} = await context.newPage();")],
                None => vec![
                    format!("await expect.poll(() => opened.length).toBeGreaterThan({tabs});"),
                    format!("const {page} = opened[{tabs}];"),
                ],
            });
            tabs += 1;
        }
        // Playwright answers a dialog from a handler that is there before it opens.
        if step.tool != "handle_dialog" {
            let answers: Vec<_> =
                script.steps[index + 1..].iter().take_while(|next| next.tool == "handle_dialog").collect();
            lines.extend((!answers.is_empty()).then(|| answering(&page, &answers)));
        }
        let numbered = |error: crate::error::Error| error.kind.error(format!("step {}: {}", index + 1, error.message));
        lines.extend(
            Translation { step, page }.statements().map_err(numbered)?.iter().map(|code| format!("await {code};")),
        );
    }
    if lines.iter().any(|line| line.starts_with("await expect.poll(() => opened")) {
        lines.splice(..0, ["const opened = [page];".into(), "context.on(\"page\", (tab) => opened.push(tab));".into()]);
    }
    let helper = if script.secrets().next().is_some() { SECRET_HELPER } else { "" };
    let (fixtures, body) = (if tabs > 1 { "page, context" } else { "page" }, lines.join("\n  "));
    Ok(format!(
        "import {{ expect, test }} from \"@playwright/test\";\n{helper}\ntest(\"recording\", async ({{ {fixtures} }}) => {{\n  {body}\n}});\n"
    ))
}

fn page_name(tab: usize) -> String {
    if tab == 0 { "page".into() } else { format!("page{}", tab + 1) }
}

/// A handler for dialogs that follow one another.
fn answering(page: &str, answers: &[&Step]) -> String {
    let Some((first, later)) = answers.split_first() else { return String::new() };
    let answer = match (first.arguments.get("accept") == Some(&true.into()), first.text("prompt_text")) {
        (true, Some(text)) => format!("accept({})", json!(text)),
        (true, None) => "accept(dialog.defaultValue())".into(),
        (false, _) => "dismiss()".into(),
    };
    format!("{page}.once(\"dialog\", (dialog) => {{ {}return dialog.{answer}; }});", answering(page, later))
}

struct Translation<'a> {
    step: &'a Step,
    page: String,
}

impl Translation<'_> {
    fn statements(&self) -> Result<Vec<String>> {
        let Self { step, page } = self;
        let element = self.element("selector")?;
        let required = || element.clone().ok_or_else(|| Kind::InvalidArgument.error("it names no element"));
        let mut statements = match &*step.tool {
            "navigate" => vec![match step.text("history") {
                Some("back") => format!("{page}.goBack()"),
                Some("forward") => format!("{page}.goForward()"),
                Some(_) => format!("{page}.reload()"),
                None => format!("{page}.goto({})", self.value("url")),
            }],
            "click" => vec![self.click(element.as_deref())?],
            "type" => self.typing(&element.unwrap_or_else(|| format!("{page}.locator(\":focus\")"))),
            "press_key" => {
                vec![format!("{page}.keyboard.press({})", json!(chord(step.text("key").unwrap_or_default())?))]
            }
            "select_option" => vec![format!("{}.selectOption({})", required()?, self.value("values"))],
            "hover" => vec![format!("{}.hover()", required()?)],
            "drag" => match (self.element("source_selector")?, self.element("target_selector")?) {
                (Some(source), Some(target)) => vec![format!("{source}.dragTo({target})")],
                _ => fail!(InvalidArgument, "a drag needs both ends"),
            },
            "scroll" => vec![self.scroll(element.as_deref())],
            "file_upload" => vec![self.upload(&required()?)],
            "eval" => vec![match element {
                Some(element) => {
                    format!("{element}.evaluate((el, source) => eval(source), {})", self.value("expression"))
                }
                None => format!("{page}.evaluate({})", self.value("expression")),
            }],
            "wait_for" => self.waits()?,
            _ => Vec::new(),
        };
        if let Some(expect) = step.text("expect") {
            statements.push(match (expect.strip_prefix("url="), expect.strip_prefix('!')) {
                (Some(pattern), _) => self.has_url(pattern),
                (_, Some(selector)) => self.has_state(selector, "hidden")?,
                _ => self.has_state(expect, "visible")?,
            });
        }
        Ok(statements)
    }

    fn value(&self, argument: &str) -> &Value {
        self.step.arguments.get(argument).unwrap_or(&Value::Null)
    }

    fn element(&self, argument: &str) -> Result<Option<String>> {
        let frames = self.step.frames.iter().map(|frame| format!(".frameLocator({})", json!(frame)));
        let scope = format!("{}{}", self.page, frames.collect::<String>());
        self.step.text(argument).map(|selector| locator(&scope, selector, true)).transpose()
    }

    fn click(&self, element: Option<&str>) -> Result<String> {
        let renamed = [("button", "button"), ("count", "clickCount")];
        let given = renamed.into_iter().filter(|(ours, _)| !self.value(ours).is_null());
        let mut options: Map<_, _> = given.map(|(ours, theirs)| (theirs.into(), self.value(ours).clone())).collect();
        if let Some(modifiers) = self.value("modifiers").as_array().filter(|modifiers| !modifiers.is_empty()) {
            let named = modifiers.iter().map(|modifier| chord(modifier.as_str().unwrap_or_default()));
            options.insert("modifiers".into(), named.collect::<Result<Vec<_>>>()?.into());
        }
        let (x, y) = (self.value("x"), self.value("y"));
        let Some(element) = element else {
            return Ok(format!("{}.mouse.click({x}, {y}, {})", self.page, json!(options)));
        };
        options.extend(x.is_number().then(|| ("position".into(), json!({"x": x, "y": y}))));
        Ok(match self.value("checked") {
            Value::Bool(checked) => format!("{element}.setChecked({checked})"),
            _ if options.is_empty() => format!("{element}.click()"),
            _ => format!("{element}.click({})", json!(options)),
        })
    }

    fn typing(&self, field: &str) -> Vec<String> {
        let text =
            self.step.secret.as_ref().map_or(self.value("text").to_string(), |name| format!("secret({})", json!(name)));
        let mut statements = match self.value("press_sequentially") == true {
            true => vec![format!("{field}.clear()"), format!("{field}.pressSequentially({text})")],
            false => vec![format!("{field}.fill({text})")],
        };
        statements.extend((self.value("submit") == true).then(|| format!("{field}.press(\"Enter\")")));
        statements
    }

    fn scroll(&self, element: Option<&str>) -> String {
        let by = json!(["dx", "dy"].map(|axis| self.value(axis).as_f64().unwrap_or(0.0)));
        match element {
            Some(element) if by == json!([0.0, 0.0]) => format!("{element}.scrollIntoViewIfNeeded()"),
            Some(element) => format!("{element}.evaluate((el, [x, y]) => el.scrollBy(x, y), {by})"),
            None => format!("{}.evaluate(([x, y]) => scrollBy(x, y), {by})", self.page),
        }
    }

    /// Whether the element is the input or only opens its chooser, a click event brings the chooser up.
    fn upload(&self, element: &str) -> String {
        let chooser = format!("{}.waitForEvent(\"filechooser\")", self.page);
        let open =
            format!("{element}.evaluate((el) => el.dispatchEvent(new MouseEvent(\"click\", {{ bubbles: true }})))");
        format!("(await Promise.all([{chooser}, {open}]))[0].setFiles({})", self.value("paths"))
    }

    fn waits(&self) -> Result<Vec<String>> {
        let Self { step, page } = self;
        let shows = |text, negation| {
            format!(
                "expect({page}.locator(\"body\")).{negation}toContainText({}, {{ ignoreCase: true, useInnerText: true }})",
                json!(text)
            )
        };
        let waits = [
            step.text("url_regex").map(|pattern| self.has_url(pattern)),
            step.text("load_state").map(|state| format!("{page}.waitForLoadState({})", json!(state))),
            step.text("selector")
                .map(|selector| self.has_state(selector, step.text("state").unwrap_or("visible")))
                .transpose()?,
            step.text("text").map(|text| shows(text, "")),
            step.text("text_gone").map(|text| shows(text, "not.")),
        ];
        Ok(waits.into_iter().flatten().collect())
    }

    fn has_url(&self, pattern: &str) -> String {
        format!("expect({}).toHaveURL(new RegExp({}))", self.page, json!(pattern))
    }

    /// Our conditions are about all that a selector matches.
    fn has_state(&self, selector: &str, state: &str) -> Result<String> {
        let matches = locator(&self.page, selector, false)?;
        Ok(match state {
            "attached" => format!("expect({matches}.first()).toBeAttached()"),
            "detached" => format!("expect({matches}).toHaveCount(0)"),
            "hidden" => format!("expect({matches}.filter({{ visible: true }})).toHaveCount(0)"),
            _ => format!("expect({matches}.filter({{ visible: true }}).first()).toBeVisible()"),
        })
    }
}

/// With `whole_name`, a role's name must match whole, as a recorded one does.
fn locator(scope: &str, selector: &str, whole_name: bool) -> Result<String> {
    let exactly = |exact| if exact { ", { exact: true }" } else { "" };
    let method = match selector.parse::<Selector>()?.form {
        Form::Css(css) => format!("locator({})", json!(css)),
        Form::TestId(id) => format!("getByTestId({})", json!(id)),
        Form::Text(wanted) => format!("getByText({}{})", json!(wanted.text), exactly(wanted.exact)),
        Form::Label(wanted) => format!("getByLabel({}{})", json!(wanted.text), exactly(wanted.exact)),
        Form::Role { role, name: None } => format!("getByRole({})", json!(role)),
        Form::Role { role, name: Some(name) } => {
            format!("getByRole({}, {{ name: {}, exact: {whole_name} }})", json!(role), json!(name.text))
        }
    };
    Ok(format!("{scope}.{method}"))
}

/// Playwright knows none of our aliases, and minds letter case.
fn chord(text: &str) -> Result<String> {
    let Chord { modifiers, key } = text.parse()?;
    Ok(modifiers.iter().map(|modifier| format!("{modifier:?}+")).collect::<String>() + &key.name)
}
