//! Compiles a component in a process of its own. The compiler takes more memory than all the rest of the daemon,
//! and an allocator never gives all of that back.

use std::io::{Read, Write, stdin, stdout};
use std::process::{Command, Stdio};

use wasmtime::{Config, Engine};

/// The command line of that process.
pub const ARGUMENTS: [&str; 2] = ["daemon", "--compile"];

pub(super) fn engine() -> wasmtime::Result<Engine> {
    // No error shows a guest's backtrace, so its tables are left out.
    Engine::new(Config::new().epoch_interruption(true).generate_address_map(false))
}

/// Native code for `Component::deserialize`.
pub(super) fn compile(component: &[u8]) -> wasmtime::Result<Vec<u8>> {
    // A unit test's executable is not this program.
    if cfg!(test) {
        return engine()?.precompile_component(component);
    }
    // Where there is such a link, it outlasts an upgrade that replaces the file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.args(ARGUMENTS);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let sent = child.stdin.take().expect("it is piped").write_all(component);
    let output = child.wait_with_output()?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(sent.map(|()| output.stdout)?),
        "" => wasmtime::bail!("the compiler ended with {}", output.status),
        cause => wasmtime::bail!("{cause}"),
    }
}

/// The other side of [`compile`]: from standard input to standard output.
pub fn serve() -> wasmtime::Result<()> {
    let mut component = Vec::new();
    stdin().read_to_end(&mut component)?;
    stdout().write_all(&engine()?.precompile_component(&component)?)?;
    Ok(stdout().flush()?)
}
