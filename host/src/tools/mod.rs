//! The catalog of tools, and the one way to call them.

pub mod browser;
pub mod definition;
pub mod http;
pub mod page;
pub mod plugin;
pub mod record;
pub mod values;

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use futures_util::future::BoxFuture;

use self::definition::{Arguments, Image, Native, Reply, Tool, ToolSet};
use crate::disk;
use crate::error::{Result, fail};
use crate::plugin::Plugins;
use crate::session::{Call, Front};

/// The commands that are not generated from a tool. No plugin's tool may take one of these names, or an alias.
#[rustfmt::skip]
pub const COMMAND_NAMES: &[&str] = &[
    "call", "completions", "contract", "cookies", "curl", "daemon", "doctor", "explain", "fetch", "get", "help", "list-installed",
    "list-running", "mcp", "parity", "plugin", "replay", "set", "show", "start", "state", "status", "stop", "storage",
    "tab", "targets", "unset", "wait", "wait-for-cookie",
];

/// Short names for the command line, each with the subcommand that it stands for.
pub const ALIASES: &[(&str, &str)] = &[
    ("open", "navigate"),
    ("screenshot", "take-screenshot"),
    ("console", "console-messages"),
    ("network", "network-requests"),
    ("key", "press-key"),
];

/// The tools that the host itself defines, each built when it is first needed.
static NATIVE: LazyLock<Vec<(Native, OnceLock<Tool>)>> = LazyLock::new(|| {
    let all = [page::TOOLS, http::TOOLS, browser::TOOLS, &[Native::of::<record::Record>()]].concat();
    all.into_iter().map(|native| (native, OnceLock::new())).collect()
});

pub fn native() -> impl Iterator<Item = &'static Tool> {
    NATIVE.iter().map(|(native, built)| built.get_or_init(native.build))
}

/// `name` has no prefix.
fn native_named(name: &str) -> Option<&'static Tool> {
    let (native, built) = NATIVE.iter().find(|(native, _)| short_name(native.name) == name)?;
    Some(built.get_or_init(native.build))
}

/// The native and plugin tools of a set.
pub async fn catalog(plugins: &Plugins, set: ToolSet) -> Vec<Tool> {
    let offered = plugin::offer(plugins).await.tools.into_iter().map(Tool::from);
    native().cloned().chain(offered).filter(|tool| tool.set <= set).collect()
}

/// A tool by any of its names: its own, its MCP name or its subcommand.
pub async fn find(plugins: &Plugins, name: &str) -> Option<Cow<'static, Tool>> {
    let name = short_name(name).replace('-', "_");
    match native_named(&name) {
        Some(tool) => Some(Cow::Borrowed(tool)),
        None => plugin::find(plugins, &name).await.map(Cow::Owned),
    }
}

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("browser_").unwrap_or(name)
}

pub async fn offered(call: &Call, name: &str) -> Result<Cow<'static, Tool>> {
    match find(call.plugins(), name).await {
        Some(tool) if tool.set <= call.settings.tools => Ok(tool),
        Some(tool) if tool.set != ToolSet::Shell => {
            fail!(PolicyDenied, "{name} is not offered here; the user can start the server with `--tools all`")
        }
        _ => {
            let lost = plugin::losses(call.plugins()).await;
            fail!(InvalidArgument, "there is no tool {name:.80?}; list the tools{lost}")
        }
    }
}

/// Runs a tool that the session is [`offered`]. Boxed, since `batch` calls it in turn.
pub fn dispatch<'a>(call: &'a Call, tool: &'a Tool, arguments: Arguments) -> BoxFuture<'a, Result<Reply>> {
    Box::pin(async move {
        call.set_brings_url(arguments.get("url").is_some_and(|url| url.is_string()));
        let mut reply = record::run(call, tool, arguments).await?;
        if call.settings.front == Front::Shell
            && let Some(image) = reply.image.take_if(|image| image.media_type.starts_with("image/"))
        {
            save_for_shell(call, short_name(&tool.name), image, &mut reply)?;
        }
        Ok(reply)
    })
}

/// A terminal cannot show an image, so it goes to the artifact folder.
fn save_for_shell(call: &Call, tool: &str, image: Image, reply: &mut Reply) -> Result<()> {
    let extension = image.media_type.strip_prefix("image/").unwrap_or("bin");
    let path = call.files().artifact_folder()?.join(format!("{tool}-{}.{extension}", disk::random_hex::<4>()));
    let path = call.files().write(&path.to_string_lossy(), &image.bytes, true)?;
    reply.text = format!("{}\nsaved {}", reply.text, path.display()).trim_start().into();
    if let Some(data) = reply.data.get_or_insert_with(|| Arguments::new().into()).as_object_mut() {
        data.insert("path".into(), path.to_string_lossy().into());
    }
    Ok(())
}
