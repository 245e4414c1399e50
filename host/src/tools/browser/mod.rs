//! Tools for browsers and tabs as wholes.

pub mod lifecycle;
pub mod named_tabs;
pub mod tabs;

use super::definition::Native;

pub const TOOLS: &[Native] = &[
    Native::of::<tabs::List>(),
    Native::of::<tabs::New>(),
    Native::of::<tabs::Select>(),
    Native::of::<tabs::Close>(),
    Native::of::<tabs::Foreground>(),
    Native::of::<tabs::Targets>(),
    Native::of::<lifecycle::Start>(),
    Native::of::<lifecycle::Select>(),
    Native::of::<lifecycle::List>(),
    Native::of::<lifecycle::Show>(),
    Native::of::<lifecycle::Launch>(),
    Native::of::<lifecycle::Wait>(),
    Native::of::<lifecycle::Stop>(),
    Native::of::<lifecycle::Status>(),
    Native::of::<named_tabs::Open>(),
    Native::of::<named_tabs::List>(),
    Native::of::<named_tabs::Adopt>(),
];
