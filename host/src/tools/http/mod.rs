//! Tools that use the browser's logins for plain HTTP.

pub mod cookies;
pub mod curl;
mod curl_options;
mod fetch;

pub use self::curl_options::curl_urls;
use super::definition::Tool;

/// The largest body that a model is given.
const MAX_REPLY_BYTES: usize = 8 << 20;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<fetch::Fetch>(),
        Tool::of::<curl::Curl>(),
        Tool::of::<curl::GetIdentity>(),
        Tool::of::<cookies::Cookies>(),
        Tool::of::<cookies::WaitForCookie>(),
    ]
}
