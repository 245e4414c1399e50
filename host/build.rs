//! Builds the built-in plugins to WebAssembly and embeds them.
//!
//! A built-in is any `cdylib` of the workspace under `plugins/`, the examples aside, and has its package's name.
//! A packaged crate has no workspace, so it carries them in `prebuilt/`, which `./dev package` copies from the
//! `embedded` folder that this script leaves in `target/plugins`.

#[path = "src/plugin/outline.rs"]
mod outline;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};

use self::outline::Outline;

const TARGET: &str = "wasm32-wasip2";
const PROFILE: &str = "plugin";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct BuiltIn {
    name: String,
    component: Vec<u8>,
    /// The plugin's `tools.json`, or nothing.
    tools: String,
}

fn main() -> ExitCode {
    // Otherwise every command maps and reads a megabyte of relocations.
    if loader_takes_packed_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // Otherwise a command maps its few hundred functions from all over the file.
    if linker_takes_script() {
        let script = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("hot-code.ld");
        println!("cargo::rerun-if-changed={}", script.display());
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    if let Err(error) = embed() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// glibc does since 2.36. Only this machine's can be asked.
fn loader_takes_packed_relocations() -> bool {
    let version = || {
        let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
        str::from_utf8(&answer).ok()?.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse::<u32>().ok()
    };
    let is_native =
        env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu") && env::var("HOST") == Ok(target));
    is_native && version() >= Some(36)
}

/// The default linkers on Linux do, and mold and gold do not.
fn linker_takes_script() -> bool {
    let is = |name, wanted| env::var(name).is_ok_and(|value| value == wanted);
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_default = env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link");
    is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") && is_default
}

fn embed() -> Result<()> {
    let (host, out) = (PathBuf::from(env::var("CARGO_MANIFEST_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    let built_ins = if host.join("Cargo.toml.orig").exists() {
        load(&host.join("prebuilt"))?
    } else {
        // Beside the profile folders, so that build, check, clippy and release share it.
        let profile = out.ancestors().find(|folder| folder.ends_with("build")).and_then(Path::parent);
        let target = profile.and_then(Path::parent).unwrap_or(&out).join("plugins");
        let built_ins = build(host.parent().ok_or("the host is not in a workspace")?, &target)?;
        let _ = fs::remove_dir_all(target.join("embedded"));
        save(&built_ins, &target.join("embedded"))?;
        built_ins
    };
    save(&built_ins, &out)?;
    let entries = built_ins.iter().map(BuiltIn::source).collect::<Result<String>>()?;
    Ok(fs::write(out.join("built_ins.rs"), format!("&[\n{entries}]"))?)
}

impl BuiltIn {
    /// As an entry of the table in `src/plugin/library.rs`.
    fn source(&self) -> Result<String> {
        let Self { name, component, tools } = self;
        let hash: String = Sha256::digest(component).iter().map(|byte| format!("{byte:02x}")).collect();
        let Outline { imports, exports, declarations } = Outline::read(component).map_err(|error| error.to_string())?;
        Ok(format!(
            "BuiltIn {{ name: {name:?}, hash: {hash:?}, bytes: include_bytes!(\"{name}.wasm\"), tools: {tools:?}, \
             outline: || Outline {{ imports: vec!{imports:?}, exports: vec!{exports:?}, \
             declarations: {declarations:?}.into() }} }},\n"
        ))
    }
}

fn build(workspace: &Path, target: &Path) -> Result<Vec<BuiltIn>> {
    let (plugins, examples) = (workspace.join("plugins"), workspace.join("plugins/examples"));
    let sources = fs::read_dir(&plugins)?.flatten().map(|entry| entry.path()).filter(|path| *path != examples);
    for path in sources.chain(["wit", "Cargo.toml", "Cargo.lock"].map(|name| workspace.join(name))) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    require_target()?;

    let metadata = output(cargo(workspace, target).args(["metadata", "--no-deps", "--format-version", "1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().into_iter().flatten().filter_map(|package| {
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        let is_cdylib =
            |target: &&Value| target["kind"].as_array().is_some_and(|kinds| kinds.contains(&"cdylib".into()));
        let library = package["targets"].as_array()?.iter().find(is_cdylib)?["name"].as_str()?;
        (folder.starts_with(&plugins) && !folder.starts_with(&examples)).then_some((
            package["name"].as_str()?,
            library,
            folder,
        ))
    });
    let mut packages: Vec<_> = packages.collect();
    packages.sort();

    let mut command = cargo(workspace, target);
    command.args(["build", "--target", TARGET, "--profile", PROFILE]);
    output(command.args(packages.iter().flat_map(|&(name, ..)| ["--package", name])))?;
    let collect = |(name, library, folder): (&str, &str, &Path)| {
        let component = fs::read(target.join(TARGET).join(PROFILE).join(format!("{library}.wasm")))?;
        let tools = fs::read_to_string(folder.join("tools.json")).unwrap_or_default();
        Ok(BuiltIn { name: name.into(), component, tools })
    };
    packages.into_iter().map(collect).collect()
}

/// A cargo that inherits nothing meant for the host: sharing its folders deadlocks, and its flags break guests.
fn cargo(workspace: &Path, target: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", target)
        .env("CARGO_BUILD_BUILD_DIR", target)
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS");
    command
}

fn require_target() -> Result<()> {
    let libraries = output(Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]))?;
    if !Path::new(libraries.trim()).exists() {
        return Err(format!("the built-in plugins need the {TARGET} target; run `rustup target add {TARGET}`").into());
    }
    Ok(())
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("the built-in plugins did not build".into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn save(built_ins: &[BuiltIn], folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for BuiltIn { name, component, tools } in built_ins {
        fs::write(folder.join(format!("{name}.wasm")), component)?;
        fs::write(folder.join(format!("{name}.json")), tools)?;
    }
    Ok(())
}

fn load(folder: &Path) -> Result<Vec<BuiltIn>> {
    let entries = fs::read_dir(folder).map_err(|_| "this crate has no plugins in it; make it with `./dev package`")?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    files.sort();
    let read = |file: &PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(BuiltIn { name, component: fs::read(file)?, tools: fs::read_to_string(file.with_extension("json"))? })
    };
    files.iter().map(read).collect()
}
