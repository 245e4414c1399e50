//! The comparison of two browsers, as text and as one self-contained HTML page.

use html_escape::encode_safe as escaped;
use similar::TextDiff;

use super::compare::{Moment, Side};
use crate::page::text::{at_most, clip};

const MAX_LINES: usize = 40;

/// Each side's error, then the lines in which the snapshots differ. Every line ends in a newline.
pub fn differences(names: [&str; 2], Moment { sides, .. }: &Moment) -> String {
    let failure = |(name, side): (&str, &Side)| Some(format!("{name}: {}", side.failure.as_ref()?));
    let mut lines: Vec<_> = names.into_iter().zip(sides).filter_map(failure).collect();
    let diff = TextDiff::from_lines(&sides[0].page, &sides[1].page);
    let diff = diff.unified_diff().context_radius(2).header(names[0], names[1]).to_string();
    lines.extend(diff.lines().map(|line| clip(line, 300).into_owned()));
    at_most(lines, MAX_LINES, |more| format!("… {more} more lines")).into_iter().map(|line| line + "\n").collect()
}

pub fn html(verdict: &str, names: [&str; 2], moments: &[Moment]) -> String {
    let figure = |(name, side): (&str, &Side)| {
        let picture =
            side.jpeg_base64.as_ref().map(|data| format!("<img alt=\"\" src=\"data:image/jpeg;base64,{data}\">"));
        let picture =
            picture.unwrap_or_else(|| "<p>No screenshot could be taken, as when a dialog is open.</p>".into());
        format!("<figure><figcaption>{}</figcaption>{picture}</figure>", escaped(name))
    };
    let line = |line: &str| {
        let tag = match line.chars().next() {
            Some('-') => "del",
            Some('+') => "ins",
            _ => "span",
        };
        format!("<{tag}>{}</{tag}>", escaped(line))
    };
    let section = |(number, moment): (usize, &Moment)| {
        let (attributes, word) = match moment.passed() {
            true => ("", "same"),
            false => (" open class=\"problem\"", if moment.differs() { "differs" } else { "failed" }),
        };
        let figures: String = names.into_iter().zip(&moment.sides).map(figure).collect();
        let lines: String = differences(names, moment).lines().map(line).collect();
        let step = escaped(&moment.step.to_string()).into_owned();
        format!(
            "<details{attributes}><summary>{number}. <b>{word}</b> <code>{step}</code></summary>\
             <pre>{lines}</pre><div>{figures}</div></details>\n"
        )
    };
    let sections: String = (1..).zip(moments).map(section).collect();
    format!("{}<h1>{}</h1>\n{sections}", include_str!("report-head.html"), escaped(verdict))
}
