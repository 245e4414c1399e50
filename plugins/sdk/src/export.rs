//! The macros that turn a crate into a plugin.

/// Exports a type that implements [`SnapshotSource`](crate::SnapshotSource).
#[macro_export]
macro_rules! export_snapshot_source {
    ($arm:ident) => {
        $crate::export_slot!(snapshot_source, $arm);
    };
}

/// Exports a type that implements [`SnapshotRenderer`](crate::SnapshotRenderer).
#[macro_export]
macro_rules! export_snapshot_renderer {
    ($arm:ident) => {
        $crate::export_slot!(snapshot_renderer, $arm);
    };
}

/// Exports a type that implements [`ConsoleFormatter`](crate::ConsoleFormatter).
#[macro_export]
macro_rules! export_console_formatter {
    ($arm:ident) => {
        $crate::export_slot!(console_formatter, $arm);
    };
}

/// Exports a type that implements [`TextInput`](crate::TextInput).
#[macro_export]
macro_rules! export_text_input {
    ($arm:ident) => {
        $crate::export_slot!(text_input, $arm);
    };
}

/// Exports types that implement [`Tool`](crate::Tool).
#[macro_export]
macro_rules! export_tools {
    ($($tool:ty),+ $(,)?) => {
        const _: () = {
            struct Tools;

            impl $crate::bindings::tools::exports::browser_control::plugin::tools::Guest for Tools {
                fn describe() -> Vec<$crate::Description> {
                    vec![$($crate::describe_tool::<$tool>()),+]
                }

                fn call(name: String, arguments: String) -> $crate::Result<$crate::Reply> {
                    $(if name == <$tool as $crate::Tool>::NAME {
                        return $crate::call_tool::<$tool>(&arguments);
                    })+
                    Err($crate::Failure::new("PluginFailed", format_args!("it has no tool {name:?}")))
                }
            }

            $crate::export_slot!(tools, Tools);
            $crate::declare!($("tool ", <$tool as $crate::Tool>::NAME, "\n"),+);
        };
    };
}

/// Declares the engines that a plugin works on (otherwise all), and the raw methods that it asks to send.
///
/// ```
/// browser_control_plugin::manifest! { engines: [chromium], protocol: ["Accessibility.getFullAXTree"] }
/// ```
#[macro_export]
macro_rules! manifest {
    (engines: [$($engine:ident),+] $(, protocol: [$($method:literal),+ $(,)?])? $(,)?) => {
        $crate::declare!($("engine ", stringify!($engine), "\n"),+ $($(, "protocol ", $method, "\n")+)?);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_slot {
    ($slot:ident, $arm:ident) => {
        // A native linker refuses the exported names, which hold a colon.
        #[cfg(target_arch = "wasm32")]
        $crate::bindings::$slot::export!($arm with_types_in $crate::bindings::$slot);
        // Natively, this is what keeps the plugin's code from counting as dead.
        const _: fn() = || {
            fn exported<T: $crate::bindings::$slot::exports::browser_control::plugin::$slot::Guest>() {}
            exported::<$arm>();
        };
    };
}

/// Adds lines to the custom section that the host reads without running the plugin.
#[doc(hidden)]
#[macro_export]
macro_rules! declare {
    ($($part:expr),+) => {
        const _: () = {
            const PARTS: &[&str] = &[$($part),+];
            #[used]
            #[cfg_attr(target_arch = "wasm32", unsafe(link_section = "browser-control-manifest"))]
            static LINES: [u8; $crate::joined_length(PARTS)] = $crate::joined(PARTS);
        };
    };
}

pub const fn joined_length(parts: &[&str]) -> usize {
    match parts {
        [] => 0,
        [first, rest @ ..] => first.len() + joined_length(rest),
    }
}

pub const fn joined<const LENGTH: usize>(mut parts: &[&str]) -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    let mut free = bytes.as_mut_slice();
    while let [first, rest @ ..] = parts {
        let (filled, after) = free.split_at_mut(first.len());
        filled.copy_from_slice(first.as_bytes());
        (free, parts) = (after, rest);
    }
    bytes
}
