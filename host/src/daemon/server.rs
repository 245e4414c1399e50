//! The daemon's life: election, serving requests, and leaving.

use std::io::{self, Write};
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::election::{self, Victory};
use super::socket::Socket;
use super::wire::{self, Build, Frame, Listing, Operation, Outcome, Request, ToolCall};
use crate::error::{Kind, Result};
use crate::session::{Call, Front, Hub, Settings};
use crate::{contract, tools};

/// Spares a script that runs several commands a start for each.
const LINGER: Duration = Duration::from_secs(3);
/// How long calls may go on once the daemon is to leave.
const LAST_CALLS: Duration = Duration::from_secs(5);
/// No system has longer paths.
const MAX_PATH_BYTES: usize = 4096;

struct Daemon {
    hub: Arc<Hub>,
    build: Build,
    leaving: CancellationToken,
    /// Whether it leaves because it was told to, rather than for a newer build.
    dismissed: AtomicBool,
}

/// Runs as the daemon, unless another already does. The line on standard output tells the starter how that went.
pub async fn run(data_folder: &Path) -> Result<()> {
    let build = Build::current();

    let opened = open(data_folder).await;
    let _ = wire::line(&opened.as_ref().map(drop)).and_then(|line| io::stdout().write_all(&line));
    let Some((hub, listener, office)) = opened? else { return Ok(()) };
    let daemon = Arc::new(Daemon { hub, build, leaving: CancellationToken::new(), dismissed: AtomicBool::new(false) });
    // On a worker, so that the thread which hears of a client also serves it, and no other has to wake.
    let accepting = tokio::spawn(daemon.clone().accept(listener));
    let mut connections = accepting.await.map_err(|cause| Kind::DaemonFailed.error(cause))?;
    let _ = timeout(LAST_CALLS, async { while connections.join_next().await.is_some() {} }).await;
    connections.shutdown().await;
    daemon.hub.disconnect().await;
    // The successor must not start before this process has let go of everything.
    std::mem::forget(office);
    Ok(())
}

async fn open(data_folder: &Path) -> Result<Option<(Arc<Hub>, Listener, std::fs::File)>> {
    let socket = Socket::of(data_folder)?;
    let Some(Victory { turn: _turn, office }) = election::stand(data_folder, &socket).await? else { return Ok(None) };
    Ok(Some((Hub::open(data_folder)?, socket.listen()?, office)))
}

impl Daemon {
    /// Serves until it is time to leave, and gives the connections that are still open.
    async fn accept(self: Arc<Self>, listener: Listener) -> JoinSet<io::Result<()>> {
        let mut connections = JoinSet::new();
        let mut terminated = pin!(termination());
        loop {
            let next_expiry = self.hub.expire();
            let idle = connections.is_empty() && !self.hub.has_browsers();
            tokio::select! {
                accepted = listener.accept() => match accepted {
                    Ok(stream) => drop(connections.spawn(self.clone().serve(stream))),
                    Err(error) => {
                        tracing::warn!("cannot accept a client: {error}");
                        // Probably out of file descriptors, until a connection ends.
                        connections.join_next().await;
                    }
                },
                Some(_) = connections.join_next() => {}
                () = self.hub.changed.notified() => {}
                () = sleep(next_expiry.unwrap_or_default()), if next_expiry.is_some() => {}
                () = sleep(LINGER), if idle => break,
                () = self.leaving.cancelled() => break,
                () = &mut terminated => break self.dismissed.store(true, Relaxed),
            }
        }
        self.leaving.cancel();
        connections
    }

