//! Turns a session's plan into a launch: all the checks and lookups that need the file system. It blocks.

use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use super::address::Address;
use super::launcher::{Launcher, folder_of, given_cwd, session_at};
use super::locks::check_not_live;
use super::plugins;
use super::resolve::{Resolver, directory, kept_guards};
use super::surroundings::Surroundings;
use crate::claude::launch::{self, Conversation, Invocation};
use crate::claude::settings::{Rules, hooks, rules};
use crate::controller::actions::{Carried, Findings, LaunchPlan};
use crate::controller::durable::Place;
use crate::controller::remembered;
use crate::controller::resolved::Resolved;
use crate::process::Launch;
use crate::process::environment::Environment;
use crate::store::record::memory::Restrictions;
use crate::store::record::{Depth, RecordFolder, SessionRecord};
use crate::store::{LastTurn, SessionStore};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::{Options, PermissionMode};

pub struct Prepared {
    pub launch: Launch,
    pub found: Findings,
    pub last_turn: LastTurn,
    pub record: RecordTarget,
    /// They have to last as long as the CLI.
    pub plugin_copies: Vec<TempDir>,
}

/// Where a session's record is, and the folder that the session runs in.
pub type RecordTarget = (RecordFolder, PathBuf);

impl Launcher {
    /// The checks of a launch, for a session that opens asleep. It needs no CLI to be installed.
    pub fn look_up(&self, plan: &LaunchPlan) -> Result<(Findings, RecordTarget), Refusal> {
        let place = plan.state.place();
        let (env, given_cwd) = (self.environment_of(&place)?, given_cwd(&place)?);
        let session = session_at(&env, &place, given_cwd.as_deref(), Depth::Places);
        let (mut found, cwd) = self.find(plan, &session, given_cwd, &env)?;
        Surroundings::read(&plan.state, &found.resolved.clone(), &env, &cwd).survey(&mut found);
        Ok((found, (session.folder(), cwd)))
    }

    /// Gives what the store and the options say, and the session's real folder.
    fn find(
        &self,
        plan: &LaunchPlan,
        session: &SessionStore,
        cwd: Option<PathBuf>,
        env: &Environment,
    ) -> Result<(Findings, PathBuf), Refusal> {
        let (state, place) = (&plan.state, plan.state.place());
        let (config, options) = (&state.config, &state.config.options);
        let (transcript_id, resumed) = (session.record.current(), session.transcript()?.is_some());
        if plan.is_new {
            take_id(&place, session)?;
        } else if state.has_conversation && transcript_id == place.transcript_id && !resumed {
            return Err(session.unknown());
        }
        let stored = session.summary()?;
        if let Some(Err(refusal)) = cwd.as_deref().filter(|_| config.persists()).map(|cwd| session.note_resumed_in(cwd))
        {
            tracing::warn!("session {} won't be listed under its new directory: {refusal}", place.id);
        }
        let default_cwd = folder_of(config.host.as_deref());
        let cwd = cwd.map_or_else(|| directory("cwd", stored.cwd.as_deref().unwrap_or(default_cwd)), Ok)?;
        let mut resolver = Resolver { config, cwd: &cwd, offline: self.offline, warnings: Vec::new() };
        let resolved = match &state.resolved {
            Some(resolved) => resolved.clone(),
            None => Arc::new(Resolved {
                profile_env: Address::of_options(options)
                    .names_folder()
                    .then(|| self.inherited_by(&place))
                    .transpose()?,
                ..resolver.all(env)?
            }),
        };
        let found = Findings {
            cwd: cwd.to_string_lossy().into_owned(),
            title: stored.title,
            resumed,
            transcript_id: Some(transcript_id),
            resolved,
            warnings: resolver.warnings,
            store: session.store_number(),
            left_off: if resumed { session.left_off() } else { Default::default() },
            carried: Carried { cost: resumed.then(|| session.saved_cost()), todos: None },
            surveyed: Default::default(),
            newer_restrictions: None,
        };
        Ok((found, cwd))
    }

