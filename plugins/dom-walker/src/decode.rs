//! Reads the lines that `js/output.js` writes.

use browser_control_plugin::{Failure, Node, Result};

pub fn decode(lines: &str) -> Result<Vec<Node>> {
    let malformed = |line| Failure::new("PluginFailed", format_args!("the walker wrote a malformed line: {line:.80}"));
    lines.split_terminator('\n').map(|line| node(line).ok_or_else(|| malformed(line))).collect()
}

fn node(line: &str) -> Option<Node> {
    let mut fields = line.split('\t');
    Some(Node {
        depth: fields.next()?.parse().ok()?,
        id: fields.next()?.parse().ok()?,
        role: fields.next()?.into(),
        actionable: !fields.next()?.is_empty(),
        name: unescape(fields.next()?),
        attributes: std::iter::from_fn(|| Some((fields.next()?.into(), unescape(fields.next()?)))).collect(),
    })
}

fn unescape(field: &str) -> String {
    if field.bytes().any(|byte| byte <= 2) { field.replace('\u{1}', "\t").replace('\u{2}', "\n") } else { field.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_keep_their_tabs_and_newlines() {
        let nodes = decode("0\t7\ttextbox\t1\tCode\tvalue\ta\u{2}\u{1}b\trequired\t\n").unwrap();
        assert_eq!((nodes[0].id, nodes[0].actionable, nodes[0].name.as_str()), (7, true, "Code"));
        assert_eq!((nodes[0].attribute("value"), nodes[0].attribute("required")), (Some("a\n\tb"), Some("")));
        assert!(decode("0\tseven\n").is_err());
    }
}
