//! Files into and out of a page.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Acting, ElementChoice, TabChoice, act};
use crate::error::Result;
use crate::page::{Download, DownloadState};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply};
use crate::tools::values::READ_TIMEOUT;

/// Give files to a file input, to whatever opens a file chooser, or to the chooser that is open.
#[derive(Deserialize, JsonSchema)]
pub struct FileUpload {
    #[serde(flatten)]
    element: ElementChoice,
    paths: Vec<String>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for FileUpload {
    const NAME: &str = "browser_file_upload";
    const EFFECT: Effect = Effect::Destructive;
    const POSITIONALS: &[&str] = &["element", "paths"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.optional()?;
        let paths = self.paths.iter().map(|path| call.files().readable(path)).collect::<Result<Vec<_>>>()?;
        let (page, expect) = self.acting.prepare(call, &[element.as_ref()]).await?;
        act(&page, expect, page.upload(element.as_ref(), &paths)).await
    }
}

/// List this session's downloads, with their state and path.
#[derive(Deserialize, JsonSchema)]
pub struct Downloads {
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Downloads {
    const NAME: &str = "browser_downloads";
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let downloads = page.downloads();
        let entry = |Download { name, url, state, .. }: &Download| {
            let url = page.secrets().mask_url(url);
            match state {
                DownloadState::Saved { path, bytes } => {
                    json!({"name": name, "url": url, "state": "complete", "path": path, "bytes": bytes})
                }
                DownloadState::Failed(reason) => json!({"name": name, "url": url, "state": "failed", "reason": reason}),
                DownloadState::InProgress | DownloadState::Staged(_) => {
                    json!({"name": name, "url": url, "state": "in progress"})
                }
            }
        };
        let lines: Vec<_> = downloads.iter().map(Download::line).collect();
        let text = if lines.is_empty() { "no downloads".into() } else { lines.join("\n") };
        Ok(Reply::text(text).with_data(downloads.iter().map(entry).collect()))
    }
}

/// Print the page as a PDF: to the file save_to, else as pdf_base64.
#[derive(Deserialize, JsonSchema)]
pub struct PdfSave {
    save_to: Option<String>,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for PdfSave {
    const NAME: &str = "browser_pdf_save";
    const EFFECT: Effect = Effect::Additive;
    const POSITIONALS: &[&str] = &["save_to"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let pdf = self.place.page(call, READ_TIMEOUT).await?.pdf().await?;
        let Some(path) = self.save_to else {
            return Ok(Reply::json(json!({"pdf_base64": BASE64_STANDARD.encode(pdf)})));
        };
        let path = call.files().write(&path, &pdf, false)?;
        Ok(Reply::text(format!("saved {} bytes to {}", pdf.len(), path.display()))
            .with_data(json!({"path": path, "bytes": pdf.len()})))
    }
}
