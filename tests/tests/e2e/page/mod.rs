//! The page tools, as an agent uses them over MCP.

mod agent;
mod developer;
mod dialogs;
mod documentation;
mod frames;
mod inspection;
mod odd_answers;
mod parity;
mod pointer;
mod refs;
mod replies;
mod text;
