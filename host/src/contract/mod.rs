//! Contracts: what a request declares, where each part of that comes from, and whether two requests declare the same.
//!
//! Every call passes through [`perform`], which resolves it to its [`Contract`] and holds it to that.

mod cases;
mod compare;
mod enforce;
mod explain;
mod ours;
mod playwright;
mod record;
pub mod run;

pub use self::cases::{Case, read_cases};
pub use self::compare::{Comparison, compare};
pub use self::enforce::perform;
pub use self::explain::explain_tool;
pub use self::ours::{CommandLine, Declared};
pub use self::record::{Contract, Field};
use crate::error::{Error, Kind};

/// What clap says is wrong, without its advice on usage.
pub fn misuse(error: clap::Error) -> Error {
    let rendered = error.render().to_string();
    let cause = rendered.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    Kind::InvalidArgument.error(crate::page::text::squeeze(cause))
}

/// For `map_err`: says where in a request or a file an error is.
fn at(place: impl std::fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| error.kind.error(format!("{place}: {}", error.message))
}
