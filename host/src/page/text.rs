//! Putting a page's text into a reply without letting it pass for a line of ours.

use std::borrow::Cow;

/// The text as a JSON string, on one line.
pub fn quote(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    // JSON allows these raw, and readers break lines at them.
    json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// The text as it is, unless it could forge a line or a ref.
pub fn inert(text: &str) -> Cow<'_, str> {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if text.contains(breaks) || text.contains("[ref=") { quote(text).into() } else { text.into() }
}

/// At most `max_chars` characters, with an ellipsis where it was cut.
pub fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(max_chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// Runs of white space as single spaces.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `lines` cut to `max`, with a last line that counts the rest.
pub fn at_most(mut lines: Vec<String>, max: usize, rest: impl Fn(usize) -> String) -> Vec<String> {
    if lines.len() > max {
        let more = lines.len() - max;
        lines.truncate(max);
        lines.push(rest(more));
    }
    lines
}

/// A URL without the origin that it shares with `base`.
pub fn relative_url<'a>(url: &'a str, base: &str) -> &'a str {
    let origin = url::Url::parse(base).map(|base| base.origin().ascii_serialization()).unwrap_or_default();
    url.strip_prefix(&origin).filter(|path| path.starts_with('/')).unwrap_or(url)
}

pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(page, _)| page)
}

pub fn without_query(url: &str) -> &str {
    url.find(['?', '#']).map_or(url, |end| &url[..end])
}
