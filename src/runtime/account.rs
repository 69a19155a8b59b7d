//! `account.read`.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Launcher;
use super::blocking::blocking;
use crate::claude::launch::account;
use crate::peers::profiles;
use crate::process::environment::HostEnvironment;
use crate::wire::account::{AccountReadParams, LoginStatus};
use crate::wire::error::Refusal;

/// Each read starts a CLI, so a host that asks in a loop must not get them all at once.
static PLACES: Semaphore = Semaphore::const_new(2);

pub async fn read(
    launcher: Arc<Launcher>,
    host: Option<Arc<HostEnvironment>>,
    params: AccountReadParams,
) -> Result<LoginStatus, Refusal> {
    let _place = PLACES.acquire().await;
    let (env, program) = blocking(move || {
        Ok((
            profiles::environment(launcher.variables(host.as_deref()), params.profile.as_deref())?,
            launcher.locate_cli()?,
        ))
    })
    .await?;
    account::read(&program, &env).await
}
