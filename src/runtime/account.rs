//! `account.read`.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Launcher;
use super::address::Address;
use crate::blocking::blocking;
use crate::claude::launch::account;
use crate::claude::settings::Settings;
use crate::controller::config::Config;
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
        let mut env = launcher.environment_at(host.as_deref(), &Address::new(&params.profile, &params.config_dir))?;
        // A session there would go by its own login, and not by the sidecar's key.
        let separation = launcher.separation(&Config { host, ..Config::default() }, &env, &Settings::new());
        separation.into_iter().flat_map(|it| it.withheld).for_each(|name| env.remove(name));
        Ok((env, launcher.locate_cli()?))
    })
    .await?;
    account::read(&program, &env).await
}
