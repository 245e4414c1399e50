//! Names a process so that a recycled id is never taken for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

/// No portable event tells when a process that is not our child ends.
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// When it started, in the system's own unit. It is only compared.
    birth: u64,
}

impl Process {
    /// The live process that has this id now.
    pub fn find(pid: u32) -> Option<Self> {
        birth(pid).map(|birth| Self { pid, birth })
    }

    pub fn current() -> Self {
        Self::find(std::process::id()).expect("this process is running")
    }

    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Seconds since the epoch.
    pub fn start_time(self) -> Option<u64> {
        inspect(self.pid, sysinfo::Process::start_time)
    }

    /// Whether it ended within `patience`.
    pub async fn ends_within(self, patience: Duration) -> bool {
        let ended = async {
            while self.is_alive() {
                tokio::time::sleep(EXIT_CHECK_INTERVAL).await;
            }
        };
        tokio::time::timeout(patience, ended).await.is_ok()
    }

    /// Asks it to end, and kills it with its process group if it is still there after `patience`.
    pub async fn end(self, patience: Duration) {
        self.signal(Signal::Term);
        self.resume();
        if !self.ends_within(patience).await {
            self.kill();
            self.ends_within(patience).await;
        }
    }

    /// Lets a stopped process run again.
    pub fn resume(self) {
        self.signal(Signal::Continue);
    }

    pub fn kill(self) {
        #[cfg(unix)]
        if let Some(leader) = rustix::process::Pid::from_raw(self.pid as i32).filter(|_| self.is_alive()) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
        self.signal(Signal::Kill);
    }

    fn signal(self, signal: Signal) {
        if self.is_alive() {
            inspect(self.pid, |process| process.kill_with(signal));
        }
    }
}

fn inspect<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(read)
}

/// Clock ticks since boot. The start time that `sysinfo` derives from them moves whenever the clock is set.
#[cfg(target_os = "linux")]
fn birth(pid: u32) -> Option<u64> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    let ticks: u64 = fields.nth(18)?.parse().ok()?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(ticks ^ boot.get(..8).and_then(|id| u64::from_str_radix(id, 16).ok()).unwrap_or(0) << 31)
}

#[cfg(not(target_os = "linux"))]
fn birth(pid: u32) -> Option<u64> {
    inspect(pid, sysinfo::Process::start_time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recycled_id_is_not_signalled() {
        let earlier_owner = Process { birth: Process::current().birth - 1, ..Process::current() };
        assert!(!earlier_owner.is_alive());
        earlier_owner.kill();
        assert!(Process::current().is_alive());
    }
}
