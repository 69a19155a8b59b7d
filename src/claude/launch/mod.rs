//! The arguments, environment and settings with which a CLI starts.

pub mod account;
pub mod credentials;
pub mod definitions;
pub mod flags;
pub mod gateway;
pub mod locate;
pub mod login;
pub mod minimal_env;
pub mod plugin;
mod proxy;
pub mod sdk_options;
pub mod shell_env;
pub mod startup_failure;
pub mod trace;
pub mod version;
pub mod worktree;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::link::mcp;
use super::settings::{self, Rules, extend, object, rule_text, rules, shells};
use crate::process::environment::Environment;
use crate::process::{Launch, SecretFile};

const STREAM_ARGS: [&str; 7] = [
    "--output-format=stream-json",
    "--input-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--replay-user-messages",
    // No other frame says why a command hook stopped a turn.
    "--include-hook-events",
    "--permission-prompt-tool=stdio",
];
/// The tool with which a model lists other sessions.
pub const PEER_LIST_TOOL: &str = "ListAgents";
/// The CLI reads a budget of zero as a mistake.
const SMALLEST_BUDGET_USD: f64 = 0.000_001;

pub enum Conversation {
    New(Uuid),
    Resume(Uuid),
    /// The transcript at this path, which the CLI only reads.
    Unsaved(PathBuf),
}

pub struct Invocation<'a> {
    pub conversation: Conversation,
    pub cwd: &'a Path,
    pub add_dirs: Vec<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
    pub model: Option<&'a str>,
    pub fallback_model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub ultracode: bool,
    pub agent: Option<&'a str>,
    pub betas: &'a [String],
    pub title: Option<&'a str>,
    pub max_turns: Option<u32>,
    pub budget_usd: Option<f64>,
    pub max_retries: Option<u32>,
    pub permission_mode: &'a str,
    pub may_bypass: bool,
    /// `allowed_tools` and `disallowed_tools`.
    pub rule_lists: [&'a [String]; 2],
    pub builtin_tools: Option<&'a [String]>,
    /// Rules to add to the settings.
    pub rules: [&'a Rules; 4],
    pub ask_all: bool,
    pub setting_sources: Vec<&'a str>,
    pub project_instructions: bool,
    /// `initialize` will add to the prompt of each subagent.
    pub instructs_subagents: bool,
    pub settings: Map<String, Value>,
    pub mcp_servers: Option<&'a mcp::External>,
    /// The servers of the host's tools, if a deferred call may need one. The CLI looks for that call's tool before it
    /// connects to the servers that only `initialize` names.
    pub early_tool_servers: BTreeSet<String>,
    /// Variables that no settings file may override.
    pub pinned_env: Vec<(String, String)>,
    pub output_schema: Option<&'a str>,
    pub todos: bool,
    pub accept_peer_messages: bool,
    /// The model may list and message the user's other sessions.
    pub reaches_peers: bool,
    pub persist: bool,
    pub extra_args: &'a [String],
}

impl Invocation<'_> {
    pub fn into_launch(mut self, program: PathBuf, mut env: Environment) -> Launch {
        // A parent Claude Code may have set this, and no transcript would be saved.
        env.remove("CLAUDE_CODE_SKIP_PROMPT_HISTORY");
        self.pinned_env.extend(self.switches());
        self.pinned_env.iter().for_each(|(name, value)| env.set(name, value));
        proxy::bypass_for_local_servers(&mut env, self.mcp_servers);
        let (args, cwd) = (self.args(), self.cwd.to_owned());
        let servers = mcp::definitions(self.early_tool_servers.iter().map(String::as_str), self.mcp_servers);
        let servers = (!servers.is_empty()).then(|| json!({ "mcpServers": servers }).to_string());
        let file = |flag, contents| SecretFile { flag, contents };
        let mut secret_files = vec![file("--settings", self.into_settings().to_string())];
        secret_files.extend(servers.map(|contents| file("--mcp-config", contents)));
        Launch { program, args, secret_files, env, cwd }
    }

    fn loads_instructions_alone(&self) -> bool {
        self.project_instructions && !self.setting_sources.contains(&"project")
    }

    fn switches(&self) -> Vec<(String, String)> {
        let on = |wanted: bool| wanted.then(|| "1".to_owned());
        [
            ("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", on(true)),
            ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", on(self.loads_instructions_alone())),
            ("CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT", on(self.instructs_subagents)),
            ("CLAUDE_CODE_ENABLE_TODO_TOOLS", on(self.todos)),
            // Chooses the tools that keep the list in files.
            ("CLAUDE_CODE_ENABLE_TASKS", on(self.todos)),
            // Turns messages between sessions off. A deny rule for `SendMessage` would cut off the subagents too.
            ("CLAUDE_CODE_HARBOR_KITE", (!self.reaches_peers).then(|| "0".to_owned())),
            ("CLAUDE_CODE_MAX_RETRIES", self.max_retries.map(|count| count.to_string())),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)))
        .collect()
    }

    fn args(&self) -> Vec<OsString> {
        let mut args = CliArguments(STREAM_ARGS.map(OsString::from).into());
        match &self.conversation {
            Conversation::New(id) => args.each("--session-id", [id.to_string()]),
            Conversation::Resume(id) => args.each("--resume", [id.to_string()]),
            Conversation::Unsaved(path) => args.each("--resume", [path]),
        }
        args.each("--permission-mode", [self.permission_mode]);
        args.switch("--allow-dangerously-skip-permissions", self.may_bypass);
        args.each("--setting-sources", [self.setting_sources.join(",")]);
        args.each("--add-dir", self.loads_instructions_alone().then_some(self.cwd));
        args.each("--add-dir", &self.add_dirs);
        args.each("--plugin-dir", &self.plugin_dirs);
        args.each("--model", self.model);
        args.each("--fallback-model", self.fallback_model);
        args.each("--effort", self.effort);
        args.each("--name", self.title);
        args.each("--max-turns", self.max_turns.map(|count| count.to_string()));
        args.each("--max-budget-usd", self.budget_usd.map(|usd| usd.max(SMALLEST_BUDGET_USD).to_string()));
        args.each("--agent", self.agent);
        args.each("--betas", self.betas);
        // An answer can remove a rule that came as an argument, and none that came through the settings.
        let [allowed, denied] = self.rule_lists.map(|list| list.iter().filter(|rule| rule_text::fits_argument(rule)));
        args.each("--allowedTools", allowed);
        args.each("--disallowedTools", shells::with_twins(denied));
        args.each("--disallowedTools", (!self.reaches_peers).then_some(PEER_LIST_TOOL));
        args.each("--tools", self.builtin_tools.map(|names| names.join(",")));
        args.each("--json-schema", self.output_schema);
        args.switch("--no-session-persistence", !self.persist);
        // Last, so that one which lacks its value can't swallow a flag of ours.
        args.0.extend(flags::joined(self.extra_args).map(OsString::from));
        args.0
    }

    fn into_settings(self) -> Value {
        let mut settings = self.settings;
        settings::add_option_rules(&mut settings, self.rule_lists, self.cwd, |rule| !rule_text::fits_argument(rule));
        for (behavior, rules) in self.rules.into_iter().flatten() {
            settings::add_rules(&mut settings, behavior, rules, self.cwd);
        }
        shells::add_twins(&mut settings);
        if self.ultracode {
            settings.insert("ultracode".into(), true.into());
        }
        let permissions = settings::permissions(&mut settings);
        if self.ask_all {
            extend(permissions, rules::ASK, ["*".to_owned()]);
        }
        if !self.may_bypass {
            permissions.insert("disableBypassPermissionsMode".into(), "disable".into());
        }
        if !self.project_instructions {
            extend(&mut settings, "claudeMdExcludes", instruction_globs(self.cwd));
        }
        object(&mut settings, "env").extend(self.pinned_env.into_iter().map(|(name, value)| (name, value.into())));
        // Otherwise plan mode hands Bash to a classifier, and the host is never asked.
        settings.entry("useAutoModeDuringPlan").or_insert(false.into());
        if self.accept_peer_messages {
            settings.entry("crossSessionInbound").or_insert("accept".into());
        } else {
            settings.insert("crossSessionInbound".into(), "refuse".into());
        }
        settings.into()
    }
}

