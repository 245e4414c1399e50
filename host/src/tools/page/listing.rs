//! What the lists of console messages and of requests have in common.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::values::number;

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    #[serde(default = "number::<100>")]
    limit: u64,
    /// Empty the list afterwards
    #[serde(default)]
    pub clear: bool,
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    Json,
}

impl Listing {
    pub const DEFAULTS: &str = r#"{"format": "text"}"#;

    pub fn wants_json(&self) -> bool {
        self.format == Some(Format::Json)
    }

    /// The last `limit` items, and how many came before them.
    pub fn latest<T>(&self, mut items: Vec<T>) -> (Vec<T>, usize) {
        let earlier = items.len().saturating_sub(usize::try_from(self.limit).unwrap_or(usize::MAX));
        (items.split_off(earlier), earlier)
    }
}

pub fn epoch_ms(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
