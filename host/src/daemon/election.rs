//! Makes one of any number of starting processes the daemon of a data folder.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::socket::Socket;
use crate::disk::{self, failed};
use crate::error::Result;
use crate::process::Process;

/// For a daemon that is on its way out to finish its calls and let go of the browsers.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(10);

pub struct Victory {
    /// Keeps the other candidates waiting. Drop it once the socket listens.
    pub turn: File,
    /// Held for the daemon's life. The system releases it however the process ends.
    pub office: File,
}

/// `None` if another daemon answers.
pub async fn stand(data_folder: &Path, socket: &Socket) -> Result<Option<Victory>> {
    let folder = data_folder.join("run");
    let turn = disk::lock(&folder.join("election.lock"))?;
    if socket.connect().await.is_ok() {
        return Ok(None);
    }
    let (office_path, holder_path) = (folder.join("daemon.lock"), folder.join("daemon.json"));
    let office = disk::open_private(&office_path)?;
    if office.try_lock().is_err() {
        // Its holder is leaving, or has lost its socket and can no longer be reached.
        if let Ok(holder) = serde_json::from_str::<Process>(&disk::read_or_empty(&holder_path)?) {
            holder.end(HANDOVER_PATIENCE).await;
        }
        office.lock().map_err(failed("lock", &office_path))?;
    }
    let us = serde_json::to_vec(&Process::current()).expect("plain data");
    std::fs::write(&holder_path, us).map_err(failed("write", &holder_path))?;
    Ok(Some(Victory { turn, office }))
}
