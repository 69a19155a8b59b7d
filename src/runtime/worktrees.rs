//! The option `worktree`. It is made before the session's first CLI starts, so that rules, instructions and relative
//! paths take it for the session's folder like any other.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::launcher::{Launcher, folder_of, given_cwd};
use super::resolve::directory;
use crate::blocking::blocking;
use crate::claude::files::config::read_json;
use crate::claude::launch::worktree::{self, Order};
use crate::claude::settings::Settings;
use crate::controller::actions::LaunchPlan;
use crate::controller::durable::Place;
use crate::json;
use crate::store::record::Depth;
use crate::wire::error::Refusal;
use crate::wire::options;

/// Two at once would collide on git's locks, or take a worktree for whole that is half made.
static TURN: Mutex<()> = Mutex::const_new(());

/// Makes the worktree the plan's folder.
pub async fn enter(launcher: &Arc<Launcher>, plan: &mut LaunchPlan) -> Result<(), Refusal> {
    let Some(name) = plan.state.config.options.worktree.clone().filter(|_| plan.state.resolved.is_none()) else {
        return Ok(());
    };
    let (_turn, launcher, place) = (TURN.lock().await, launcher.clone(), plan.state.place());
    let folder = match blocking(move || find_or_order(&launcher, &place, name)).await? {
        ControlFlow::Break(folder) => folder,
        ControlFlow::Continue(order) => worktree::make(order).await.map_err(|why| {
            Refusal::bad_param("worktree", format!("Claude Code could not make it: {}", json::prefix(&why, 1000)))
        })?,
    };
    plan.state.cwd = Some(folder.to_string_lossy().into_owned());
    Ok(())
}

fn find_or_order(launcher: &Launcher, place: &Place, name: String) -> Result<ControlFlow<PathBuf, Order>, Refusal> {
    let config = &place.config;
    let cwd = match given_cwd(place)? {
        Some(cwd) => cwd,
        None => {
            let stored = launcher.store_of(place, Depth::Places)?.summary()?.cwd;
            directory("cwd", stored.as_deref().unwrap_or(folder_of(config.host.as_deref())))?
        }
    };
    if let Some(folder) = worktree::existing(&cwd, &name) {
        return Ok(ControlFlow::Break(folder));
    }
    let how = match &config.options.settings {
        Some(options::Settings::Inline(given)) => given.get(worktree::SETTING).cloned(),
        Some(options::Settings::File(path)) => read_json(&cwd.join(path)).get(worktree::SETTING).cloned(),
        None => None,
    };
    let mut settings = Settings::from_iter(how.map(|how| (worktree::SETTING.into(), how)));
    let mut env = launcher.environment_of(place)?;
    launcher.withhold(config, &cwd, &mut env, &mut settings)?;
    let (program, setting_sources) = (launcher.locate_cli()?, config.setting_sources().join(","));
    Ok(ControlFlow::Continue(Order { program, env, cwd, name, setting_sources, settings }))
}
