//! The curl options that a model may use. curl itself sees only copies of files, in a folder of ours.

use std::fs;
use std::path::{Path, PathBuf};

use url::Url;

use crate::disk::failed;
use crate::error::{Kind, Result, fail};
use crate::session::Files;
use crate::tools::values::parse_url;

/// Before all others. `-q` keeps `.curlrc` out, and only counts in first place.
pub(super) const FIXED: &[&str] = &[
    "-q",
    "--no-progress-meter",
    "--globoff",
    "--proto",
    "=http,https",
    "--proto-redir",
    "=http,https",
    "--max-time",
    "300",
];

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Text,
    /// Text, or `@FILE`.
    Data,
    /// Text, or `[NAME]@FILE`.
    Encoded,
    Form,
    Cookie,
    Format,
    Input,
    Output,
    Address,
}

const OPTIONS: &[(&str, Option<char>, Takes)] = &[
    ("compressed", None, Takes::Nothing),
    ("connect-timeout", None, Takes::Text),
    ("cookie", Some('b'), Takes::Cookie),
    ("data", Some('d'), Takes::Data),
    ("data-binary", None, Takes::Data),
    ("data-raw", None, Takes::Text),
    ("data-urlencode", None, Takes::Encoded),
    ("dump-header", Some('D'), Takes::Output),
    ("fail", Some('f'), Takes::Nothing),
    ("fail-with-body", None, Takes::Nothing),
    ("form", Some('F'), Takes::Form),
    ("form-string", None, Takes::Text),
    ("get", Some('G'), Takes::Nothing),
    ("globoff", Some('g'), Takes::Nothing),
    ("head", Some('I'), Takes::Nothing),
    ("header", Some('H'), Takes::Data),
    ("http1.1", None, Takes::Nothing),
    ("http2", None, Takes::Nothing),
    ("include", Some('i'), Takes::Nothing),
    ("insecure", Some('k'), Takes::Nothing),
    ("json", None, Takes::Data),
    ("location", Some('L'), Takes::Nothing),
    ("max-filesize", None, Takes::Text),
    ("max-redirs", None, Takes::Text),
    ("max-time", Some('m'), Takes::Text),
    ("output", Some('o'), Takes::Output),
    ("range", Some('r'), Takes::Text),
    ("referer", Some('e'), Takes::Text),
    ("request", Some('X'), Takes::Text),
    ("retry", None, Takes::Text),
    ("show-error", Some('S'), Takes::Nothing),
    ("silent", Some('s'), Takes::Nothing),
    ("upload-file", Some('T'), Takes::Input),
    ("url", None, Takes::Address),
    ("user", Some('u'), Takes::Text),
    ("user-agent", Some('A'), Takes::Text),
    ("verbose", Some('v'), Takes::Nothing),
    ("write-out", Some('w'), Takes::Format),
];

pub(super) struct Checked<'a> {
    pub arguments: Vec<String>,
    pub urls: Vec<Url>,
    /// Where curl writes each file, and where the caller wants it.
    pub outputs: Vec<(PathBuf, String)>,
    files: &'a Files,
    /// curl's working folder.
    folder: &'a Path,
}

/// Calls `found` with each option's long name, what it takes, and its value.
fn each_option(given: &[String], mut found: impl FnMut(&str, Takes, Option<&str>) -> Result<()>) -> Result<()> {
    let mut words = given.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let refused = || {
            Kind::PolicyDenied
                .error(format!("curl option {word:.60} is not allowed here; docs/security.md lists those that are"))
        };
        if let Some(long) = word.strip_prefix("--") {
            let &(name, _, takes) = OPTIONS.iter().find(|option| option.0 == long).ok_or_else(refused)?;
            found(name, takes, if takes == Takes::Nothing { None } else { words.next() })?;
        } else if let Some(letters) = word.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                let &(name, _, takes) = OPTIONS.iter().find(|option| option.1 == Some(letter)).ok_or_else(refused)?;
                if takes != Takes::Nothing {
                    found(
                        name,
                        takes,
                        Some(&letters[at + 1..]).filter(|rest| !rest.is_empty()).or_else(|| words.next()),
                    )?;
                    break;
                }
                found(name, takes, None)?;
            }
        } else {
            found("url", Takes::Address, Some(word))?;
        }
    }
    Ok(())
}

