//! Throwaway home, config, data and working folders for the real binary.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Engine, Mcp, Outcome, Text, repository, target_folder};

const CHROMIUMS: &[&str] = &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

/// Each wrapper keeps its browser on loopback.
const CHROMIUM_WRAPPER: &str = r#"#!/bin/sh
exec "$TEST_CHROMIUM" --disable-gpu --disable-quic \
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost' "$@"
"#;
const FIREFOX_WRAPPER: &str = r#"#!/bin/sh
for word; do
  case $last in -profile|--profile) echo 'user_pref("network.dns.disabled", true);' >> "$word/user.js";; esac
  last=$word
done
exec "$TEST_FIREFOX" "$@"
"#;

/// The binary under test: `BC_BIN`, else a debug build, brought up to date.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(given) = std::env::var_os("BC_BIN") {
            return repository().join(given);
        }
        let mut cargo = Command::new(env!("CARGO"));
        // Build scripts watch these, so passing them on would rebuild the dependencies.
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
        assert!(
            cargo.args(["build", "--quiet"]).current_dir(repository()).status().unwrap().success(),
            "the build failed"
        );
        target_folder().join("debug/browser-control")
    });
    &BINARY
}

/// Dropping it stops the daemon and the browsers that were started in it.
pub struct World {
    pub engine: Engine,
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    /// The working folder of every command.
    pub work: PathBuf,
    /// The whole environment of every command. `BROWSER_CONTROL` names the engine, and there is no display.
    pub env: BTreeMap<String, String>,
    root: TempDir,
}

impl World {
    pub fn new(engine: Engine) -> Self {
        let root = tempfile::Builder::new().prefix("bc-test-").tempdir().unwrap();
        let [home, config, data, work, temp] = ["home", "config", "data", "work", "tmp"].map(|name| {
            let folder = root.path().canonicalize().unwrap().join(name);
            fs::create_dir(&folder).unwrap();
            folder
        });
        // Compiling the plugins is most of a first start, so all tests share the result.
        let cache = shared_folder().join("plugin-cache");
        fs::create_dir_all(&cache).unwrap();
        fs::set_permissions(&cache, fs::Permissions::from_mode(0o700)).unwrap();
        symlink(cache, data.join("plugin-cache")).unwrap();

        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let env = [
            ("PATH", format!("{}:{}", text(&WRAPPERS), std::env::var("PATH").unwrap())),
            ("HOME", text(&home)),
            ("TMPDIR", text(&temp)),
            ("LANG", "en_US.UTF-8".into()),
            ("BROWSER_CONTROL", engine.name().into()),
            ("BROWSER_CONTROL_CONFIG_DIR", text(&config)),
            ("BROWSER_CONTROL_DATA_DIR", text(&data)),
            ("TEST_CHROMIUM", text(&installed(CHROMIUMS))),
            ("TEST_FIREFOX", text(&installed(&["firefox-esr", "firefox"]))),
        ];
        let log = std::env::var("BROWSER_CONTROL_LOG").map(|filter| ("BROWSER_CONTROL_LOG", filter));
        let env = env.into_iter().chain(log).map(|(name, value)| (name.to_owned(), value)).collect();
        Self { engine, home, config, data, work, env, root }
    }

    /// The wrapper that starts the world's browser, confined to loopback.
    pub fn browser_executable(&self) -> PathBuf {
        WRAPPERS.join(self.engine.name())
    }

    /// Gives the world an empty plugin cache in place of the one that all share.
    pub fn own_plugin_cache(&self) -> PathBuf {
        let cache = self.data.join("plugin-cache");
        fs::remove_file(&cache).unwrap();
        cache
    }

    /// Any program, in this world's folder and environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env).current_dir(&self.work);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Outcome {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Text {
        self.run(arguments).ok()
    }

    /// The same under `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.ok(&[&["--json"], arguments].concat()).json()
    }

    /// An initialized client of `mcp` with these flags.
    pub fn mcp(&self, flags: &[&str]) -> Mcp {
        Mcp::start(self.command(&[&["mcp"], flags].concat()), &[])
    }

    /// Writes a file under the working folder, and gives its absolute path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.to_str().unwrap().into()
    }

    pub fn daemon_pid(&self) -> Option<u64> {
        self.json(&["status"])["daemon_pid"].as_u64()
    }

    /// The process ids of the running browsers.
    pub fn browser_pids(&self) -> Vec<u64> {
        self.json(&["list-running"])
            .as_array()
            .unwrap()
            .iter()
            .map(|browser| browser["pid"].as_u64().unwrap())
            .collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("daemon.log:\n{}", fs::read_to_string(self.data.join("daemon.log")).unwrap_or_default());
        }
        // Their profiles are about to be deleted, so they need not take the time to close.
        let running: Value = serde_json::from_slice(&self.run(&["list-running", "--json"]).output).unwrap_or_default();
        for pid in running.as_array().into_iter().flatten().filter_map(|browser| browser["pid"].as_i64()) {
            let _ = Command::new("kill").args(["-KILL", "--", &(-pid).to_string()]).stderr(Stdio::null()).status();
        }
        self.run(&["stop", "--all"]);
        let _ = fs::remove_dir_all(self.root.path());
    }
}

impl From<Output> for Outcome {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let stderr = String::from_utf8_lossy(&stderr);
        let is_log = |line: &str| line.contains(" browser_control_host::");
        let error = Text(stderr.lines().filter(|line| !is_log(line)).collect::<Vec<_>>().join("\n"));
        Self { status: status.code().unwrap_or(-1), output: stdout, error, content: Vec::new() }
    }
}

/// Sends a signal, such as `KILL` or `STOP`, to a process that the test started.
pub fn signal(pid: u64, name: &str) {
    assert!(Command::new("kill").args([&format!("-{name}"), &pid.to_string()]).status().unwrap().success());
}

pub fn is_alive(pid: u64) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

fn shared_folder() -> PathBuf {
    target_folder().join("e2e")
}

/// A folder of wrappers. A process of its own writes them: a file that this one had open could not be run meanwhile.
static WRAPPERS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = shared_folder().join("bin");
    fs::create_dir_all(&folder).unwrap();
    for (name, script) in [("chromium", CHROMIUM_WRAPPER), ("firefox", FIREFOX_WRAPPER)] {
        let write = r#"printf %s "$2" > "$1.$$" && chmod +x "$1.$$" && mv "$1.$$" "$1""#;
        assert!(
            Command::new("sh").args(["-c", write, "sh"]).arg(folder.join(name)).arg(script).status().unwrap().success()
        );
    }
    folder
});

/// The first of these programs that is on the PATH, or that `./dev` installed.
pub fn installed(names: &[&str]) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let mut candidates = names.iter().flat_map(|name| {
        std::env::split_paths(&path).chain([target_folder().join("tools/bin")]).map(move |folder| folder.join(name))
    });
    candidates.find(|file| file.is_file()).unwrap_or_else(|| panic!("{} is not on the PATH; run ./dev setup", names[0]))
}
