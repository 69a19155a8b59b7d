//! The options of a session, and the three ops that take them.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, to_value};
use uuid::Uuid;

use crate::configure::Thinking;
use crate::daemon::CallbackKind;
use crate::json::Raw;

/// serde can't flatten one struct into another and still refuse unknown members, so the options are spelt into each.
macro_rules! options {
    (start $start:tt resume $resume:tt open $open:tt options { $($(#[$meta:meta])* $name:ident: $type:ty,)+ }) => {
        pub const NAMES: &[&str] = &[$(stringify!($name),)+];

        #[derive(Clone, Debug, Default)]
        pub struct Options {
            $(pub $name: Option<$type>,)+
        }

        impl Options {
            /// Each option that is given here, and else the one of `base`.
            pub fn over(self, base: &Self) -> Self {
                Self { $($name: self.$name.or_else(|| base.$name.clone()),)+ }
            }

            /// The names of the options that are not the same in both.
            pub fn differences(&self, other: &Self) -> Vec<&'static str> {
                let differ = [$((stringify!($name), to_value(&self.$name).ok() != to_value(&other.$name).ok()),)+];
                differ.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name).collect()
            }
        }

        options!(@op Start $start { $($(#[$meta])* $name: $type,)+ });
        options!(@op Resume $resume { $($(#[$meta])* $name: $type,)+ });
        options!(@op Open $open { $($(#[$meta])* $name: $type,)+ });
    };
    (@op $op:ident { $($own:tt)+ } { $($(#[$meta:meta])* $name:ident: $type:ty,)+ }) => {
        #[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $op {
            $($own)+
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)+
        }

        impl $op {
            pub fn with_options(self, options: Options) -> Self {
                Self { $($name: options.$name,)+ ..self }
            }

            pub fn into_options(self) -> Options {
                Options { $($name: self.$name,)+ }
            }
        }
    };
}

options! {
    start {
        /// The id to give the session. Default: a new one.
        pub session_id: Option<Uuid>,
        /// For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools` and
        /// `hooks` that it gives here, if it gives any. Default: all.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub callbacks: Option<Vec<CallbackKind>>,
    }
    resume {
        /// The stored session, by its id or by that of any transcript it has had.
        pub session_id: Uuid,
        /// Continue in a copy, and leave the stored session as it is.
        pub fork: Option<bool>,
        /// With `fork`: the fork's conversation ends before this turn.
        pub before_turn: Option<Uuid>,
        /// With `fork`: the id to give the copy. Default: a new one.
        pub new_session_id: Option<Uuid>,
        /// If the last turn was cut by a crash, a shutdown or a close, go on with it in a turn with the origin `resume`.
        /// Otherwise do nothing. No tool call is run again: the model is told that its outcome is unknown. It is
        /// refused together with `fork`.
        pub continue_turn: Option<bool>,
        /// Open the session with the status `asleep`, and start no CLI until an op needs one. What only a CLI can tell
        /// is missing until then: the state's `model` is the option's or `default`, `session.read` lists no models,
        /// commands or agents, and an option that the CLI rejects fails the wake. It is refused together with
        /// `continue_turn`, `accept_peer_messages` and `persist: false`.
        pub asleep: Option<bool>,
        /// For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools` and
        /// `hooks` that it gives here, if it gives any. Default: all.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub callbacks: Option<Vec<CallbackKind>>,
    }
    open {
        /// The session, by its id or by that of any transcript it has had. Default: a new one.
        pub session_id: Option<Uuid>,
        /// Go on with what the session had open when it was closed or its sidecar ended: the turn that was cut, and then
        /// the queued prompts. Each runs once, under the `turn_id` that it had. With nothing open, do nothing.
        pub continue_turn: Option<bool>,
        /// For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools` and
        /// `hooks` that it gives here, if it gives any. Default: all.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub callbacks: Option<Vec<CallbackKind>>,
    }
    options {
        /// An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative paths
        /// start at it, and `~` is not expanded.
        cwd: PathBuf,
        /// Further existing directories that the tools may use.
        add_dirs: Vec<PathBuf>,
        /// An alias or a full model id.
        model: String,
        /// The model to use when the first is overloaded.
        fallback_model: String,
        effort: Effort,
        /// Whether the model thinks, and whether the thinking events hold a summary of its reasoning.
        thinking: Thinking,
        /// Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one that
        /// the CLI is not known to allow raises a notice.
        betas: Vec<String>,
        /// The most model replies in one turn.
        max_turns: NonZeroU32,
        /// The most that this start or resume may spend. It is checked after each reply, so it can be overshot.
        max_budget_usd: f64,
        /// How often a failed request to the model is tried again.
        max_retries: u32,
        /// Which tool calls ask. Default: `default`.
        #[schemars(with = "Option<PermissionMode>")]
        permission_mode: String,
        /// Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused, and one
        /// that can't match raises a notice.
        allowed_tools: Vec<String>,
        /// Rules that remove tools or deny calls. One that the CLI applies only in another spelling is replaced, with
        /// the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case raises a notice.
        disallowed_tools: Vec<String>,
        /// The only built-in tools offered; an empty list is none, and `["default"]` is all. A name that the CLI doesn't
        /// know raises a notice.
        builtin_tools: Vec<String>,
        /// Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused together
        /// with `dontAsk`.
        ask_all: bool,
        /// Tools that the host serves through `tool.call`. The model sees them from its first request, and they ask
        /// permission unless they are `approved` or `allowed_tools` names them. A name or schema that the CLI would
        /// drop or confuse is refused.
        tools: Vec<HostTool>,
        /// Replaces Claude Code's own prompt. It may have any length.
        system_prompt: String,
        /// Follows the system prompt.
        append_system_prompt: String,
        /// The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and MCP
        /// servers unasked, so name them only for folders that you trust. A resume without this option keeps the
        /// `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the session had loaded.
        setting_sources: Vec<SettingSource>,
        /// Load the project's instructions as a terminal does, and nothing else of the folder: each `CLAUDE.md`,
        /// `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a subfolder's once the model works
        /// on a file there. `AGENTS.md` stands in where a project has no `CLAUDE.md`. Default: true.
        project_instructions: bool,
        /// Apply the deny and ask rules in the folder's `.claude/settings.json` and `.claude/settings.local.json`, and
        /// nothing else of them. They are read once, and a file that can't be read refuses the start. Default: true.
        project_restrictions: bool,
        /// Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings are
        /// refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with one leading
        /// `/` starts at the file's folder, or at `cwd` for an object.
        settings: Settings,
        /// MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused.
        mcp_servers: BTreeMap<String, Map<String, Value>>,
        /// Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is refused.
        agents: BTreeMap<String, Map<String, Value>>,
        /// The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents` or of the
        /// loaded settings, or `default` for none. Another name is refused.
        agent: String,
        /// The only skills that the model is offered; an empty list is none. Default: all that are found.
        skills: Vec<String>,
        /// Replaces the steps that the model is told to follow in plan mode.
        plan_mode_instructions: String,
        /// Folders of plugins to load.
        plugin_dirs: Vec<PathBuf>,
        /// Variables for the CLI and its shells, where `null` removes one. They win over settings files. A session that
        /// brings its own credential or gateway gets no credential of the sidecar's.
        env: BTreeMap<String, Option<String>>,
        /// With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`, the home,
        /// temp and config folders, the user's name, the shell, the locale, the time zone and the CLI's opt-outs. A
        /// resume keeps this. Default: true.
        inherit_env: bool,
        /// The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and restarts
        /// none. The Python and TypeScript clients fill it in from the caller's span.
        trace_context: TraceContext,
        /// A name from `profile.list`.
        profile: String,
        /// The folder for the session's login, user settings and history, which is made if it is missing. A relative
        /// one starts at the host's folder. A stored session is found only in its own, so give the same folder to every
        /// op that takes one. It is refused together with `profile`.
        config_dir: PathBuf,
        /// Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository if it is
        /// missing. That is then the session's `cwd`, where relative paths start. The worktree and its branch stay when the session ends.
        worktree: String,
        /// A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may have up to
        /// 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not checked. Unknown keywords
        /// are ignored, except a likely typo such as `requierd`. The model gives a root that is no plain object as
        /// `{"value": ...}`, and the host gets it unwrapped.
        output_schema: Map<String, Value>,
        /// The hooks that the host serves through `hook.call`. An event that would never fire is refused, and so is a
        /// malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd` before `/clear`.
        /// Neither fires when the session starts, resumes or closes.
        hooks: Vec<Hook>,
        /// The host answers `elicitation.request`; otherwise these are declined.
        elicitation: bool,
        /// Keep what `session.rewind` needs to restore files. It is the default of `track_changes`.
        checkpoints: bool,
        /// Follow what the agent changes in files, through shell commands too, for `changes` in `turn.completed`,
        /// `changes.read` and `changes.revert`. It needs `persist`.
        track_changes: bool,
        /// Other local processes may start turns here, and the model may list and message this user's other sessions.
        accept_peer_messages: bool,
        /// The session's title.
        title: String,
        /// Keep a transcript and a record. Default: true.
        persist: bool,
        /// Send the delta events. Default: true.
        deltas: bool,
        /// Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
        /// `unsupported`.
        live_output: bool,
        /// Give the model its tools for a list of things to do, and keep that list in the state's `todos`.
        todos: bool,
        /// Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool call, an open
        /// request to the host or a compaction does not count. Nothing is stopped.
        stall_after_ms: NonZeroU64,
        /// A turn that hits a usage limit with a reset time pauses until then, and goes on under its own `turn_id`.
        /// Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps this option.
        wait_for_quota: bool,
        /// Send each line of the CLI as `cli.raw`.
        raw_events: bool,
        /// Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it, or the
        /// CLI doesn't know it.
        extra_args: Vec<String>,
    }
}

/// A span, as the headers of W3C Trace Context name it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TraceContext {
    /// The ids of the trace and the span, and the trace's flags.
    pub traceparent: String,
    /// What tracing vendors add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
}

/// Declares an enum whose variants have a fixed spelling on the wire.
macro_rules! names {
    ($(#[$meta:meta])* $enum:ident { $($variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
        pub enum $enum {
            $(#[serde(rename = $name)] $variant,)+
        }

        impl $enum {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

names! {
    /// How hard the model thinks. `default` takes back an earlier choice, and leaves it to the model.
    Effort { Default = "default", Low = "low", Medium = "medium", High = "high", ExtraHigh = "xhigh", Max = "max", }
}

names! {
    /// Which tool calls ask.
    ///
    /// - `default`, or `manual`: a call asks unless it only reads or a rule allows it.
    /// - `acceptEdits`: edits in the session's folders don't ask either.
    /// - `plan`: the model explores and writes a plan, and asks to leave this mode before it changes anything.
    /// - `dontAsk`: a call that would ask is denied.
    /// - `auto`: the CLI's classifier decides.
    /// - `bypassPermissions`: calls run unasked. It needs `--allow-bypass`.
    PermissionMode {
        Default = "default",
        Manual = "manual",
        AcceptEdits = "acceptEdits",
        Plan = "plan",
        DontAsk = "dontAsk",
        Auto = "auto",
        Bypass = "bypassPermissions",
    }
}

names! {
    /// A place that settings are loaded from.
    SettingSource { User = "user", Project = "project", Local = "local", }
}

/// Claude Code settings, or the path of a file that holds them.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected an object of settings, or the path of a settings file")]
pub enum Settings {
    Inline(Map<String, Value>),
    File(PathBuf),
}

/// A tool that the host runs.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostTool {
    /// Bare and starting with a lower-case letter (`get_weather`), or full (`mcp__myapp__get_weather`). Every frame and
    /// rule uses the name as it is declared here.
    pub name: String,
    /// What the model is told about the tool.
    pub description: String,
    /// A JSON Schema of an object, as pydantic, zod or schemars write it. A root `$ref`, older drafts and any property
    /// name work. One that the model would not be shown is refused, with the place of the flaw.
    #[schemars(with = "Map<String, Value>")]
    pub input_schema: Raw,
    /// Calls may run side by side.
    pub read_only: Option<bool>,
    /// Its calls need no permission, as if `allowed_tools` named it. That list stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
}

/// A hook that the host runs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    /// One of Claude Code's hook events, such as `PreToolUse`.
    pub event: String,
    /// Tool names joined by `|`, or a regular expression. Default: all.
    pub matcher: Option<String>,
    /// How long the CLI waits for the answer. In a daemon, the time of a `PreToolUse` or `UserPromptSubmit` hook runs
    /// only while a host has the call.
    pub timeout_ms: Option<NonZeroU64>,
    /// In a daemon: a call counts as `{}` at once if no attached host serves it, or when its last such host leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}
