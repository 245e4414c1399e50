use browser_control_plugin::{Effect, Reply, Result, Tool, export_tools, page};
use schemars::JsonSchema;
use serde::Deserialize;

export_tools!(Hello);

/// Greet someone from the current page.
#[derive(Deserialize, JsonSchema)]
struct Hello {
    /// Who to greet
    name: Option<String>,
}

impl Tool for Hello {
    const NAME: &str = "hello";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["name"];

    fn run(self) -> Result<Reply> {
        let name = self.name.as_deref().unwrap_or("world");
        let nodes = page::tree()?;
        let title = nodes.first().map_or("", |document| &document.name);
        Ok(Reply::text(format!("Hello, {name}, from {title:?} at {}", page::url())))
    }
}

#[cfg(test)]
mod tests {
    use browser_control_plugin::testing::{FakePage, node};

    use super::*;

    #[test]
    fn greets_from_the_page() {
        let nodes = vec![node(1, 0, "document", "Shop")];
        FakePage { url: "https://shop.example/".into(), nodes, ..FakePage::default() }.install();
        let reply = Hello { name: Some("Ada".into()) }.run().unwrap();
        assert_eq!(reply.text, r#"Hello, Ada, from "Shop" at https://shop.example/"#);
    }
}
