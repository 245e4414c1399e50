//! The `plugin` commands. They run in this process and never in the daemon, so no tool call can install or grant.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::output::{cell, rows, table};
use super::shell::Shell;
use crate::disk::{self, failed};
use crate::engine::EngineKind;
use crate::error::{Result, fail};
use crate::plugin::settings::{self, DEFAULT, EMPTY, Grant};
use crate::plugin::{Capability, Plugin, Plugins, Slot, scaffold};
use crate::{config, tools};

#[derive(Subcommand)]
pub enum Command {
    /// Show the arm in each slot, every plugin, and any problems
    List,
    /// Write a plugin project with a working tool
    New { dir: PathBuf },
    /// Check a plugin, copy it into the plugin folder, and record what it may do
    Install {
        file: PathBuf,
        /// What this very file may do besides reading the page
        #[arg(long, value_enum, value_delimiter = ',', value_name = "CAPABILITIES")]
        grant: Vec<Capability>,
        /// A raw method that it may send, besides those that it declares
        #[arg(long)]
        method: Vec<String>,
    },
    /// Delete a plugin and its grant, and give its slots back
    Remove { name: String },
    /// Choose the plugin for a slot
    Use {
        /// snapshot-source, snapshot-renderer, text-input, console-formatter, or the name of a plugin's tool
        slot: String,
        /// A plugin, `default`, or `none` to empty the slot
        name: String,
        /// [default: every engine that the plugin works on]
        #[arg(long, value_enum)]
        engine: Option<EngineKind>,
    },
    /// Show a plugin's exports, tools, capabilities and hash, without running it
    Inspect {
        #[arg(value_name = "NAME|FILE")]
        plugin: String,
    },
}

impl Command {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let plugins = shell.plugins();
        let (text, data) = match self {
            Self::List => list(&plugins).await?,
            Self::New { dir } => new(&dir)?,
            Self::Install { file, grant, method } => install(&plugins, &file, grant, method).await?,
            Self::Remove { name } => remove(&plugins, &name)?,
            Self::Use { slot, name, engine } => choose(&plugins, &slot, &name, engine).await?,
            Self::Inspect { plugin } => inspect(&plugins, &plugin)?,
        };
        shell.report(&data, |_| text)
    }
}

/// The same facts for people and for programs.
type Report = (String, Value);

async fn list(plugins: &Plugins) -> Result<Report> {
    let (settings, offer) = (plugins.library().settings()?, tools::plugin::offer(plugins).await);
    let mut places: Vec<_> = Slot::ARMS.iter().map(Slot::to_string).collect();
    let mut arms = Vec::from(Slot::ARMS.map(|slot| {
        let [chromium, firefox] = [EngineKind::Chromium, EngineKind::Firefox].map(|engine| settings.arm(slot, engine));
        json!({"slot": slot, "chromium": chromium, "firefox": firefox})
    }));
    for tool in settings.arms.values().flat_map(|choices| choices.keys()) {
        if !places.contains(tool) {
            let choice = |engine| settings.choice(tool, engine).unwrap_or(DEFAULT);
            arms.push(
                json!({"slot": tool, "chromium": choice(EngineKind::Chromium), "firefox": choice(EngineKind::Firefox)}),
            );
            places.push(tool.clone());
        }
    }
    let entry = |plugin: &Arc<Plugin>| {
        let own = offer.tools.iter().filter(|tool| tool.plugin.name == plugin.name);
        facts(plugins, plugin, Some(own.map(|tool| tool.description.name.clone()).collect()))
    };
    let entries: Vec<_> = plugins.inventory().plugins.iter().map(entry).collect();
    let problems: Vec<_> = plugins.problems(offer).into_iter().map(|problem| problem.message).collect();
    let data = json!({"arms": arms, "plugins": entries, "problems": problems, "folder": plugins.library().installed});

    let row = |plugin: &Value| {
        let slots = rows(&plugin["exports"]).iter().filter(|&slot| slot != "tools");
        let provides = joined(slots.chain(rows(&plugin["tools"])));
        json!({"name": plugin["name"], "provides": provides, "needs": joined(rows(&plugin["capabilities"])), "from": plugin["origin"]})
    };
    let columns = [("PLUGIN", "name"), ("PROVIDES", "provides"), ("NEEDS", "needs"), ("FROM", "from")];
    let mut parts = vec![
        table(&data["arms"], &[("SLOT", "slot"), ("CHROMIUM", "chromium"), ("FIREFOX", "firefox")]),
        table(&entries.iter().map(row).collect(), &columns),
        format!("plugin folder: {}", cell(&data["folder"])),
    ];
    parts.extend(problems.iter().map(|problem| format!("problem: {problem}")));
    Ok((parts.join("\n\n"), data))
}

