//! Keys of a US keyboard, and chords such as `Control+A`.

use std::str::FromStr;

use serde::Deserialize;

use super::Input;
use crate::error::{Error, Kind, Result, fail};

/// One key, in the terms of both protocols.
#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    /// `KeyboardEvent.key`.
    pub name: String,
    /// `KeyboardEvent.code`; empty for a character that the keyboard lacks.
    pub code: String,
    /// `KeyboardEvent.keyCode`.
    pub number: u8,
    /// The character that stands for it in WebDriver's key actions.
    pub webdriver: char,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from)]
pub enum Modifier {
    Alt,
    Control,
    Meta,
    Shift,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Chord {
    pub modifiers: Vec<Modifier>,
    pub key: Key,
}

/// Name, code, key code and WebDriver character of the keys that are not a printed character.
const NAMED: &[(&str, &str, u8, char)] = &[
    ("Backspace", "Backspace", 8, '\u{e003}'),
    ("Tab", "Tab", 9, '\u{e004}'),
    ("Enter", "Enter", 13, '\u{e006}'),
    ("Shift", "ShiftLeft", 16, '\u{e008}'),
    ("Control", "ControlLeft", 17, '\u{e009}'),
    ("Alt", "AltLeft", 18, '\u{e00a}'),
    ("Pause", "Pause", 19, '\u{e00b}'),
    ("Escape", "Escape", 27, '\u{e00c}'),
    ("PageUp", "PageUp", 33, '\u{e00e}'),
    ("PageDown", "PageDown", 34, '\u{e00f}'),
    ("End", "End", 35, '\u{e010}'),
    ("Home", "Home", 36, '\u{e011}'),
    ("ArrowLeft", "ArrowLeft", 37, '\u{e012}'),
    ("ArrowUp", "ArrowUp", 38, '\u{e013}'),
    ("ArrowRight", "ArrowRight", 39, '\u{e014}'),
    ("ArrowDown", "ArrowDown", 40, '\u{e015}'),
    ("Insert", "Insert", 45, '\u{e016}'),
    ("Delete", "Delete", 46, '\u{e017}'),
    ("Meta", "MetaLeft", 91, '\u{e03d}'),
];

/// Plain character, shifted character, code and key code of the keys that are neither letter nor digit.
const PUNCTUATION: &[(char, char, &str, u8)] = &[
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

const ALIASES: &[(&str, &str)] = &[
    ("ctrl", "control"),
    ("cmd", "meta"),
    ("command", "meta"),
    ("super", "meta"),
    ("option", "alt"),
    ("controlormeta", if cfg!(target_os = "macos") { "meta" } else { "control" }),
    ("esc", "escape"),
    ("return", "enter"),
    ("del", "delete"),
    ("left", "arrowleft"),
    ("up", "arrowup"),
    ("right", "arrowright"),
    ("down", "arrowdown"),
    ("plus", "+"),
];

impl Key {
    /// The key that types this character.
    pub fn typing(character: char) -> Self {
        let (code, number) = match character {
            '\n' | '\r' => return Self::from_table(NAMED[2]),
            '\t' => return Self::from_table(NAMED[1]),
            'a'..='z' | 'A'..='Z' => {
                let letter = character.to_ascii_uppercase();
                (format!("Key{letter}"), letter as u8)
            }
            '0'..='9' => (format!("Digit{character}"), character as u8),
            _ => match SHIFTED_DIGITS.find(character) {
                Some(digit) => (format!("Digit{digit}"), b'0' + digit as u8),
                None => PUNCTUATION
                    .iter()
                    .find(|(plain, shifted, ..)| [*plain, *shifted].contains(&character))
                    .map_or((String::new(), 0), |&(.., code, number)| (code.into(), number)),
            },
        };
        Self { name: character.into(), code, number, webdriver: character }
    }

    /// The text that pressing it inserts, if any.
    pub fn text(&self) -> Option<&str> {
        match self.name.as_str() {
            "Enter" => Some("\r"),
            name => (name.chars().count() == 1).then_some(name),
        }
    }

    pub fn modifier(&self) -> Option<Modifier> {
        Modifier::ALL.into_iter().find(|modifier| modifier.name() == self.name)
    }

    pub fn stroke(self) -> [Input; 2] {
        [Input::KeyDown(self.clone()), Input::KeyUp(self)]
    }

    fn from_table((name, code, number, webdriver): (&str, &str, u8, char)) -> Self {
        Self { name: name.into(), code: code.into(), number, webdriver }
    }

    fn named(name: &str) -> Option<Self> {
        let lower = name.to_lowercase();
        let lower = ALIASES.iter().find(|(alias, _)| *alias == lower).map_or(lower.as_str(), |(_, name)| name);
        let single = |text: &str| text.parse::<char>().ok();
        let by_code = || lower.strip_prefix("key").or(lower.strip_prefix("digit")).and_then(single);
        let punctuation = || PUNCTUATION.iter().find(|key| key.2.eq_ignore_ascii_case(lower)).map(|key| key.0);
        if let Some(character) = single(name).or(single(lower)).or_else(by_code).or_else(punctuation) {
            return Some(Self::typing(character));
        }
        if let Some(n @ 1..=12) = lower.strip_prefix('f').and_then(|n| n.parse::<u8>().ok()) {
            let name = format!("F{n}");
            return Some(Self::from_table((&name, &name, 111 + n, char::from_u32(0xe030 + u32::from(n))?)));
        }
        NAMED.iter().find(|key| key.0.eq_ignore_ascii_case(lower)).copied().map(Self::from_table)
    }

    /// The same key as Shift changes it.
    fn shifted(self) -> Self {
        let Ok(plain) = self.name.parse::<char>() else { return self };
        let digit = plain.to_digit(10).and_then(|digit| SHIFTED_DIGITS.chars().nth(digit as usize));
        let mark = PUNCTUATION.iter().find(|key| key.0 == plain).map(|key| key.1);
        Self::typing(digit.or(mark).unwrap_or(plain.to_ascii_uppercase()))
    }
}

impl Modifier {
    const ALL: [Self; 4] = [Self::Alt, Self::Control, Self::Meta, Self::Shift];

    fn name(self) -> &'static str {
        match self {
            Self::Alt => "Alt",
            Self::Control => "Control",
            Self::Meta => "Meta",
            Self::Shift => "Shift",
        }
    }

    /// `steps` with these modifiers held around them.
    pub fn hold(modifiers: &[Self], steps: impl IntoIterator<Item = Input>) -> Vec<Input> {
        let keys = || modifiers.iter().filter_map(|modifier| Key::named(modifier.name()));
        keys().map(Input::KeyDown).chain(steps).chain(keys().rev().map(Input::KeyUp)).collect()
    }
}

impl TryFrom<String> for Modifier {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let modifier = Key::named(name.trim()).and_then(|key| key.modifier());
        modifier.ok_or_else(|| format!("{name:?} is not a modifier; use Control, Shift, Alt or Meta"))
    }
}