/// Where these arguments send curl. Past an option that we do not know, any word with a scheme counts.
pub fn curl_urls(given: &[String]) -> Vec<Url> {
    let mut addresses = Vec::new();
    let reading = each_option(given, |_, takes, value| {
        addresses.extend(value.filter(|_| takes == Takes::Address).map(String::from));
        Ok(())
    });
    addresses.extend(given.iter().filter(|word| reading.is_err() && word.contains("://")).cloned());
    addresses.iter().filter_map(|address| parse_url(address).ok()).collect()
}

pub(super) fn check<'a>(given: &[String], files: &'a Files, folder: &'a Path) -> Result<Checked<'a>> {
    let mut checked = Checked { arguments: Vec::new(), urls: Vec::new(), outputs: Vec::new(), files, folder };
    each_option(given, |name, takes, value| checked.add(name, takes, value))?;
    if checked.urls.is_empty() {
        fail!(InvalidArgument, "args holds no URL");
    }
    Ok(checked)
}

impl Checked<'_> {
    fn add(&mut self, name: &str, takes: Takes, value: Option<&str>) -> Result<()> {
        if takes == Takes::Nothing {
            self.arguments.push(format!("--{name}"));
            return Ok(());
        }
        let value = value.ok_or_else(|| Kind::InvalidArgument.error(format!("curl's --{name} needs a value")))?;
        let (name, value) = match (takes, value.split_once('@')) {
            (Takes::Data, Some(("", path))) => (name, format!("@{}", self.copy_in(path)?)),
            (Takes::Encoded, Some((field, path))) if !value.contains('=') => {
                (name, format!("{field}@{}", self.copy_in(path)?))
            }
            (Takes::Input, _) => (name, self.copy_in(value)?),
            (Takes::Form, _) => self.form(value)?,
            (Takes::Output, _) => (name, self.draft(value)?),
            (Takes::Address, _) => (name, self.address(value)?),
            (Takes::Cookie, _) if !value.contains('=') => {
                fail!(PolicyDenied, "--cookie takes NAME=VALUE here, not a file")
            }
            (Takes::Format, _) if value.starts_with('@') || value.contains("%output{") => {
                fail!(PolicyDenied, "--write-out may not use files here")
            }
            _ => (name, value.into()),
        };
        self.arguments.extend([format!("--{name}"), value]);
        Ok(())
    }

    /// `NAME=@FILE` or `NAME=<FILE`, with a type or a file name. Anything else is sent as it is written.
    fn form(&self, value: &str) -> Result<(&'static str, String)> {
        let Some((field, content)) = value.split_once('=').filter(|(_, content)| content.starts_with(['@', '<']))
        else {
            return Ok(("form-string", value.into()));
        };
        let (sign, content) = content.split_at(1);
        let mut parts = content.split(';');
        let copy = self.copy_in(parts.next().unwrap_or_default())?.replace('\\', "\\\\").replace('"', "\\\"");
        let mut rewritten = format!("{field}={sign}\"{copy}\"");
        for part in parts {
            if !(part.starts_with("type=") || part.starts_with("filename=")) || part.contains([',', '"']) {
                fail!(PolicyDenied, "after a file, --form takes only a plain ;type= and ;filename= here");
            }
            rewritten.extend([";", part]);
        }
        Ok(("form", rewritten))
    }

    /// The copy keeps the file's name, which curl may send.
    fn copy_in(&self, path: &str) -> Result<String> {
        let bytes = self.files.read(path)?;
        let place = self.arguments.len().to_string();
        let copy = Path::new(&place).join(Path::new(path).file_name().unwrap_or("file".as_ref()));
        let written = fs::create_dir(self.folder.join(&place)).and_then(|()| fs::write(self.folder.join(&copy), bytes));
        written.map_err(failed("write in", self.folder))?;
        Ok(copy.to_string_lossy().into())
    }

    fn draft(&mut self, path: &str) -> Result<String> {
        if path == "-" {
            return Ok(path.into());
        }
        let name = format!("output-{}", self.arguments.len());
        if path != "/dev/null" {
            self.files.check_writable(path)?;
            self.outputs.push((self.folder.join(&name), path.into()));
        }
        Ok(name)
    }

    fn address(&mut self, text: &str) -> Result<String> {
        let url = parse_url(text)?;
        if !matches!(url.scheme(), "http" | "https") {
            fail!(PolicyDenied, "curl takes only http and https URLs here");
        }
        self.files.check_url(&url)?;
        self.urls.push(url.clone());
        Ok(url.into())
    }
}
