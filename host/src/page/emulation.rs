//! A tab's overrides and permissions.

use super::Page;
use super::runtime::NO_ARGUMENTS;
use crate::engine::Emulation;
use crate::error::{Error, Kind, Result};

impl Page {
    pub fn emulation(&self) -> Emulation {
        self.tab.state().emulation.clone()
    }

    /// Applies all of it, or none.
    pub async fn emulate(&self, wanted: Emulation) -> Result<()> {
        let region = (&wanted.locale, &wanted.time_zone);
        let complaint: String = self.ask_top("checkRegion", region).await?;
        if !complaint.is_empty() {
            return Err(Kind::InvalidArgument.error(complaint));
        }
        let (engine, tab, before) = (self.engine(), &self.tab.id, self.emulation());
        if let Err(error) = self.guard(engine.emulate(tab, &before, &wanted)).await {
            self.guard(engine.emulate(tab, &wanted, &before)).await.ok();
            return Err(as_bad_argument(error));
        }
        self.tab.state().emulation = wanted;
        self.ask_top("painted", NO_ARGUMENTS).await
    }

    /// The origins and permissions that were granted through this tab.
    pub fn permissions(&self) -> Vec<(String, String)> {
        self.tab.state().permissions.iter().cloned().collect()
    }

    pub async fn grant_permission(&self, origin: &str, permission: &str) -> Result<()> {
        self.guard(self.engine().permit(origin, permission, true)).await.map_err(as_bad_argument)?;
        self.tab.state().permissions.insert((origin.into(), permission.into()));
        Ok(())
    }

    pub async fn revoke_permissions(&self) -> Result<()> {
        let granted = std::mem::take(&mut self.tab.state().permissions);
        for (origin, permission) in granted {
            self.guard(self.engine().permit(&origin, &permission, false)).await?;
        }
        Ok(())
    }
}

/// The browser is the judge of locales, time zones and permission names.
fn as_bad_argument(error: Error) -> Error {
    if error.kind == Kind::ProtocolError { Kind::InvalidArgument.error(error.message) } else { error }
}