impl Chord {
    pub fn steps(self) -> Vec<Input> {
        Modifier::hold(&self.modifiers, self.key.stroke())
    }
}

impl FromStr for Chord {
    type Err = Error;

    fn from_str(chord: &str) -> Result<Self> {
        // The last character belongs to the key, which may itself be "+".
        let last = chord.char_indices().next_back().map_or(0, |(index, _)| index);
        let (held, name) = chord[..last].rfind('+').map_or((None, chord), |at| (Some(&chord[..at]), &chord[at + 1..]));
        let modifiers: Vec<Modifier> = (held.into_iter().flat_map(|held| held.split('+')))
            .map(|name| Modifier::try_from(name.to_owned()).map_err(|cause| Kind::InvalidArgument.error(cause)))
            .collect::<Result<_>>()?;
        let Some(key) = Key::named(name).or_else(|| Key::named(name.trim())) else {
            fail!(
                InvalidArgument,
                "{name:?} is not a key; use one character or a name such as Enter, Tab, ArrowDown, F5"
            );
        };
        let key = match key.name.parse::<char>() {
            _ if modifiers.contains(&Modifier::Shift) => key.shifted(),
            // "Control+A" means the A key, not Shift as well.
            Ok(letter) if !modifiers.is_empty() => Key::typing(letter.to_ascii_lowercase()),
            _ => key,
        };
        Ok(Self { modifiers, key })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Modifier::*;
    use super::*;

    #[test]
    fn chords_take_aliases_and_any_case() {
        for (text, modifiers, name, code) in [
            ("enter", vec![], "Enter", "Enter"),
            ("CTRL+A", vec![Control], "a", "KeyA"),
            ("Cmd+Option+arrowleft", vec![Meta, Alt], "ArrowLeft", "ArrowLeft"),
            ("Shift+1", vec![Shift], "!", "Digit1"),
            ("Control++", vec![Control], "+", "Equal"),
            ("+", vec![], "+", "Equal"),
            ("A", vec![], "A", "KeyA"),
            ("Space", vec![], " ", "Space"),
            ("f12", vec![], "F12", "F12"),
            ("é", vec![], "é", ""),
        ] {
            let chord: Chord = text.parse().unwrap();
            assert_eq!((chord.modifiers, chord.key.name.as_str(), chord.key.code.as_str()), (modifiers, name, code));
        }
    }

    #[test]
    fn what_is_not_a_chord_is_refused() {
        for text in ["", "Control+", "Hyper+A", "hello", "F13", "a+b"] {
            assert_eq!(text.parse::<Chord>().unwrap_err().kind, Kind::InvalidArgument, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_chord_lets_go_of_all_that_it_presses(text in r"((?i-u:ctrl|shift|alt|cmd)\+){0,3}(Enter|Shift|\+|\PC{0,2})") {
            let mut held = Vec::new();
            for step in text.parse().map(Chord::steps).unwrap_or_default() {
                match step {
                    Input::KeyDown(key) => held.push(key),
                    Input::KeyUp(key) => prop_assert_eq!(held.pop(), Some(key)),
                    other => prop_assert!(false, "{other:?}"),
                }
            }
            prop_assert_eq!(held, []);
        }

        #[test]
        fn any_character_is_a_key(character in any::<char>().prop_filter("printable", |c| !c.is_control() && !('\u{e000}'..='\u{f8ff}').contains(c))) {
            let chord: Chord = format!("Alt+{character}").parse().unwrap();
            prop_assert_eq!(chord.modifiers, [Alt]);
            prop_assert_eq!(chord.key.name, character.to_ascii_lowercase().to_string());
        }
    }
}
