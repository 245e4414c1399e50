//! The `text-input` arm for Chromium, which can insert text as an input method does.

use browser_control_plugin::{NodeId, Result, Strategy, TextInput, export_text_input, input, manifest};

struct Cdp;

manifest! { engines: [chromium] }
export_text_input!(Cdp);

impl TextInput for Cdp {
    fn write(field: NodeId, text: String, how: Strategy) -> Result<()> {
        input_shared::write(field, &text, how, || input::insert_text(field, &text))
    }

    fn read(field: NodeId) -> Result<String> {
        input_shared::read(field)
    }
}