struct CliArguments(Vec<OsString>);

impl CliArguments {
    /// Flag and value are one argument, so that no value can be read as a flag.
    fn each(&mut self, flag: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        let joined = |value: &OsStr| [flag.as_ref(), value].join(OsStr::new("="));
        self.0.extend(values.into_iter().map(|value| joined(value.as_ref())));
    }

    fn switch(&mut self, flag: &str, on: bool) {
        self.0.extend(on.then(|| flag.into()));
    }
}

/// The instructions in and below the folder, and those of the folders above it.
fn instruction_globs(cwd: &Path) -> Vec<String> {
    let escape = |character: char| match character {
        '\\' if cfg!(windows) => "/".to_owned(),
        '*' | '?' | '[' | ']' | '{' | '}' | '(' | ')' | '!' | '+' | '@' | '\\' => format!("\\{character}"),
        _ => character.to_string(),
    };
    let inside = |folder: &Path, name: &str| {
        let folder: String = folder.to_string_lossy().chars().map(escape).collect();
        format!("{}/{name}", folder.trim_end_matches('/'))
    };
    let below = ["**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude/rules/**"].map(|name| inside(cwd, name));
    // Further up, a `.claude` folder may be the user's own.
    let repository = settings::trust::repository_of(cwd);
    let above = cwd.ancestors().skip(1).flat_map(|folder| {
        let is_project = repository.as_ref().is_some_and(|root| folder.starts_with(root));
        let names = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**"];
        names.into_iter().take(if is_project { 4 } else { 2 }).map(move |name| inside(folder, name))
    });
    below.into_iter().chain(above).collect()
}

/// Whether the CLI would refuse to start with bypass mode within reach.
pub fn refuses_bypass(env: &Environment) -> bool {
    #[cfg(unix)]
    let is_root = rustix::process::getuid().is_root();
    #[cfg(not(unix))]
    let is_root = false;
    is_root && env.get("IS_SANDBOX").is_none_or(|value| value != "1")
}
