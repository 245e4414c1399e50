//! Reaches the daemon, starting one if need be.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use interprocess::local_socket::tokio::Stream;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::time::timeout;

use super::socket::Socket;
use super::wire::{self, Build, EXECUTABLE, Frame, Listing, Operation, Outcome, Request, ToolCall};
use crate::disk;
use crate::error::{Error, Kind, Result, fail};
use crate::session::Settings;

/// For a daemon to take a request. Only a stopped process needs as long.
const ACCEPT_PATIENCE: Duration = Duration::from_secs(20);
/// A daemon may be leaving just as we connect, and so may the next.
const ATTEMPTS: usize = 8;
const MAX_LOG_BYTES: u64 = 4 << 20;

type Connection = BufReader<Stream>;

#[derive(Clone)]
pub struct Client {
    data_folder: PathBuf,
    build: Build,
}

/// What the daemon tells a client that attends.
pub enum Event {
    Attending,
    ToolsChanged,
}

impl Client {
    pub fn new(data_folder: &Path) -> Self {
        Self { data_folder: data_folder.into(), build: Build::current() }
    }

    pub async fn daemon_is_running(&self) -> Result<bool> {
        Ok(self.data_folder.join("run").exists() && Socket::of(&self.data_folder)?.connect().await.is_ok())
    }

    /// Dropping the future cancels the call.
    pub async fn call(
        &self,
        settings: &Settings,
        call: ToolCall,
        mut on_progress: impl FnMut(String),
    ) -> Result<Outcome> {
        let mut connection = self.send(settings, Operation::Call(call)).await?;
        loop {
            match wire::read(&mut connection).await {
                Ok(Frame::Progress(report)) => on_progress(report),
                Ok(Frame::Replied(outcome)) => return Ok(outcome),
                Ok(Frame::Failed(error)) => return Err(error),
                _ => fail!(
                    Unconfirmed,
                    "the daemon ended during the call, which may or may not have taken effect; look at the page before repeating it"
                ),
            }
        }
    }

    pub async fn list_tools(&self, settings: &Settings) -> Result<Vec<Listing>> {
        match wire::read(&mut self.send(settings, Operation::ListTools).await?).await {
            Ok(Frame::Tools(tools)) => Ok(tools),
            Ok(Frame::Failed(error)) => Err(error),
            _ => Err(self.failure("ended while listing the tools")),
        }
    }

    /// Keeps the session alive, through crashes and upgrades, until the daemon is told to quit. Dropping the future
    /// ends the session.
    pub async fn attend(&self, settings: &Settings, mut on_event: impl FnMut(Event)) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let mut connection = self.send(settings, Operation::Attend).await?;
            on_event(Event::Attending);
            while let Ok(frame) = wire::read(&mut connection).await {
                match frame {
                    Frame::ToolsChanged => on_event(Event::ToolsChanged),
                    Frame::Failed(error) => return Err(error),
                    _ => return Ok(()),
                }
            }
        }
        Err(self.failure("keeps ending"))
    }

    /// Returns when the daemon has exited.
    pub async fn quit(&self, settings: &Settings) -> Result<()> {
        let _ = wire::read::<Frame>(&mut self.send(settings, Operation::Quit).await?).await;
        Ok(())
    }

    /// A connection on which the daemon has accepted the request.
    async fn send(&self, settings: &Settings, operation: Operation) -> Result<Connection> {
        let socket = Socket::of(&self.data_folder)?;
        let lines = [wire::line(&self.build), wire::line(&Request { settings, operation })];
        let message = lines
            .into_iter()
            .collect::<io::Result<Vec<_>>>()
            .map_err(|cause| Kind::InvalidArgument.error(cause))?
            .concat();
        for _ in 0..ATTEMPTS {
            let Ok(mut stream) = socket.connect().await else {
                self.start_daemon().await?;
                continue;
            };
            let offer = async {
                stream.write_all(&message).await?;
                let mut connection = BufReader::with_capacity(64 << 10, stream);
                wire::read::<Frame>(&mut connection).await.map(|_accepted| connection)
            };
            match timeout(ACCEPT_PATIENCE, offer).await {
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(_)) => {}
                Err(_) => {
                    return Err(
                        self.failure("does not answer; run/daemon.json has its process id, and it is safe to kill")
                    );
                }
            }
        }
        Err(self.failure("takes no requests"))
    }

    /// Returns when a daemon listens, ours or a rival's.
    async fn start_daemon(&self) -> Result<()> {
        let log = disk::open_private(&self.log())?;
        if log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            let _ = log.set_len(0);
        }
        let mut command = tokio::process::Command::new(&*EXECUTABLE);
        command.arg("daemon").env("BROWSER_CONTROL_DATA_DIR", &self.data_folder).current_dir(&self.data_folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
        #[cfg(windows)]
        {
            const DETACHED_PROCESS_IN_NEW_GROUP: u32 = 0x0000_0208;
            command.creation_flags(DETACHED_PROCESS_IN_NEW_GROUP);
        }
        let mut child = command.spawn().map_err(|cause| self.failure(&format!("cannot be started: {cause}")))?;
        let mut output = BufReader::new(child.stdout.take().expect("it is piped"));
        // Reaps it, should it end before this process does.
        tokio::spawn(async move { child.wait().await });
        wire::read(&mut output).await.map_err(|_| self.failure("ended while starting"))?
    }

    fn log(&self) -> PathBuf {
        self.data_folder.join("daemon.log")
    }

    fn failure(&self, what: &str) -> Error {
        Kind::DaemonFailed.error(format!("the daemon {what}; see {}", self.log().display()))
    }
}
