//! The ways to name an element.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use super::Ref;
use super::text::squeeze;
use crate::error::{Error, Result, fail};

const MAX_SELECTOR_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub enum Element {
    Ref(Ref),
    Selector(Selector),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    source: String,
    pub form: Form,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    Css(String),
    TestId(String),
    Text(Wanted),
    Label(Wanted),
    Role { role: String, name: Option<Wanted> },
}

/// Text to match. Unless it is `exact`, case is ignored, and a part will do where nothing matches whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Wanted {
    pub text: String,
    pub exact: bool,
}

impl Wanted {
    fn parse(text: &str) -> Self {
        match unquote(text) {
            Some(text) => Self { text, exact: true },
            None => Self { text: text.into(), exact: false },
        }
    }

    /// The candidates whose name matches best.
    pub fn best<T: Copy>(&self, candidates: &[(T, &str)]) -> Vec<T> {
        let wanted = squeeze(&self.text);
        let lower = wanted.to_lowercase();
        let tests: [&dyn Fn(&str) -> bool; 4] = [
            &|name| name == wanted,
            // A label often ends in a colon, or a star for "required".
            &|name| name.trim_end_matches([':', '*', ' ']) == wanted,
            &|name| name.to_lowercase() == lower,
            &|name| name.to_lowercase().contains(&lower),
        ];
        let passing = |test: &&dyn Fn(&str) -> bool| {
            candidates
                .iter()
                .filter(|(_, name)| test(&squeeze(name)))
                .map(|&(candidate, _)| candidate)
                .collect::<Vec<_>>()
        };
        tests
            .iter()
            .take(if self.exact { 2 } else { 4 })
            .map(passing)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

fn unquote(text: &str) -> Option<String> {
    let single = || Some(text.strip_prefix('\'')?.strip_suffix('\'')?.replace("\\'", "'"));
    serde_json::from_str(text).ok().or_else(single)
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self> {
        static ROLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?s)^([a-zA-Z-]+) *(?:\[ *name *= *(.+?) *\])?$").expect("valid pattern"));
        let source = source.trim();
        if source.len() > MAX_SELECTOR_BYTES {
            fail!(TooLarge, "a selector may have {MAX_SELECTOR_BYTES} bytes");
        }
        let form = match source.split_once('=').map(|(engine, rest)| (engine, rest.trim())) {
            _ if source.is_empty() => fail!(InvalidArgument, "the selector is empty"),
            Some((engine @ ("text" | "label" | "testid" | "css" | "role"), "" | "\"\"")) => {
                fail!(InvalidArgument, "{engine}= needs something to look for")
            }
            Some(("text", text)) => Form::Text(Wanted::parse(text)),
            Some(("label", text)) => Form::Label(Wanted::parse(text)),
            Some(("testid", id)) => Form::TestId(Wanted::parse(id).text),
            Some(("css", css)) => Form::Css(css.into()),
            Some(("role", rest)) => {
                let Some(parts) = ROLE.captures(rest) else {
                    fail!(InvalidArgument, "{source:?} is not a role selector such as role=button[name=\"Save\"]");
                };
                let name = parts.get(2).map(|name| Wanted { exact: false, ..Wanted::parse(name.as_str()) });
                Form::Role { role: parts[1].to_lowercase(), name }
            }
            _ => Form::Css(source.into()),
        };
        Ok(Self { source: source.into(), form })
    }
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::Ref).or_else(|_| text.parse().map(Self::Selector))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::text::inert(&self.source))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_form_is_told_from_css() {
        let wanted = |text: &str, exact| Wanted { text: text.into(), exact };
        for (source, form) in [
            ("input[name=q]", Form::Css("input[name=q]".into())),
            ("text=a = b", Form::Text(wanted("a = b", false))),
            ("text=42", Form::Text(wanted("42", false))),
            (r#"text="Say \"hi\"""#, Form::Text(wanted("Say \"hi\"", true))),
            ("label='Email'", Form::Label(wanted("Email", true))),
            ("testid=cart", Form::TestId("cart".into())),
            ("role=link", Form::Role { role: "link".into(), name: None }),
            (
                r#"role=button[name="Add [1]"]"#,
                Form::Role { role: "button".into(), name: Some(wanted("Add [1]", false)) },
            ),
        ] {
            assert_eq!(source.parse::<Selector>().unwrap().form, form);
        }
        for source in ["", "text=", "role=button[level=1]"] {
            assert!(source.parse::<Selector>().is_err(), "{source}");
        }
    }

    #[test]
    fn a_whole_name_wins_over_a_part() {
        let names = [(1, "Password confirmation:"), (2, "Password:"), (3, "Old password")];
        assert_eq!(Wanted::parse("Password").best(&names), [2]);
        assert_eq!(Wanted::parse("pass").best(&names), [1, 2, 3]);
        assert_eq!(Wanted::parse("\"pass\"").best(&names), [0; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_quoted_text_arrives_whole(text in r#"(["'\\\[\]= \n]|name|\PC){1,12}"#) {
            let quoted = serde_json::Value::from(&*text);
            let form = |source: String| source.parse::<Selector>().unwrap().form;
            prop_assert_eq!(form(format!("text={quoted}")), Form::Text(Wanted { text: text.clone(), exact: true }));
            prop_assert_eq!(form(format!("testid={quoted}")), Form::TestId(text.clone()));
            let Form::Role { name, .. } = form(format!("role=link[name={quoted}]")) else { panic!("not a role") };
            prop_assert_eq!(name.map(|name| name.text), Some(text));
        }

        #[test]
        fn no_selector_can_forge_a_line(source in r#"(text=|role=|label=|\[ref=e1\]|["'\[\]\n]|\PC){0,8}"#) {
            if let Ok(selector) = source.parse::<Selector>() {
                prop_assert!(!selector.to_string().contains('\n'));
            }
        }
    }
}
