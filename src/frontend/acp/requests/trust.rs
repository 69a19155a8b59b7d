//! Trusting a folder from the editor, by the command `/trust` or the config option `trust`.

use std::rc::Rc;

use super::config::{ConfigOption, choice, select};
use crate::claude::settings::trust;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::Session;
use crate::frontend::acp::updates::update::Severity;

pub const UNTRUSTED: &str = "untrusted";

pub fn offer(withheld: &[&str]) -> Option<String> {
    let list = Some(withheld.join(", ")).filter(|list| !list.is_empty())?;
    Some(format!("This folder is not trusted, so these parts of it are off: {list}. Send /trust to turn them on."))
}

impl Session {
    pub fn trust_option(&self) -> Option<ConfigOption> {
        if self.traits.borrow().withheld.is_empty() {
            return None;
        }
        // Clients may apply a remembered value to the next session, which can be in another folder.
        let trusted = format!("trust {}", self.setup.borrow().cwd.display());
        let values = vec![
            choice(UNTRUSTED, "Not trusted", "Use only its instructions and restrictions"),
            choice(&trusted, "Trusted", "Also run its hooks and MCP servers, and load its settings"),
        ];
        Some(select("trust", "Folder", "_trust", UNTRUSTED, values))
    }
}

impl Agent {
    /// Gives what to tell the user. The caller holds `control`.
    pub async fn trust_command(&self, session: &Rc<Session>) -> Result<String> {
        if session.traits.borrow().withheld.is_empty() {
            return Ok("Nothing of this folder waits for your trust.".into());
        }
        self.trust(session).await?;
        Ok("This folder is trusted now, and its settings are loaded.".into())
    }

    /// The caller holds `control`.
    pub async fn trust(&self, session: &Rc<Session>) -> Result<()> {
        let (launcher, cwd) = (self.engine.runtime.launcher(), session.setup.borrow().cwd.clone());
        let stored = trust::grant(&launcher.locate_cli()?, &launcher.env, &cwd).await;
        self.trusted_folders.borrow_mut().insert(cwd);
        session.stream.borrow_mut().drop_notices();
        if let Err(why) = stored {
            session.tell(Severity::Warning, format!("The trust lasts only until the editor's agent ends: {why}"));
        }
        self.apply_setup(session).await.map_err(|error| error.of_restart("trusting the folder"))
    }
}
