//! The `text-input` arm for Firefox. BiDi cannot insert text, so an editing command in the page does.

use browser_control_plugin::{NodeId, Result, Strategy, TextInput, export_text_input, manifest, script};

struct Bidi;

manifest! { engines: [firefox] }
export_text_input!(Bidi);

impl TextInput for Bidi {
    fn write(field: NodeId, text: String, how: Strategy) -> Result<()> {
        input_shared::write(field, &text, how, || {
            script::call_json(field, input_shared::LIBRARY, "insert", (field, &text))
        })
    }

    fn read(field: NodeId) -> Result<String> {
        input_shared::read(field)
    }
}