fn new(folder: &Path) -> Result<Report> {
    let built = format!("target/wasm32-wasip2/release/{}", scaffold::write(folder)?);
    let text = format!(
        "wrote {}; in that folder, run:\n  cargo build --release --target wasm32-wasip2\n  \
         browser-control plugin install {built}\n  browser-control hello",
        folder.display()
    );
    Ok((text, json!({"folder": folder, "component": folder.join(built)})))
}

async fn install(plugins: &Plugins, file: &Path, granted: Vec<Capability>, methods: Vec<String>) -> Result<Report> {
    let (library, (plugin, bytes)) = (plugins.library(), plugins.library().open(file)?);
    let name = &plugin.name;
    let mut grant =
        Grant { sha256: plugin.hash.clone(), capabilities: granted.into_iter().collect(), ..Grant::default() };
    if grant.capabilities.contains(&Capability::Protocol) {
        grant.methods = plugin.manifest.methods.iter().cloned().chain(methods).collect();
    } else if !methods.is_empty() {
        fail!(InvalidArgument, "--method needs --grant protocol");
    }
    plugins.verify(&plugin).await?;

    // A file that is in a plugin folder already stays where it is.
    let present = plugins.files_named(name);
    let path = match present.iter().find(|present| present.canonicalize().ok() == file.canonicalize().ok()) {
        Some(present) => present.clone(),
        None => {
            let older = present.into_iter().find(|older| older.parent() == Some(&library.installed));
            let path = older.unwrap_or_else(|| library.installed.join(format!("{name}.wasm")));
            disk::create_private_folder(&library.installed)?;
            disk::replace(&path, &bytes)?;
            path
        }
    };
    // Installing the same file again, with no flag, takes nothing away.
    let is_recorded = library.settings()?.grants.get(name).is_some_and(|recorded| recorded.sha256 == plugin.hash);
    if !is_recorded || !grant.capabilities.is_empty() {
        config::edit(&library.config_folder, |config| settings::grant(config, name, &grant))?;
    }

    let (mut text, mut data) = inspect(plugins, &path.to_string_lossy())?;
    let problems = tools::plugin::offer(plugins).await.problems.into_iter().filter(|(blamed, _)| blamed == name);
    let problems: Vec<_> = problems.map(|(_, problem)| problem.message).collect();
    text.extend(problems.iter().map(|problem| format!("\nproblem: {problem}")));
    data["problems"] = problems.into();
    Ok((format!("installed {text}"), data))
}

fn remove(plugins: &Plugins, name: &str) -> Result<Report> {
    let Some(file) = plugins.files_named(name).into_iter().next() else {
        let builtin = plugins.named(name)?;
        fail!(InvalidArgument, "{} is built in; `plugin use SLOT none` turns an arm or a tool off", builtin.name);
    };
    let (library, name) = (plugins.library(), Plugin::name_of(&file));
    config::edit(&library.config_folder, |config| {
        for (engine, choices) in library.settings()?.arms {
            for place in choices.iter().filter_map(|(place, chosen)| (*chosen == name).then_some(place)) {
                settings::choose(config, engine, place, DEFAULT)?;
            }
        }
        settings::grant(config, &name, &Grant::default())
    })?;
    std::fs::remove_file(&file).map_err(failed("remove", &file))?;
    Ok((format!("removed {}", file.display()), json!({"removed": file})))
}

