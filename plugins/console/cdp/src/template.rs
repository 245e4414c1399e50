//! Applies format strings, which Chromium leaves to its reader and Firefox has applied already.

use console_shared::Value;

/// Substitutes as Firefox does: `%o` and `%c` end a piece of text, and `%f` has six decimals.
pub fn applied(arguments: Vec<Value>) -> Vec<Value> {
    let [Value::Text(template), rest @ ..] = &arguments[..] else { return arguments };
    if rest.is_empty() {
        return arguments;
    }
    let (mut pieces, mut text) = (Vec::new(), String::new());
    let (mut template, mut rest) = (template.as_str(), rest.iter());
    while let Some((before, after)) = template.split_once('%') {
        text.push_str(before);
        let (precision, specifier) = after.split_at(after.len() - after.trim_start_matches(is_precision).len());
        let decimals = precision.split_once('.').and_then(|(_, decimals)| decimals.parse::<u8>().ok());
        template = specifier.get(1..).unwrap_or_default();
        match specifier.chars().next() {
            Some('%') if precision.is_empty() => text.push('%'),
            Some('s' | 'd' | 'i') => text.extend(rest.next().map(Value::to_string)),
            Some('f') => text.extend(rest.next().map(|value| fixed(value, decimals.unwrap_or(6).into()))),
            Some(letter @ ('o' | 'O' | 'c')) => {
                pieces.push(Value::Text(std::mem::take(&mut text)));
                pieces.extend(rest.next().filter(|_| letter != 'c').cloned());
            }
            _ => {
                text.push('%');
                template = after;
            }
        }
    }
    pieces.push(Value::Text(text + template));
    pieces.extend(rest.cloned());
    pieces
}

fn is_precision(letter: char) -> bool {
    letter == '.' || letter.is_ascii_digit()
}

fn fixed(value: &Value, decimals: usize) -> String {
    let shown = value.to_string();
    shown.parse().ok().filter(|number: &f64| number.is_finite()).map_or(shown, |number| format!("{number:.decimals$}"))
}
