//! Loads components, and runs each call in a store of its own with limits on time, memory and output.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use tokio::time::Instant;
use wasmtime::component::{Component, HasSelf, Instance, InstancePre, Linker};
use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline};

use super::bindings::{EverySlot, types::Failure};
use super::cache::Cache;
use super::compiler;
use super::component::Plugin;
use super::imports::{Access, Guest};
use crate::error::Result;

const MAX_MEMORY_BYTES: usize = 256 << 20;
/// The most that a guest can hand to the host at once, as a result or as an import's arguments.
const MAX_TRANSFER_BYTES: usize = 64 << 20;
/// How often a running guest lets other tasks, and its own timeout, have a turn.
const TICK: Duration = Duration::from_millis(5);

pub struct Runtime {
    pub cache: Cache,
    machine: OnceLock<Machine>,
}

struct Machine {
    linker: Linker<Guest>,
    clock: Clock,
}

/// A guest that is ready to be called.
pub struct Running {
    pub component: InstancePre<Guest>,
    pub instance: Instance,
    pub store: Store<Guest>,
}

/// A trap on the outside, and within it what the plugin returned.
pub type Outcome<T> = wasmtime::Result<Result<T, Failure>>;

impl Runtime {
    pub fn new(cache: Cache) -> Self {
        Self { cache, machine: OnceLock::new() }
    }

    fn machine(&self) -> &Machine {
        self.machine.get_or_init(|| Machine::new().expect("wasmtime accepts its fixed configuration"))
    }

    /// Blocks, for seconds if the component is large and not in the cache.
    pub fn compile(&self, hash: &str, bytes: &[u8]) -> wasmtime::Result<InstancePre<Guest>> {
        let linker = &self.machine().linker;
        let mut version = DefaultHasher::new();
        linker.engine().precompile_compatibility_hash().hash(&mut version);
        let key = format!("{hash}-{:016x}.cwasm", version.finish());
        // SAFETY: the code is what our compiler gave: the cache is private to this user and checks its sum.
        let load = |code: &[u8]| unsafe { Component::deserialize(linker.engine(), code) };
        let component = match self.cache.get(&key).and_then(|code| load(&code).ok()) {
            Some(component) => component,
            None => {
                let code = compiler::compile(bytes)?;
                self.cache.put(&key, &code);
                load(&code)?
            }
        };
        linker.instantiate_pre(&component)
    }

    /// Makes one call on a fresh instance. Compiling does not count against `time`.
    pub async fn run<T>(
        &self,
        plugin: &Plugin,
        access: Option<Access>,
        time: Duration,
        call: impl AsyncFnOnce(Running) -> Outcome<T>,
    ) -> Result<T> {
        let component = plugin.compiled().await?;
        let deadline = Instant::now() + time;
        let guest = Guest::new(access);
        let stderr = guest.stderr.clone();
        let mut store = Store::new(component.engine(), guest);
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        store.set_epoch_deadline(1);
        // Unlike wasmtime's own yield, tokio's lets the worker look at its sockets and timers.
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));

        let _ticking = self.machine().clock.run();
        let work = async {
            let instance = component.instantiate_async(&mut store).await?;
            call(Running { component, instance, store }).await
        };
        match tokio::time::timeout_at(deadline, work).await {
            Ok(Ok(returned)) => returned.map_err(|failure| failure.into_error(plugin)),
            Ok(Err(trap)) => Err(plugin.failure(explain(&trap, &String::from_utf8_lossy(&stderr.contents())))),
            Err(_) => {
                Err(plugin.failure(format_args!("did not finish in {:.1} s and was stopped", time.as_secs_f32())))
            }
        }
    }
}

/// Completes the sentence "plugin NAME …".
fn explain(error: &wasmtime::Error, stderr: &str) -> String {
    let cause = error.root_cause().to_string();
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "overflowed its stack".into(),
        Some(Trap::MemoryOutOfBounds) => "overflowed its stack, or used memory that it does not have".into(),
        // A Rust panic reaches us as a bare trap, and its message is on standard error.
        Some(_) if !stderr.trim().is_empty() => {
            let last_words = stderr.rfind("panicked at").map_or(stderr, |start| &stderr[start..]);
            let lines: Vec<_> = last_words.lines().filter(|line| !line.starts_with("note: ")).collect();
            format!("crashed: {}", lines.join(" ").trim())
        }
        None if error.is::<OutOfMemory>() => cause,
        None if cause.contains("fuel") => format!("gave more than {} MiB of output", MAX_TRANSFER_BYTES >> 20),
        _ => format!("crashed: {cause}"),
    }
}

impl Machine {
    fn new() -> wasmtime::Result<Self> {
        let engine = compiler::engine()?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        EverySlot::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        Ok(Self { linker, clock: Clock::start(engine)? })
    }
}

/// Advances the epoch while any guest runs, and sleeps otherwise. It is a thread because busy guests can hold
/// every worker that a task would run on.
struct Clock {
    guests: Arc<AtomicUsize>,
    thread: thread::Thread,
}

struct Ticking<'a>(&'a Clock);

impl Clock {
    fn start(engine: Engine) -> std::io::Result<Self> {
        let guests = Arc::new(AtomicUsize::new(0));
        let running = guests.clone();
        let thread = thread::Builder::new().name("plugin-clock".into()).spawn(move || {
            loop {
                while running.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { guests, thread: thread.thread().clone() })
    }

    fn run(&self) -> Ticking<'_> {
        self.guests.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        Ticking(self)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.guests.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Counts all of a guest's memories and tables together.
#[derive(Default)]
pub struct Memory {
    bytes: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("asked for more than its {} MiB of memory", MAX_MEMORY_BYTES >> 20)]
struct OutOfMemory;

impl Memory {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_MEMORY_BYTES { Err(OutOfMemory.into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    /// Each memory reserves gigabytes of address space, however little of it is used.
    fn memories(&self) -> usize {
        8
    }
}
