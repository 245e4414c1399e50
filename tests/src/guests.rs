//! Builds the example and test plugins.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::{Outcome, Text, repository, target_folder};

const PACKAGES: [&str; 5] = ["a11y-audit", "markdown", "misfit", "stand-in", "tables"];

/// The component of a package. All are built at once, beside the built-ins, whose dependencies they share.
pub fn guest(package: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let target = target_folder().join("plugins");
        let mut cargo = tool_command(env!("CARGO"));
        cargo.current_dir(repository()).env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        cargo.args(["build", "--locked", "--target", "wasm32-wasip2", "--profile", "plugin"]);
        succeed(cargo.args(PACKAGES.iter().flat_map(|package| ["--package", package])));
        target.join("wasm32-wasip2/plugin")
    });
    BUILT.join(package.replace('-', "_")).with_extension("wasm")
}

/// A build tool in the developer's own environment, less what cargo set for this test.
pub fn tool_command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.env("CARGO_ENCODED_RUSTFLAGS", "");
    command
}

/// The output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Text {
    let outcome = Outcome::from(command.output().unwrap());
    assert_eq!(outcome.status, 0, "{command:?}:\n{}\n{}", String::from_utf8_lossy(&outcome.output), outcome.error);
    outcome.ok()
}
