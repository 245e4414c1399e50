//! Searches the lines of a page for words, whatever their case and accents.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write;

use browser_control_plugin::{Failure, FindOptions, Result, page};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::line::{Line, clip, quoted};
use crate::outline::Outline;

/// The most characters of a name or text in a result.
const EXCERPT: usize = 160;

/// How well a line answers a query, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    /// This many of the words are in it, but not all.
    Some(usize),
    /// The words that it lacks are in its row or section.
    WithContext,
    Scattered,
    Inside,
    Words,
    Start,
    Whole,
}

struct Query {
    phrase: String,
    words: Vec<String>,
}

pub fn find(outline: &Outline, options: &FindOptions) -> Result<String> {
    let phrase = folded(&options.query);
    if phrase.is_empty() {
        return Err(Failure::new("InvalidArgument", "query is empty; give words to look for, such as \"save button\""));
    }
    let words = phrase.split(' ').map(|word| word.trim_matches(['"', '\'', ','])).filter(|word| !word.is_empty());
    let query = Query { words: words.map(Into::into).collect(), phrase };
    let grade = |(index, line)| Some((query.grade(outline, index, line)?, index, line));
    let mut found: Vec<(Match, usize, &Line)> = outline.lines_in(outline.tree.all()).filter_map(grade).collect();

    let mut text = String::new();
    let asked = quoted(&clip(&options.query, 80));
    let is_control = |line: &Line| line.has_ref() || line.role == "option";
    if found.iter().any(|(grade, ..)| *grade >= Match::WithContext) {
        found.retain(|(grade, ..)| *grade >= Match::WithContext);
    } else if !found.is_empty() {
        let _ = writeln!(text, "Nothing has all of {asked}. The closest:");
    }
    if options.interactive_only && found.iter().any(|(.., line)| is_control(line)) {
        found.retain(|(.., line)| is_control(line));
    } else if options.interactive_only && text.is_empty() && !found.is_empty() {
        let _ = writeln!(text, "No control matches {asked}. Other content does:");
    }
    if found.is_empty() {
        return Ok(format!("Nothing matches {asked}. Try other words, or take a snapshot."));
    }
    found.sort_by_key(|&(grade, index, line)| (Reverse(grade), !line.has_ref(), index));

    let mut namesakes: HashMap<_, usize> = HashMap::new();
    for (.., line) in &found {
        *namesakes.entry((line.role, own_words(line))).or_default() += 1;
    }
    let limit = (options.limit as usize).max(1);
    for &(grade, index, line) in found.iter().take(limit) {
        let needs_context = grade == Match::WithContext || namesakes[&(line.role, own_words(line))] > 1;
        let context = (needs_context || own_words(line).is_empty()).then(|| outline.context(index)).flatten();
        let mut line = Line { place: context.map(|context| quoted(&context)), ..line.clone() };
        if !line.is_text() && line.label().is_empty() {
            line.name = line.node.name.as_str().into();
        }
        (line.name, line.text) = (query.excerpt(&line.name).into(), query.excerpt(&line.text).into());
        let mut holders = std::iter::once(index).chain(outline.tree.ancestors(index));
        let element = holders.find_map(|holder| Some(outline.tree.nodes[holder].id).filter(|&id| id != 0));
        line.write(&mut text, 0, element.map(page::reference).transpose()?, EXCERPT * 2);
    }
    if found.len() > limit {
        let _ = writeln!(text, "({} more; add words or raise limit)", found.len() - limit);
    }
    text.pop();
    Ok(text)
}

impl Query {
    fn grade(&self, outline: &Outline, index: usize, line: &Line) -> Option<Match> {
        let label = folded(own_words(line));
        if let Some(grade) = phrase_match(&label, &self.phrase) {
            return Some(grade);
        }
        let mut rest = if line.name.is_empty() { String::new() } else { folded(&line.text) };
        for (key, value) in line.states() {
            let _ = write!(rest, " {}", if value.is_empty() { key.into() } else { folded(value) });
        }
        let (roles, words): (Vec<_>, Vec<_>) =
            self.words.iter().map(String::as_str).partition(|word| names_role(word, line));
        if !roles.is_empty() && words.is_empty() {
            return Some(Match::Scattered);
        }
        if let Some(grade) = phrase_match(&label, &words.join(" ")).filter(|_| !roles.is_empty()) {
            return Some(grade);
        }
        let missing: Vec<_> = words.iter().filter(|word| !label.contains(**word) && !rest.contains(**word)).collect();
        if missing.is_empty() {
            return Some(Match::Scattered);
        }
        let own = words.len() - missing.len();
        if own + roles.len() > 0 && line.has_ref() {
            let context = folded(&outline.context(index).unwrap_or_default());
            if missing.iter().all(|word| context.contains(**word)) {
                return Some(Match::WithContext);
            }
        }
        (own > 0 && own * 2 >= words.len()).then_some(Match::Some(own + roles.len()))
    }

    /// The part of a long text around the first word that was asked for.
    fn excerpt(&self, text: &str) -> String {
        let words: Vec<_> = text.split_whitespace().collect();
        let is_asked = |word: &&str| self.words.first().is_some_and(|first| folded(word).contains(first));
        let start = words.iter().position(is_asked).filter(|_| text.len() > EXCERPT).unwrap_or(0).saturating_sub(6);
        format!("{}{}", if start > 0 { "…" } else { "" }, clip(&words[start..].join(" "), EXCERPT))
    }
}

/// A line's label, or the name that it leaves to the lines below it.
fn own_words<'l>(line: &'l Line) -> &'l str {
    if line.label().is_empty() { &line.node.name } else { line.label() }
}

fn phrase_match(label: &str, phrase: &str) -> Option<Match> {
    let grade = |(start, _): (usize, &str)| {
        let (before, after) = (&label[..start], &label[start + phrase.len()..]);
        let is_word = |text: &str| text.contains(char::is_alphanumeric);
        match (before.ends_with(char::is_alphanumeric), after.starts_with(char::is_alphanumeric)) {
            _ if !is_word(before) && !is_word(after) => Match::Whole,
            (false, false) if !is_word(before) => Match::Start,
            (false, false) => Match::Words,
            _ => Match::Inside,
        }
    };
    label.match_indices(phrase).map(grade).max()
}

fn names_role(word: &str, line: &Line) -> bool {
    let roles: &[&str] = match word {
        "input" | "field" | "box" => &["textbox", "searchbox", "combobox", "spinbutton", "checkbox"],
        "dropdown" | "select" => &["combobox", "listbox"],
        "search" => &["searchbox", "search"],
        "image" | "icon" => &["img"],
        "toggle" => &["switch", "checkbox"],
        _ => &[word],
    };
    !line.is_text() && roles.contains(&line.role)
}

/// In lower case, without accents, and with single spaces.
fn folded(text: &str) -> String {
    let mut plain = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkd().filter(|&character| !is_combining_mark(character)).flat_map(char::to_lowercase).collect()
    };
    if !plain.is_ascii() {
        // These have no decomposition.
        for (letter, base) in
            [('ß', "ss"), ('ø', "o"), ('ł', "l"), ('đ', "d"), ('æ', "ae"), ('œ', "oe"), ('ı', "i"), ('’', "'")]
        {
            plain = plain.replace(letter, base);
        }
    }
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}