    pub fn prepare(&self, plan: &LaunchPlan) -> Result<Prepared, Refusal> {
        let (state, place) = (&plan.state, plan.state.place());
        let (config, options) = (&state.config, &state.config.options);
        let mut env = self.environment_of(&place)?;
        let given_cwd = given_cwd(&place)?;
        let program = self.locate_cli()?;
        let session = session_at(&env, &place, given_cwd.as_deref(), Depth::Whole);
        if !plan.is_new {
            // This comes first, since a dying CLI may have yet to write the transcript.
            check_not_live(&env, &[session.record.current()])?;
        }
        if config.persists() && !plan.is_new {
            check_prompts_have_not_run(plan, &session.record)?;
            if let Some(stored) = newer_restrictions(plan, &session.record) {
                let mut plan = LaunchPlan { known_restrictions: None, ..plan.clone() };
                remembered::tighten(&mut plan.state, stored.clone());
                let mut prepared = self.prepare(&plan)?;
                prepared.found.newer_restrictions = Some(Box::new(stored.clone()));
                return Ok(prepared);
            }
        }
        let (mut found, cwd) = self.find(plan, &session, given_cwd, &env)?;
        if (config.persists() || place.unsaved_copy.is_some())
            && let Err(refusal) = session.mend()
        {
            tracing::warn!("the model may lack a part of session {}: {refusal}", place.id);
        }
        let conversation = match (place.unsaved_copy, session.record.current().0) {
            (Some(path), _) => Conversation::Unsaved(path),
            (None, id) if found.resumed => Conversation::Resume(id),
            (None, id) => Conversation::New(id),
        };
        let resolved = &found.resolved.clone();
        let last_turn = session.last_turn();
        let mut call_rules = Rules::from([(rules::ALLOW.into(), state.host_tools.approvals())]);
        // Without hooks, only a rule can make a deferred call ask.
        if let LastTurn::Deferred(call) = &last_turn
            && hooks::why_off(options.extra_args.as_deref().unwrap_or_default(), &env).is_some()
        {
            call_rules.insert(rules::ASK.into(), vec![call.name.clone()]);
        }
        let plugins = plugins::folders(&resolved.plugins, state.resolved.is_some(), &mut found.warnings)?;
        let mut settings = resolved.settings.clone();
        if config.kept_guards.is_some() {
            // They have not been read if they came with another sidecar's restrictions.
            resolved.guards.clone().map_or_else(|| kept_guards(config, &env, &cwd), Ok)?.add_to(&mut settings);
        }
        self.withhold(config, &cwd, &mut env, &mut settings)?;
        let surroundings = Surroundings::read(state, resolved, &env, &cwd);
        surroundings.survey(&mut found);
        found.surveyed.instructions = surroundings.instructions().map(|search| search.at_start()).unwrap_or_default();
        surroundings.add_twin_hooks(&mut settings);
        let (file_rules, store_variables) =
            (surroundings.rules_to_repeat(), surroundings.store_variables(&mut found.warnings));
        let invocation = Invocation {
            conversation,
            cwd: &cwd,
            add_dirs: [&resolved.add_dirs[..], &state.grants.directories].concat(),
            plugin_dirs: plugins.paths,
            model: state.model_at_launch(),
            fallback_model: options.fallback_model.as_deref(),
            effort: state.chosen_effort.as_deref(),
            ultracode: state.ultracode,
            agent: config.agent(),
            betas: options.betas.as_deref().unwrap_or_default(),
            title: state.title.as_deref().filter(|title| !found.resumed || found.title.as_deref() != Some(title)),
            max_turns: options.max_turns.map(Into::into),
            budget_usd: state.remaining_budget_usd(),
            max_retries: options.max_retries,
            permission_mode: state.mode_at_launch(),
            may_bypass: config.allow_bypass
                && (state.mode_at_launch() == PermissionMode::Bypass.name() || !launch::refuses_bypass(&env)),
            rule_lists: config.rule_lists(),
            builtin_tools: options.builtin_tools.as_deref(),
            rules: [&state.grants.rules, &resolved.project_rules, &file_rules, &call_rules],
            ask_all: options.ask_all == Some(true),
            setting_sources: config.setting_sources(),
            project_instructions: options.project_instructions != Some(false),
            instructs_subagents: !found.surveyed.instructions.is_empty(),
            settings,
            mcp_servers: options.mcp_servers.as_ref().filter(|servers| !servers.is_empty()),
            early_tool_servers: match last_turn {
                LastTurn::Deferred(_) => state.host_tools.servers(),
                LastTurn::Ended | LastTurn::Cut => Default::default(),
            },
            pinned_env: [own_variables(options, &env), store_variables].concat(),
            output_schema: config.output_schema.as_ref().map(|schema| schema.text.as_str()),
            todos: options.todos == Some(true),
            accept_peer_messages: options.accept_peer_messages == Some(true),
            reaches_peers: config.reaches_peers(),
            persist: config.persists(),
            extra_args: options.extra_args.as_deref().unwrap_or_default(),
        };
        let launch = invocation.into_launch(program, launch::trace::joined(env, options));
        Ok(Prepared { launch, found, last_turn, record: (session.folder(), cwd), plugin_copies: plugins.copies })
    }
}

/// Those that another sidecar gave the session while it slept here.
fn newer_restrictions<'a>(plan: &LaunchPlan, record: &'a SessionRecord) -> Option<&'a Restrictions> {
    let (known, stored) = (plan.known_restrictions.as_ref()?, &record.memory.restrictions);
    (!record.may_lack_restrictions && stored != known && *stored != Restrictions::default()).then_some(stored)
}

/// Another sidecar may have gone on with the stored queue while the session slept here.
fn check_prompts_have_not_run(plan: &LaunchPlan, record: &SessionRecord) -> Result<(), Refusal> {
    let has_run = |id: &_| record.turn(*id).is_some_and(|turn| turn.end.is_some() && !turn.can_go_on());
    let message = "another sidecar has opened this session and run its prompts; close it here, and open it again";
    if plan.queued.iter().any(has_run) { Err(Refusal::new(ErrorCode::SessionInUse, message)) } else { Ok(()) }
}

/// The record of a session whose transcripts are gone must not pass for that of a new one with its id.
fn take_id(place: &Place, session: &SessionStore) -> Result<(), Refusal> {
    if session.is_stored()? {
        return Err(id_in_use(place));
    }
    if session.record.exists && place.config.persists() { session.delete() } else { Ok(()) }
}

pub fn id_in_use(place: &Place) -> Refusal {
    let message = format!("a stored session has the id {} already; resume it, or choose another id", place.id);
    Refusal::new(ErrorCode::SessionInUse, message)
}

/// Those that the option `env` sets, with the values that the CLI gets.
fn own_variables(options: &Options, env: &Environment) -> Vec<(String, String)> {
    let names = options.env.iter().flatten().filter(|(_, value)| value.is_some()).map(|(name, _)| name);
    names.map(|name| (name.clone(), env.get(name).unwrap_or_default().to_string_lossy().into())).collect()
}
