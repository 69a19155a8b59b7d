//! What a daemon's connections share, and when the daemon counts as unused.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::daemon::DaemonSettings;
use crate::runtime::Runtime;

const DEFAULT_LINGER: Duration = Duration::from_secs(600);
/// Gives the starter time to connect, whatever `--linger` says.
const FIRST_HOST_WAIT: Duration = Duration::from_secs(2);
pub const SHORTEST_WAIT: Duration = Duration::from_millis(100);

pub struct DaemonServer {
    pub runtime: Rc<Runtime>,
    pub settings: DaemonSettings,
    /// How many hosts are connected.
    pub hosts: watch::Sender<usize>,
    /// By `hello.host_id`: what ends that host's connection when it comes back on another.
    pub named_hosts: RefCell<HashMap<String, CancellationToken>>,
    pub stopping: CancellationToken,
    /// The sessions have closed, so the hosts have been sent all that there is.
    pub stopped: CancellationToken,
    pub cli_version: OnceCell<String>,
}

impl DaemonServer {
    /// Asked once, or until there is an answer, so that a later host is greeted at once.
    pub async fn cli_version(self: Rc<Self>) -> Option<String> {
        let launcher = self.runtime.launcher();
        let ask = || async {
            let cli = launcher.locate_cli().map_err(drop)?;
            crate::claude::launch::version::version(&cli, &launcher.env).await.ok_or(())
        };
        self.cli_version.get_or_try_init(ask).await.ok().cloned()
    }

    /// Resolves when there has been no host and no work for as long as `--linger` says.
    pub async fn unused(&self) {
        let (linger, mut hosts) = (self.settings.linger.unwrap_or(DEFAULT_LINGER), self.hosts.subscribe());
        let mut wait = linger.max(FIRST_HOST_WAIT);
        loop {
            if *hosts.borrow_and_update() > 0 {
                hosts.changed().await.ok();
                wait = linger;
            } else if timeout(wait, hosts.changed()).await.is_ok() {
                wait = linger;
            } else {
                match self.runtime.idle_for() {
                    Some(idle) if idle >= linger => return,
                    idle => wait = (linger - idle.unwrap_or_default()).max(SHORTEST_WAIT),
                }
            }
        }
    }
}
