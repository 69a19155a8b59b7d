//! The one table of the host's requests. It gives dispatch, `hello.ops` and the schema.

use serde::Serialize;
use serde_json::value::RawValue;

use super::account::{AccountReadParams, LoginStatus};
use super::configure::Configure;
use super::daemon::{Attach, Attached, SidecarDetails, SidecarReadParams};
use super::error::{ErrorCode, Refusal};
use super::input::{Submit, Submitted};
use super::json::Object;
use super::mcp::{McpLogin, McpLoginStep, McpReconnect, McpServerDetails, McpServerList};
use super::options::{Resume, Start};
use super::params;
use super::peers::*;
use super::process::{Cancel, Cancellation, Greeting, Hello};
use super::row::{Row, row};
use super::session::*;
use super::state::{SessionDetails, State};
use super::stored::*;

macro_rules! ops {
    (
        process { $($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty) -> $result:ty;)+ }
        session { $($(#[doc = $s_doc:literal])+ $s_name:literal $s_variant:ident($s_params:ty) -> $s_result:ty;)+ }
    ) => {
        pub const NAMES: &[&str] = &[$($name,)+ $($s_name,)+];

        pub(super) fn rows() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params, $result),)+ $(row!($s_name, [$($s_doc)+], $s_params, $s_result),)+]
        }

        /// A request of the host. It serializes as its params.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Op {
            $($(#[doc = $doc])+ $variant($params),)+
            Session(SessionOp),
        }

        /// A request to one open session.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum SessionOp {
            $($(#[doc = $s_doc])+ $s_variant($s_params),)+
        }

        /// The result of a request, named like its op.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant, reason = "a response is boxed as a whole")]
        pub enum Response {
            $($variant($result),)+
            $($s_variant($s_result),)+
        }

        impl Op {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    $(Self::Session(SessionOp::$s_variant(_)) => $s_name,)+
                }
            }

            pub fn read(op: &str, params: Option<&RawValue>) -> Result<Self, Refusal> {
                let params = params.map_or("{}", RawValue::get);
                match op {
                    $($name => params::read(params).map(Self::$variant),)+
                    $($s_name => params::read(params).map(SessionOp::$s_variant).map(Self::Session),)+
                    _ => Err(unknown(op)),
                }
            }
        }

        impl Response {
            /// Reads the result of an op. Gives `None` for an op that a later sidecar added.
            pub fn read(op: &str, result: &str) -> Option<serde_json::Result<Self>> {
                match op {
                    $($name => Some(serde_json::from_str(result).map(Self::$variant)),)+
                    $($s_name => Some(serde_json::from_str(result).map(Self::$s_variant)),)+
                    _ => None,
                }
            }
        }

        impl SessionOp {
            pub fn session_id(&self) -> Option<&str> {
                match self {
                    $(Self::$s_variant(params) => params.session_id.as_deref(),)+
                }
            }
        }
    };
}

