//! URLs that a browser hands to another program, such as `mailto:` and `tel:`. They bring no document.

/// The schemes that some browser shows by itself.
const OWN_SCHEMES: &str = "about blob brave chrome chrome-error chrome-extension chrome-untrusted data devtools edge file \
    filesystem http https jar javascript moz-extension resource view-source";

pub fn is_handed_off(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| OWN_SCHEMES.split(' ').all(|own| own != scheme))
}

/// Cancels such navigations. Chromium would ask whether to open the program, in a dialog that no command can answer
/// and that keeps all input from the tab.
pub fn preventing_script() -> String {
    format!("({})({OWN_SCHEMES:?}.split(' '))", include_str!("js/keep-page.js"))
}