    async fn serve(self: Arc<Self>, stream: Stream) -> io::Result<()> {
        let (mut reader, mut writer) = (BufReader::new(&stream), &stream);
        if wire::read::<Build>(&mut reader).await? > self.build {
            self.leaving.cancel();
        }
        let request = wire::read::<Request>(&mut reader).await;
        if self.leaving.is_cancelled() {
            return Ok(());
        }
        wire::write(&mut writer, &Frame::Accepted).await?;
        let frame = match request {
            Ok(Request { settings, operation }) => match operation {
                Operation::Call(request) => self.call(settings, request, &mut reader, &mut writer).await?,
                Operation::ListTools => Frame::Tools(self.listing(&settings).await),
                Operation::Attend => return self.attend(&settings, &mut reader, &mut writer).await,
                Operation::Quit => {
                    self.dismissed.store(true, Relaxed);
                    self.leaving.cancel();
                    // It closes with the process, which is how the client knows.
                    std::mem::forget(stream);
                    return Ok(());
                }
            },
            Err(cause) => Frame::Failed(
                Kind::DaemonFailed
                    .error(format!("cannot read the request ({cause}); after an upgrade, restart this client")),
            ),
        };
        wire::write(&mut writer, &frame).await
    }

    async fn call(
        &self,
        mut settings: Settings,
        request: ToolCall,
        reader: &mut BufReader<&Stream>,
        writer: &mut &Stream,
    ) -> io::Result<Frame> {
        let ToolCall { name, arguments, secret, wants_data } = request;
        // A damaged configuration must not keep the user from ending browsers.
        if let Err(error) = self.hub.settle_policy(&mut settings)
            && !matches!(name.as_str(), "shell_status" | "shell_stop")
        {
            return Ok(Frame::Failed(error));
        }
        let mut typed = Vec::new();
        if settings.front == Front::Shell && !secret {
            arguments.values().for_each(|value| collect_words(value, &mut typed));
        }
        let (progress, mut reports) = mpsc::unbounded_channel();
        let call = Call::new(self.hub.clone(), settings, typed, secret, progress);
        let mut work = pin!(async {
            let outcome = contract::perform(&call, &name, arguments).await;
            call.finish().await;
            tracing::info!(tool = name, failure = outcome.as_ref().err().map(|error| error.kind.to_string()));
            outcome
        });
        loop {
            tokio::select! {
                outcome = &mut work => return Ok(match outcome {
                    Ok(reply) => Frame::Replied(Outcome::new(reply, wants_data)),
                    Err(error) => Frame::Failed(error),
                }),
                Some(report) = reports.recv() => wire::write(writer, &Frame::Progress(report)).await?,
                _ = reader.fill_buf() => return Err(io::ErrorKind::ConnectionAborted.into()),
            }
        }
    }

    async fn listing(&self, settings: &Settings) -> Vec<Listing> {
        let explain = Some(contract::explain_tool()).filter(|tool| tool.set <= settings.tools);
        tools::catalog(&self.hub.plugins(settings), settings.tools)
            .await
            .into_iter()
            .chain(explain)
            .map(Listing::from)
            .collect()
    }

    async fn attend(
        &self,
        settings: &Settings,
        reader: &mut BufReader<&Stream>,
        writer: &mut &Stream,
    ) -> io::Result<()> {
        let attendance = self.hub.attend(&settings.session);
        let announce_changes = async {
            let mut changes = self.hub.plugins(settings).changes();
            let mut known = self.listing(settings).await;
            loop {
                changes.next().await;
                let before = std::mem::replace(&mut known, self.listing(settings).await);
                if before != known && wire::write(writer, &Frame::ToolsChanged).await.is_err() {
                    return;
                }
            }
        };
        let client_left = tokio::select! {
            () = announce_changes => true,
            _ = reader.fill_buf() => true,
            () = self.leaving.cancelled() => false,
        };
        if client_left {
            attendance.end().await;
        } else if self.dismissed.load(Relaxed) {
            wire::write(writer, &Frame::Goodbye).await?;
        }
        Ok(())
    }
}

fn collect_words(value: &Value, words: &mut Vec<String>) {
    match value {
        Value::String(word) if word.len() <= MAX_PATH_BYTES => words.push(word.clone()),
        Value::Array(values) => values.iter().for_each(|value| collect_words(value, words)),
        Value::Object(fields) => fields.values().for_each(|value| collect_words(value, words)),
        _ => {}
    }
}

async fn termination() {
    #[cfg(unix)]
    if let Ok(mut signal) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        signal.recv().await;
        return;
    }
    std::future::pending().await
}