ops! {
    process {
        /// Greets the sidecar. It must be the first frame.
        ///
        /// Errors: `unsupportedVersion` for another `protocol` and `daemonMismatch` for a flag that the running daemon
        /// lacks, after which the sidecar exits, and `malformedRequest` for a second `hello`.
        "hello" Hello(Hello) -> Greeting;
        /// Reads the state of every open session. A daemon's host finds its sessions again with this.
        "sidecar.read" SidecarRead(SidecarReadParams) -> SidecarDetails;
        /// Starts a new conversation. `session.ready` is the very next frame after the response.
        ///
        /// Errors: `sessionInUse` if the id is open or stored already, `permissionModeRefused`, `unknownProfile`,
        /// `cliNotFound`, and `limitReached` at 1,024 open sessions. Requests that were pipelined behind a failed start
        /// are `unknownSession`.
        "session.start" Start(Box<Start>) -> State;
        /// Continues or forks a stored conversation. It finds the recorded `cwd` by itself. Options are not stored, so
        /// give them again.
        ///
        /// Errors: those of `session.start`, `unknownSession`, and `unknownTurn` for `before_turn`. A session that is
        /// open here or live in another process is `sessionInUse`, but it can be forked.
        "session.resume" Resume(Box<Resume>) -> State;
        /// Makes this connection a host of one of a daemon's sessions. The response is followed by the events that it
        /// missed, then by the open requests under their old ids, and then by the live events. Under `--daemon` the
        /// params of each event of a session have a `seq`, which counts from 1 with no gap. A start or a resume
        /// attaches by itself, and an attach to a session that is still starting waits for it.
        ///
        /// Errors: `unknownSession`, and `unsupported` without `--daemon`.
        "session.attach" Attach(Attach) -> Attached;
        /// Stops a session's events and requests for this connection. The session goes on.
        ///
        /// Errors: `unknownSession`, and `unsupported` without `--daemon`.
        "session.detach" Detach(Target) -> Done;
        /// Reads a page of a conversation, open or stored, and starts no CLI. History is what the user saw, from before
        /// compactions too. A page holds the newest `limit` messages, or fewer once it passes 16 MiB.
        ///
        /// Errors: `unknownSession`, `unknownProfile`, and `internal` for a file that can't be read.
        "session.history" History(HistoryParams) -> HistoryPage;
        /// Lists or searches the stored sessions, newest first. It starts no CLI.
        ///
        /// Errors: `unknownProfile`, and `internal` for a folder that can't be read.
        "session.list" List(ListParams) -> SessionPage;
        /// Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file again, or a
        /// later export of the same session, replaces what is stored.
        ///
        /// Errors: `malformedRequest` for a file that is missing, cut short or damaged, `unsupported` for a newer
        /// format, `limitReached` past 16 GiB or 20,000 files, `importConflict`, `sessionInUse` and `unknownProfile`.
        "session.import" Import(ImportParams) -> Imported;
        /// Cancels one of the host's own requests, which is then refused as `cancelled`.
        /// A request that changes something, such as `model.set` or `task.stop`, can be cancelled only until it has
        /// gone to the CLI. A `cli.control` can be cancelled at any time, and the CLI may have acted on it.
        "request.cancel" Cancel(Cancel) -> Cancellation;
        /// Lists this user's config directories.
        "profile.list" ProfileList(ProfileListParams) -> ProfileListResult;
        /// Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model. The
        /// user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a terminal.
        ///
        /// Errors: `unknownProfile`, `cliNotFound`, `cliFailed`, `timeout` after 30 s, and `unsupported` for a CLI
        /// that has no `auth status`.
        "account.read" AccountRead(AccountReadParams) -> LoginStatus;
        /// Lists the Claude Code sessions that run on this machine, terminals included.
        ///
        /// Errors: `unknownProfile`.
        "peer.list" PeerList(PeerListParams) -> PeerListResult;
        /// Sends a message to a running session, and answers at once. The message ends in exactly one final
        /// `peer.receipt`.
        ///
        /// Errors: `unknownProfile`, `unknownPeer`, `ambiguousPeer`, `peerUnreachable`, `limitReached`, and
        /// `unsupported` on Windows.
        "peer.send" PeerSend(PeerSendParams) -> PeerSendResult;
        /// Asks a running session to take a name.
        ///
        /// Errors: the same as for `peer.send`.
        "peer.rename" PeerRename(PeerRenameParams) -> PeerRenameResult;
    }
    session {
        /// Reads a session's state, what it offers, and its open requests to the host.
        "session.read" Read(Target) -> SessionDetails;
        /// Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user starts to
        /// type, and the answer to their prompt begins sooner. For a session that is awake, `--sleep-after` counts anew.
        ///
        /// Errors: those of `session.resume`. The session then stays asleep.
        "session.wake" Wake(Target) -> State;
        /// Ends a session. The response comes once its processes are gone and its transcript is whole.
        ///
        /// Open work ends in this order: a `request.cancelled` for each open request, a `tool.completed` for each open
        /// call, a `turn.completed` for each turn, `session.closed`, and then the response.
        "session.close" Close(Target) -> Done;
        /// Sets the title of a session, open or stored.
        ///
        /// Errors: `unknownProfile` and `unknownSession`.
        "session.rename" Rename(Rename) -> Done;
        /// Sets or removes the tag of a session, open or stored.
        ///
        /// Errors: `unknownProfile`, and `unknownSession` also for an open session that has had no prompt.
        "session.tag" Tag(TagParams) -> Done;
        /// Marks a session, open or stored, as archived or not. It stays in the list.
        ///
        /// Errors: the same as for `session.tag`.
        "session.archive" Archive(ArchiveParams) -> Done;
        /// Removes a stored session: its transcript, subagents, spilled results, task list, saved files and plan.
        ///
        /// Errors: `unknownProfile`, `unknownSession`, and `sessionInUse` if it is open here or live elsewhere.
        "session.delete" Delete(DeleteParams) -> Done;
        /// Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds no
        /// credentials and no settings.
        ///
        /// Errors: `unknownProfile`, `unknownSession`, `sessionBusy`, `limitReached` past 16 GiB or 20,000 files, and
        /// `malformedRequest` for a `path` that can't be written.
        "session.export" Export(ExportParams) -> Exported;
        /// Removes a turn and all after it. The session goes on in the same transcript, unless the rewind undoes a
        /// compaction: then `transcript_id` changes.
        ///
        /// Errors: `unknownTurn`, and `sessionBusy` while a turn runs or waits.
        "session.rewind" Rewind(Rewind) -> Rewound;
        /// Tells how full the model's context is.
        "session.context" Context(Target) -> ContextUsage;
        /// Sends a prompt, and answers at once. The prompt ends in exactly one `turn.completed`, whatever fails.
        ///
        /// The slash commands in `session.read` work, with their output as the turn's text and their effects in the
        /// state. So does `@file`.
        ///
        /// Errors: `malformedRequest` for blank input or a `turn_id` that this session has used, and `limitReached` for
        /// a full queue. A `turn_id` that is only in the stored transcript fails the turn instead.
        "input.submit" Submit(Submit) -> Submitted;
        /// Ends the named turn, or else the running one and all queued ones. The response follows their
        /// `turn.completed`. Background tasks go on unless `stop_tasks` is set.
        ///
        /// A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was not
        /// reading does not count.
        ///
        /// Errors: `unknownTurn`.
        "turn.interrupt" Interrupt(Interrupt) -> Interrupted;
        /// Changes options of an open session, and gives its state. They are checked as at a start, all of them change
        /// or none does, and they are kept when the session sleeps. The change applies at once, also to a running turn.
        ///
        /// A CLI can't drop a rule, a folder or a setting that it started with, so for that the sidecar replaces it.
        ///
        /// Errors: `sessionBusy` if the CLI has to be replaced while a turn or a task runs, `unsupported` if it has to
        /// be replaced in a session with `persist: false`, and `permissionModeRefused`.
        "session.configure" Configure(Configure) -> State;
        /// Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the model is
        /// put back.
        "model.set" SetModel(SetModel) -> ModelSet;
        /// Changes the permission mode. It applies at once, so also to queued turns.
        ///
        /// Errors: `permissionModeRefused`.
        "permission.set" SetPermission(SetPermission) -> PermissionSet;
        /// Replaces the host's tools. It applies at once, so also to queued turns.
        ///
        /// The CLI limits this, to keep its prompt cache. The model still sees a removed tool until the next wake,
        /// though a call to it fails without reaching the host. A tool that is added mid-conversation keeps its first
        /// definition, and older models have to search for it. `"env": {"ENABLE_TOOL_SEARCH": "false"}` lifts both
        /// limits on added tools.
        ///
        /// Errors: `timeout` if the CLI has not fetched the tools after 10 s. The old tools then stay.
        "tools.set" SetTools(SetTools) -> Done;
        /// Lists the session's MCP servers with their tools, without those that carry the host's tools. It wakes a
        /// session that sleeps. A server that is still `pending` gets an `mcp.updated` later.
        ///
        /// Errors: `unsupported` for a CLI that is too old.
        "mcp.list" McpList(Target) -> McpServerList;
        /// Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a result too,
        /// with the status `failed` or `needs-auth`.
        ///
        /// Errors: `malformedRequest` for an unknown `name`, and `unsupported` for a CLI that is too old.
        "mcp.reconnect" McpReconnect(McpReconnect) -> McpServerDetails;
        /// Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a browser.
        /// Once the user has agreed, the server connects and `mcp.updated` says so. The session stays awake for that,
        /// for up to 5 minutes. The CLI stores the token, so later sessions need no login.
        ///
        /// Errors: `malformedRequest` for an unknown `name`, `cliFailed` for a server that has no such login or a
        /// `callback_url` that is not accepted, and `unsupported` for a CLI that is too old.
        "mcp.login" McpLogin(McpLogin) -> McpLoginStep;
        /// Stops one background task. It also succeeds for a task that is over or unknown.
        "task.stop" StopTask(StopTask) -> Done;
        /// Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its call then
        /// completes, and the turn goes on. The CLI can move a command only from its third second on, so the response
        /// may take that long.
        ///
        /// Errors: `unsupported`.
        "tool.background" Background(Background) -> Backgrounded;
        /// Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours `.gitignore`.
        ///
        /// Errors: `unsupported`.
        "files.suggest" SuggestFiles(SuggestFiles) -> SuggestedFiles;
        /// Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no tools,
        /// and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels this one
        /// question and nothing else.
        ///
        /// Errors: `timeout`, and `noAnswer` if the answer is empty, over 1 MiB or made up by the CLI. The provider's
        /// text is not passed on.
        "side.ask" SideAsk(SideAsk) -> SideAnswer;
        /// Sends a raw control request to the CLI. The result is the CLI's answer. Both follow the CLI's version.
        ///
        /// Errors: `malformedRequest` for a subtype that an op owns, or whose effect a wake would lose.
        "cli.control" Control(Control) -> Object;
    }
}

fn unknown(op: &str) -> Refusal {
    let nearest = params::nearest(op, NAMES.iter().copied()).unwrap_or_default();
    let op = crate::json::prefix(op, 100);
    Refusal::new(
        ErrorCode::UnknownOperation,
        format!("unknown op `{op}`; the nearest known one is `{nearest}`, and `hello` lists all"),
    )
}
