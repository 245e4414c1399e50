//! The generated bindings: the imports once, then each slot's exports on top of them.

pub mod host {
    wit_bindgen::generate!({ world: "host", additional_derives: [PartialEq] });
}

macro_rules! slot {
    ($module:ident, $world:tt, $export:tt) => {
        pub mod $module {
            wit_bindgen::generate!({
                world: $world,
                pub_export_macro: true,
                export_macro_name: $export,
                additional_derives: [PartialEq],
                with: {
                    "browser-control:plugin/types@0.1.0": crate::bindings::host::browser_control::plugin::types,
                    "browser-control:plugin/page@0.1.0": crate::bindings::host::browser_control::plugin::page,
                    "browser-control:plugin/script@0.1.0": crate::bindings::host::browser_control::plugin::script,
                    "browser-control:plugin/input@0.1.0": crate::bindings::host::browser_control::plugin::input,
                    "browser-control:plugin/protocol@0.1.0": crate::bindings::host::browser_control::plugin::protocol,
                    "browser-control:plugin/capture@0.1.0": crate::bindings::host::browser_control::plugin::capture,
                    "browser-control:plugin/files@0.1.0": crate::bindings::host::browser_control::plugin::files,
                },
            });
        }
    };
}

slot!(snapshot_source, "snapshot-source-plugin", "export");
slot!(snapshot_renderer, "snapshot-renderer-plugin", "export");
slot!(console_formatter, "console-formatter-plugin", "export");
slot!(text_input, "text-input-plugin", "export");
slot!(tools, "tools-plugin", "export");
