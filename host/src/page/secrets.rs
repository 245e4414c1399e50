//! Values that no reply may show.

use std::collections::VecDeque;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::{Captures, Regex};

const MASK: &str = "[hidden]";
const MAX_REMEMBERED: usize = 64;
/// A shorter password would hide ordinary text wherever it happens to occur.
const MIN_PASSWORD_CHARS: usize = 3;

/// One browser's secrets, each in every spelling that it may come back in.
#[derive(Default)]
pub struct Secrets {
    /// Given as secret: hidden everywhere.
    given: Mutex<VecDeque<Vec<String>>>,
    /// Seen in password fields: hidden in data that the page sends or logs. A page's own text may well hold the
    /// same word, and blanking it there would give the password away.
    passwords: Mutex<VecDeque<Vec<String>>>,
}

impl Secrets {
    pub fn add(&self, secret: &str) {
        if !secret.is_empty() {
            remember(&self.given, secret);
        }
    }

    pub fn add_password(&self, password: &str) {
        if password.chars().count() >= MIN_PASSWORD_CHARS {
            remember(&self.passwords, password);
        }
    }

    pub(super) fn any_given(&self) -> bool {
        !self.given.lock().is_empty()
    }

    /// For what a page shows.
    pub fn mask(&self, text: &str) -> String {
        hide(text, self.given.lock().iter())
    }

    /// For what a page sends, receives or logs.
    pub fn mask_data(&self, text: &str) -> String {
        hide(text, self.given.lock().iter().chain(self.passwords.lock().iter()))
    }

    /// For a body, of which only parts may be text, as in a form with a file.
    pub fn mask_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            match chunk.valid() {
                text if text.len() < MIN_PASSWORD_CHARS => masked.extend(text.bytes()),
                text => masked.extend(self.mask_data(text).bytes()),
            }
            masked.extend(chunk.invalid());
        }
        masked
    }

    /// For text that may quote a URL, into whose query a form can have put a password.
    pub fn mask_with_urls(&self, text: &str) -> String {
        static URL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)https?://[!#-&(-;=?-~]+").expect("valid pattern"));
        self.mask(&URL.replace_all(text, |url: &Captures<'_>| self.mask_url(&url[0])))
    }

    pub fn mask_url(&self, url: &str) -> String {
        let path = super::text::without_query(url);
        self.mask(path) + &self.mask_data(&url[path.len()..])
    }
}

fn remember(list: &Mutex<VecDeque<Vec<String>>>, secret: &str) {
    let mut list = list.lock();
    list.retain(|known| known[0] != secret);
    if list.len() == MAX_REMEMBERED {
        list.pop_front();
    }
    list.push_back(spellings(secret));
}

fn spellings(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    // As encodeURIComponent writes it.
    let unreserved = [("+", "%20"), ("%21", "!"), ("%27", "'"), ("%28", "("), ("%29", ")"), ("%7E", "~")];
    let component = unreserved.iter().fold(form.clone(), |text, (from, to)| text.replace(from, to));
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut all =
        vec![secret.into(), json[1..json.len() - 1].into(), form, component, html.replace('"', "&quot;"), html];
    all.dedup();
    all
}

fn hide<'a>(text: &str, secrets: impl Iterator<Item = &'a Vec<String>>) -> String {
    let mut found: Vec<_> = secrets.flatten().filter(|spelling| text.contains(*spelling)).collect();
    // The longest first, or a secret that starts another would leave its end showing.
    found.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    found.into_iter().fold(text.into(), |text, spelling| text.replace(spelling, MASK))
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn a_password_is_hidden_in_every_encoding_of_a_body_and_not_in_the_path() {
        let secrets = Secrets::default();
        secrets.add_password("admin");
        secrets.add_password("a \"b\"&ç!");
        assert_eq!(secrets.mask_data("p=a+%22b%22%26%C3%A7%21&x=1"), "p=[hidden]&x=1");
        assert_eq!(secrets.mask_data("p=a%20%22b%22%26%C3%A7!"), "p=[hidden]");
        assert_eq!(secrets.mask_data(r#"{"p":"a \"b\"&ç!"}"#), r#"{"p":"[hidden]"}"#);
        assert_eq!(secrets.mask_url("http://h/admin/?p=admin"), "http://h/admin/?p=[hidden]");
    }
}