async fn choose(plugins: &Plugins, place: &str, name: &str, engine: Option<EngineKind>) -> Result<Report> {
    let (slot, place) = match Slot::from_str(place, false) {
        Ok(slot) if slot != Slot::Tools => (slot, slot.to_string()),
        _ => (Slot::Tools, tool_named(plugins, place).await?),
    };
    let mut engines = engine.map_or_else(|| EngineKind::value_variants().to_vec(), |engine| vec![engine]);
    let plugin = if [DEFAULT, EMPTY].contains(&name) { None } else { Some(plugins.named(name)?) };
    if let Some(plugin) = &plugin {
        engines.retain(|each| engine.is_some() || plugin.manifest.engines.contains(each));
        engines.iter().try_for_each(|&engine| plugins.check_fit(plugin, slot, engine))?;
        let offered = plugins.verify(plugin).await?;
        if slot == Slot::Tools && offered.iter().all(|tool| tool.name != place) {
            fail!(InvalidArgument, "plugin {} has no tool {place}", plugin.name);
        }
    }
    let (library, name) = (plugins.library(), plugin.as_ref().map_or(name, |plugin| &plugin.name));
    config::edit(&library.config_folder, |config| {
        engines.iter().try_for_each(|&engine| settings::choose(config, engine, &place, name))
    })?;

    let mut lines: Vec<_> = engines.iter().map(|engine| format!("{place} on {engine}: {name}")).collect();
    if let Some(folder) = plugin.as_ref().and_then(|plugin| plugin.origin.path()?.parent())
        && folder != library.installed
    {
        lines.push(format!("this holds for every session, so each now needs --plugin-dir {}", folder.display()));
    }
    Ok((lines.join("\n"), json!({"slot": place, "plugin": name, "engines": engines})))
}

async fn tool_named(plugins: &Plugins, given: &str) -> Result<String> {
    let name = tools::short_name(given).replace('-', "_");
    // A choice can outlive its tool, and must still be possible to undo.
    let is_chosen = plugins.library().settings()?.arms.values().any(|choices| choices.contains_key(&name));
    if !is_chosen && tools::plugin::offer(plugins).await.tools.iter().all(|tool| tool.description.name != name) {
        let slots = Slot::ARMS.map(|slot| slot.to_string()).join(", ");
        fail!(InvalidArgument, "{given:?} is neither a slot ({slots}) nor a plugin's tool");
    }
    Ok(name)
}

fn inspect(plugins: &Plugins, given: &str) -> Result<Report> {
    let is_path = given.ends_with(".wasm") || given.contains(std::path::is_separator);
    let plugin = if is_path { plugins.library().open(given.as_ref())?.0 } else { plugins.named(given)? };
    let remembered = || Some(plugins.remembered_tools(&plugin)?.into_iter().map(|tool| tool.name).collect());
    let is_declared = !plugin.manifest.tools.is_empty() || !plugin.manifest.slots.contains(&Slot::Tools);
    let data = facts(plugins, &plugin, if is_declared { Some(plugin.manifest.tools.clone()) } else { remembered() });

    let line = |key: &str| {
        let value = match &data[key] {
            Value::Null => "not known until it is loaded".into(),
            Value::Array(items) => joined(items),
            other => cell(other),
        };
        format!("\n  {:<14}{value}", format!("{key}:"))
    };
    let lines = ["origin", "sha256", "exports", "engines", "tools", "capabilities", "methods"].map(line).concat();
    let refusal =
        plugins.library().settings()?.grant_for(&plugin).err().map(|refusal| format!("\n{}", refusal.message));
    Ok((format!("{}{lines}{}", plugin.name, refusal.unwrap_or_default()), data))
}

fn facts(plugins: &Plugins, plugin: &Plugin, tools: Option<Vec<String>>) -> Value {
    json!({
        "name": plugin.name,
        "origin": plugin.origin.to_string(),
        "sha256": plugin.hash,
        "exports": plugin.manifest.slots,
        "engines": plugin.manifest.engines,
        "tools": tools,
        "capabilities": plugin.manifest.capabilities,
        "methods": plugin.manifest.methods,
        "granted": plugins.library().settings().is_ok_and(|settings| settings.grant_for(plugin).is_ok()),
    })
}

fn joined<'a>(items: impl IntoIterator<Item = &'a Value>) -> String {
    let cells: Vec<_> = items.into_iter().map(cell).collect();
    if cells.is_empty() { "-".into() } else { cells.join(", ") }
}
