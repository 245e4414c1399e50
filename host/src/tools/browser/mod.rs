//! Tools for browsers and tabs as wholes.

pub mod lifecycle;
pub mod named_tabs;
pub mod tabs;

use super::definition::Tool;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<tabs::List>(),
        Tool::of::<tabs::New>(),
        Tool::of::<tabs::Select>(),
        Tool::of::<tabs::Close>(),
        Tool::of::<tabs::Foreground>(),
        Tool::of::<tabs::Targets>(),
        Tool::of::<lifecycle::Start>(),
        Tool::of::<lifecycle::Select>(),
        Tool::of::<lifecycle::List>(),
        Tool::of::<lifecycle::Show>(),
        Tool::of::<lifecycle::Launch>(),
        Tool::of::<lifecycle::Wait>(),
        Tool::of::<lifecycle::Stop>(),
        Tool::of::<lifecycle::Status>(),
        Tool::of::<named_tabs::Open>(),
        Tool::of::<named_tabs::List>(),
        Tool::of::<named_tabs::Adopt>(),
    ]
}
