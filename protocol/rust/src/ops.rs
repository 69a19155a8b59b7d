//! The one table of the host's requests. It gives dispatch, `hello.ops` and the schema.

use serde::Serialize;
use serde_json::value::RawValue;

use super::account::{AccountReadParams, LoginStatus};
use super::changes::{ChangedFiles, ReadChanges, RevertChanges, Reverted};
use super::configure::Configure;
use super::daemon::{Attach, Attached, SidecarDetails, SidecarReadParams};
use super::error::{ErrorCode, Refusal};
use super::input::{Submit, Submitted};
use super::json::Object;
use super::mcp::{McpLogin, McpLoginStep, McpReconnect, McpServerDetails, McpServerList};
use super::options::{Open, Resume, Start};
use super::params;
use super::peers::*;
use super::process::{Cancel, Cancellation, Greeting, Hello};
use super::row::{Row, row};
use super::session::*;
use super::state::{Opened, SessionDetails, State};
use super::stored::*;
use super::timeline::{TimelinePage, TimelineParams};

/// An op with the types of its params and its result. The types that implement it are in [`call`].
pub trait Call {
    type Params;
    type Result;

    fn op(params: Self::Params) -> Op;
    /// `None` for the result of another op.
    fn result(response: Response) -> Option<Self::Result>;
}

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
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    $(Self::$s_variant(_) => $s_name,)+
                }
            }

            /// Reads the result of an op. Gives `None` for an op that a later sidecar added.
            pub fn read(op: &str, result: &str) -> Option<serde_json::Result<Self>> {
                match op {
                    $($name => Some(serde_json::from_str(result).map(Self::$variant)),)+
                    $($s_name => Some(serde_json::from_str(result).map(Self::$s_variant)),)+
                    _ => None,
                }
            }
        }

        /// Each op as a type, for callers that want its result without matching on `Response`.
        pub mod call {
            $($(#[doc = $doc])+ pub enum $variant {})+
            $($(#[doc = $s_doc])+ pub enum $s_variant {})+
        }

        $(impl Call for call::$variant {
            type Params = $params;
            type Result = $result;

            fn op(params: $params) -> Op {
                Op::$variant(params)
            }

            fn result(response: Response) -> Option<$result> {
                if let Response::$variant(result) = response { Some(result) } else { None }
            }
        })+

        $(impl Call for call::$s_variant {
            type Params = $s_params;
            type Result = $s_result;

            fn op(params: $s_params) -> Op {
                Op::Session(SessionOp::$s_variant(params))
            }

            fn result(response: Response) -> Option<$s_result> {
                if let Response::$s_variant(result) = response { Some(result) } else { None }
            }
        })+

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
        /// Errors:
        /// - `unsupportedVersion`: `protocol` is not 1. The sidecar exits.
        /// - `daemonMismatch`: The running daemon was started with other flags. The process that the host spawned
        ///   exits.
        /// - `malformedRequest`: This is a second `hello`.
        "hello" Hello(Hello) -> Greeting;
        /// Reads the state of every open session. A daemon's host finds its sessions again with this.
        "sidecar.read" SidecarRead(SidecarReadParams) -> SidecarDetails;
        /// Gives the session with this id, whatever state it is in: it attaches to one that is open, resumes one that is
        /// stored, and else starts one. Unless it attached, `session.ready` is the very next frame after the response.
        ///
        /// A stored session comes back asleep, with its restrictions, its choices and its rights: its mode, allow
        /// rules, grants, folders and `setting_sources`. `bypassPermissions` never comes back, and an import brings no
        /// rights. An option that is given replaces the stored one. In an open session it applies as by
        /// `session.configure`, if it differs. A deferred call goes on only under `continue_turn`, or at the next wake.
        ///
        /// Errors: those of `session.start`, `session.resume` and `session.configure`.
        "session.open" Open(Box<Open>) -> Opened;
        /// Starts a new conversation. `session.ready` is the very next frame after the response.
        ///
        /// If the start fails, the requests that were sent behind it are refused as `unknownSession`.
        ///
        /// Errors:
        /// - `sessionInUse`: A session with that id is open or stored already.
        /// - `permissionModeRefused`: The mode is unknown or not permitted.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `cliNotFound`: No CLI was found.
        /// - `unsupported`: The CLI is older than 2.1.285.
        /// - `limitReached`: 1,024 sessions are open.
        "session.start" Start(Box<Start>) -> State;
        /// Continues or forks a stored conversation. It finds the recorded `cwd` by itself. The session's restrictions
        /// and choices come back, unless an option replaces them, and nothing that widens its rights does. A fork is a
        /// copy, which is stored at once. It can fail as `session.start` does, too.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is stored.
        /// - `unknownTurn`: The session has no turn `before_turn`.
        /// - `sessionInUse`: The session is open here or in another process. It can still be forked.
        /// - `unsupported`: A later release wrote the session's record.
        "session.resume" Resume(Box<Resume>) -> State;
        /// Makes this connection a host of one of a daemon's sessions. A start or a resume attaches by itself. An
        /// attach to a session that is still starting waits for it.
        ///
        /// After the response come the events that the host missed, then the open requests under their old ids, and
        /// then the live events.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is open.
        /// - `malformedRequest`: One of `tools` or `hooks` is not the session's. `session.open` changes them.
        /// - `unsupported`: The sidecar runs without `--daemon`.
        "session.attach" Attach(Attach) -> Attached;
        /// Stops a session's events and requests for this connection. The session goes on.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is open.
        /// - `unsupported`: The sidecar runs without `--daemon`.
        "session.detach" Detach(Target) -> Done;
        /// Reads a page of a conversation, open or stored, and starts no CLI. History is what the user saw, also before
        /// a compaction. A page holds the newest `limit` messages, or fewer once it passes 16 MiB.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is open or stored.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `internal`: The transcript can't be read.
        "session.history" History(HistoryParams) -> HistoryPage;
        /// Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open, stored, or
        /// running in another process. A page holds the newest `limit` items, or fewer once it passes 16 MiB.
        ///
        /// With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each delta to
        /// `text`, and sort by `order`. Following lasts through a close and a resume, and ends with the connection.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is open or stored.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `limitReached`: 1,024 sessions are followed.
        /// - `internal`: The transcript can't be read.
        "timeline.read" Timeline(TimelineParams) -> TimelinePage;
        /// Ends the `item.*` events of a session for this connection. It also succeeds if there were none.
        "timeline.unfollow" Unfollow(Target) -> Done;
        /// Lists or searches the stored sessions, newest first. It starts no CLI.
        ///
        /// Errors:
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `internal`: A folder can't be read.
        "session.list" List(ListParams) -> SessionPage;
        /// Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file again, or a
        /// later export of the same session, replaces what is stored.
        ///
        /// Errors:
        /// - `malformedRequest`: The file is missing, cut short or damaged, or `cwd` is no directory.
        /// - `unsupported`: The file has a newer format.
        /// - `limitReached`: The session has over 16 GiB or over 20,000 files.
        /// - `importConflict`: The stored session has a turn, a rewind, a title or a tag that the file lacks.
        /// - `sessionInUse`: The session is open here or in another process.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.import" Import(ImportParams) -> Imported;
        /// Cancels one of the host's own requests, which is then refused as `cancelled`.
        ///
        /// A request that changes something, such as `model.set` or `task.stop`, can be cancelled only until it has
        /// gone to the CLI. A `cli.control` can be cancelled at any time, though the CLI may have acted on it.
        "request.cancel" Cancel(Cancel) -> Cancellation;
        /// Lists this user's profiles. A profile is a config directory of Claude Code.
        ///
        /// Errors:
        /// - `unknownProfile`: The profiles file is broken.
        "profile.list" ProfileList(ProfileListParams) -> ProfileListResult;
        /// Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model. The
        /// user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a terminal.
        ///
        /// Errors:
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `cliNotFound`: No CLI was found.
        /// - `cliFailed`: The CLI gave no usable answer.
        /// - `timeout`: The CLI took over 30 s.
        /// - `unsupported`: The CLI has no `auth status`.
        "account.read" AccountRead(AccountReadParams) -> LoginStatus;
        /// Lists the Claude Code sessions that run on this machine, terminals included.
        ///
        /// Errors:
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "peer.list" PeerList(PeerListParams) -> PeerListResult;
        /// Sends a message to a running session, and answers at once. The message ends in exactly one final
        /// `peer.receipt`.
        ///
        /// Errors:
        /// - `unknownPeer`: No running session fits `to`.
        /// - `ambiguousPeer`: Several fit, and `data.candidates` lists them.
        /// - `peerUnreachable`: That session takes no messages.
        /// - `limitReached`: The message is too long, or too many are on their way.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        /// - `unsupported`: The sidecar runs on Windows.
        "peer.send" PeerSend(PeerSendParams) -> PeerSendResult;
        /// Asks a running session to take a name.
        ///
        /// Errors: those of `peer.send`.
        "peer.rename" PeerRename(PeerRenameParams) -> PeerRenameResult;
    }
    session {
        /// Reads a session's state, what it offers, and its open requests to the host.
        "session.read" Read(Target) -> SessionDetails;
        /// Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user starts to
        /// type, and the answer to their prompt begins sooner. For a session that is awake, `--sleep-after` counts
        /// anew.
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
        /// Errors:
        /// - `unknownSession`: No such session is open or stored.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.rename" Rename(Rename) -> Done;
        /// Sets or removes the tag of a session, open or stored.
        ///
        /// Errors:
        /// - `unknownSession`: There is no such session, or it has had no prompt yet.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.tag" Tag(TagParams) -> Done;
        /// Marks a session, open or stored, as archived or not. It stays in the list.
        ///
        /// Errors:
        /// - `unknownSession`: There is no such session, or it has had no prompt yet.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.archive" Archive(ArchiveParams) -> Done;
        /// Removes a stored session: all its transcripts, its record, subagents, large tool results, task lists,
        /// checkpoints and plans.
        ///
        /// Errors:
        /// - `unknownSession`: No such session is stored.
        /// - `sessionInUse`: It is open here or in another process.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.delete" Delete(DeleteParams) -> Done;
        /// Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
        /// restrictions and choices, and no credential and nothing that widens its rights.
        ///
        /// Errors:
        /// - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
        /// - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during the
        ///   export.
        /// - `limitReached`: The session has over 16 GiB or over 20,000 files.
        /// - `malformedRequest`: `path` can't be written.
        /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
        "session.export" Export(ExportParams) -> Exported;
        /// Removes a turn and all after it. The session goes on in the same transcript, unless the rewind undoes a
        /// compaction: then `transcript_id` changes.
        ///
        /// Errors:
        /// - `unknownTurn`: The session has no turn `before_turn`.
        /// - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
        /// - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
        /// - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer.
        "session.rewind" Rewind(Rewind) -> Rewound;
        /// Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does not wake
        /// the session.
        ///
        /// Errors:
        /// - `unknownTurn`: The session has had no such turn.
        /// - `unsupported`: The session lacks the option `track_changes`.
        "changes.read" ReadChanges(ReadChanges) -> ChangedFiles;
        /// Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What others
        /// have written since is kept: a file is merged, or else stays as it is. The model is told before its next turn.
        ///
        /// Errors:
        /// - `unknownTurn`: The session has had no such turn.
        /// - `malformedRequest`: No revert of this session gave that `undo_id`.
        /// - `sessionBusy`: A turn runs, or a call of the session may be writing.
        /// - `unsupported`: The session lacks the option `track_changes`.
        "changes.revert" RevertChanges(RevertChanges) -> Reverted;
        /// Tells how full the model's context is.
        "session.context" Context(Target) -> ContextUsage;
        /// Sends a prompt, and answers at once. The prompt ends in exactly one `turn.completed`, whatever fails.
        ///
        /// The prompt may name a file as `@file`, or be one of the slash commands that `session.read` lists. A
        /// command's output is the turn's text, and its effects show in the state.
        ///
        /// Errors:
        /// - `malformedRequest`: The prompt is blank, or this session has used the `turn_id`. An id that is only in the
        ///   stored transcript fails the turn instead.
        /// - `limitReached`: The queue is full.
        "input.submit" Submit(Submit) -> Submitted;
        /// Ends the named turn, or else the running one and all queued ones. The response follows their
        /// `turn.completed`. Background tasks go on unless `stop_tasks` is set.
        ///
        /// A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was not
        /// reading does not count.
        ///
        /// Errors:
        /// - `unknownTurn`: The session has had no such turn.
        "turn.interrupt" Interrupt(Interrupt) -> Interrupted;
        /// Changes options of an open session, and gives its state. Each param replaces the option of that name as a
        /// whole, and is checked as at a start. Either all of them change or none does. The change applies at once,
        /// also to a running turn, and lasts when the session sleeps.
        ///
        /// A CLI can't drop a rule, a folder or a setting that it started with. For such a change the sidecar starts a
        /// new CLI.
        ///
        /// Errors:
        /// - `sessionBusy`: The change needs a new CLI, and a turn or a task runs.
        /// - `unsupported`: The change needs a new CLI, and the session has `persist: false`.
        /// - `permissionModeRefused`: The settings name a mode that is not permitted.
        "session.configure" Configure(Configure) -> State;
        /// Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the model is
        /// put back.
        ///
        /// Errors:
        /// - `cliFailed`: There is no such model, or the CLI refused the `effort`.
        "model.set" SetModel(SetModel) -> ModelSet;
        /// Changes the permission mode. It applies at once, so also to queued turns.
        ///
        /// Errors:
        /// - `permissionModeRefused`: The mode is unknown or not permitted.
        "permission.set" SetPermission(SetPermission) -> PermissionSet;
        /// Replaces the host's tools. It applies at once, so also to queued turns.
        ///
        /// The CLI limits the change, to keep its prompt cache:
        /// - The model still sees a removed tool until the next wake. A call to it fails without reaching the host.
        /// - A tool that is added mid-conversation keeps its first definition, and older models have to search for it.
        ///   The option `"env": {"ENABLE_TOOL_SEARCH": "false"}` lifts both of these limits.
        ///
        /// Errors:
        /// - `timeout`: The CLI has not fetched the tools after 10 s. The old tools stay.
        /// - `sessionBusy`: A tool that was `approved` at the CLI's start is to ask. That takes a new CLI, so no work may run.
        "tools.set" SetTools(SetTools) -> Done;
        /// Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes a
        /// session that sleeps. A server that is still `pending` gets an `mcp.updated` later.
        "mcp.list" McpList(Target) -> McpServerList;
        /// Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a result too,
        /// with the status `failed` or `needs-auth`.
        ///
        /// Errors:
        /// - `malformedRequest`: No server has that `name`.
        "mcp.reconnect" McpReconnect(McpReconnect) -> McpServerDetails;
        /// Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a browser.
        /// Once the user has agreed, the server connects and `mcp.updated` says so. The session stays awake for that,
        /// for up to 5 minutes. The CLI stores the token, so later sessions need no login.
        ///
        /// Errors:
        /// - `malformedRequest`: No server has that `name`.
        /// - `cliFailed`: The server has no such login, or `callback_url` was not accepted.
        "mcp.login" McpLogin(McpLogin) -> McpLoginStep;
        /// Stops one background task. It also succeeds for a task that is over or unknown.
        "task.stop" StopTask(StopTask) -> Done;
        /// Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its call then
        /// completes, and the turn goes on. The CLI can move a command only from its third second on, so the response
        /// may take that long.
        "tool.background" Background(Background) -> Backgrounded;
        /// Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours `.gitignore`.
        ///
        /// Errors:
        /// - `malformedRequest`: `query` is over 4,096 bytes.
        "files.suggest" SuggestFiles(SuggestFiles) -> SuggestedFiles;
        /// Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no tools,
        /// and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels this one
        /// question and nothing else.
        ///
        /// Errors:
        /// - `timeout`: `timeout_ms` has passed.
        /// - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
        ///   provider's text is not passed on.
        "side.ask" SideAsk(SideAsk) -> SideAnswer;
        /// Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both follow the
        /// CLI's version.
        ///
        /// Errors:
        /// - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when the
        ///   session wakes.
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
