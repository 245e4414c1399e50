//! Tools that use the browser's logins for plain HTTP.

pub mod cookies;
pub mod curl;
mod curl_options;
mod fetch;

pub use self::curl_options::curl_urls;
use super::definition::Native;

/// The largest body that a model is given.
const MAX_REPLY_BYTES: usize = 8 << 20;

pub const TOOLS: &[Native] = &[
    Native::of::<fetch::Fetch>(),
    Native::of::<curl::Curl>(),
    Native::of::<curl::GetIdentity>(),
    Native::of::<cookies::Cookies>(),
    Native::of::<cookies::WaitForCookie>(),
];
