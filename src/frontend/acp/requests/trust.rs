//! Trusting a folder from the editor, by the command `/trust` or the config option `trust`.

use std::rc::Rc;

use crate::claude::settings::trust;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::update::Severity;

pub fn offer(withheld: &[&str]) -> Option<String> {
    let list = Some(withheld.join(", ")).filter(|list| !list.is_empty())?;
    Some(format!("This folder is not trusted, so these parts of it are off: {list}. Send /trust to turn them on."))
}

impl Agent {
    /// Gives what to tell the user. The caller holds `control`.
    pub async fn trust_command(&self, session: &Rc<AcpSession>) -> Result<String> {
        if session.traits.borrow().withheld.is_empty() {
            return Ok("Nothing of this folder waits for your trust.".into());
        }
        self.trust(session).await?;
        Ok("This folder is trusted now, and its settings are loaded.".into())
    }

    /// The caller holds `control`.
    pub async fn trust(&self, session: &Rc<AcpSession>) -> Result<()> {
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
