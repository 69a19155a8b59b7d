//! Makes the checks of a launch for a session that opens asleep.

use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::Runtime;
use super::blocking::blocking;
use crate::controller::context::{Key, Plan, Report};

/// An app may restore a thousand sessions at once, and each look-up that runs takes a thread.
pub const MAX_AT_ONCE: usize = 4;

impl Runtime {
    /// A session that is released first gets no report.
    pub(super) async fn look_up(self: Rc<Self>, key: Key, plan: Box<Plan>, release: CancellationToken) {
        let place = async {
            self.changes_before_launch(&plan.state).done().await;
            self.look_ups.acquire().await
        };
        let Some(_place) = release.run_until_cancelled(place).await else { return };
        let launcher = self.launcher.clone();
        let found = async {
            let _lock = self.lock_transcript(key, plan.state.transcript()).await?;
            blocking(move || launcher.look_up(&plan)).await
        };
        self.report(key, Report::LookedUp(found.await.map(Box::new)));
    }
}
