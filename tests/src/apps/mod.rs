//! Eight everyday tasks on real applications, which `./dev apps` checks and `./dev bench apps` times.

mod agent;
mod servers;
mod tasks;

pub use self::agent::{Agent, Reading};
pub use self::servers::{ADMIN_PASSWORD, API_FAILURE, Server};
pub use self::tasks::{CELLS, TASKS};
use crate::Site;

pub struct Applications {
    pub django: Server,
    pub jupyter: Server,
    pub swagger: Site,
}

impl Applications {
    pub fn start() -> Self {
        Self { django: Server::django(), jupyter: Server::jupyter(), swagger: servers::swagger() }
    }
}
