// Generated from protocol/schema.json by scripts/generate. Do not edit.

use serde_json::value::RawValue;

use crate::link::read;
use crate::{Call, Decision, Options, Prompt, Result, Session, Sidecar};

/// They need to be told where a closed session is stored.
pub const STORED_OPS: &[&str] = &["session.history", "timeline.read", "session.list", "session.import", "account.read", "peer.list", "session.rename", "session.tag", "session.archive", "session.delete", "session.export"];

/// The types of the protocol, as the sidecar itself uses them.
#[allow(ambiguous_glob_reexports)]
pub mod wire {
    pub use claude_sidecar_protocol::account::*;
    pub use claude_sidecar_protocol::changes::*;
    pub use claude_sidecar_protocol::cli_types::*;
    pub use claude_sidecar_protocol::configure::*;
    pub use claude_sidecar_protocol::content::*;
    pub use claude_sidecar_protocol::daemon::*;
    pub use claude_sidecar_protocol::error::*;
    pub use claude_sidecar_protocol::events::*;
    pub use claude_sidecar_protocol::frame::*;
    pub use claude_sidecar_protocol::input::*;
    pub use claude_sidecar_protocol::json::*;
    pub use claude_sidecar_protocol::mcp::*;
    pub use claude_sidecar_protocol::meters::*;
    pub use claude_sidecar_protocol::options::*;
    pub use claude_sidecar_protocol::peers::*;
    pub use claude_sidecar_protocol::process::*;
    pub use claude_sidecar_protocol::requests::*;
    pub use claude_sidecar_protocol::session::*;
    pub use claude_sidecar_protocol::state::*;
    pub use claude_sidecar_protocol::stored::*;
    pub use claude_sidecar_protocol::timeline::*;
    pub use claude_sidecar_protocol::turn::*;
}

/// Something that the sidecar tells.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)]
pub enum Event {
    /// The session is open. This is the very next frame after the response that started or resumed it.
    SessionReady(wire::State),
    /// The state changed in its status, model, effort, agent, permission mode, `cwd`, `transcript_id`,
    /// title, todos, `working` or set of tasks.
    SessionUpdated(wire::State),
    /// The session has ended. This is its last frame.
    SessionClosed(wire::SessionClosed),
    /// A turn began. A steer that joined another turn has no such event, and neither has a prompt that
    /// never ran.
    TurnStarted(wire::TurnStarted),
    /// More text of a block. A block's deltas add up to its `message.completed`, even if the CLI streamed
    /// none. A subagent's text has no deltas.
    MessageDelta(wire::BlockText),
    /// The whole text of a block, or what arrived before an interrupt.
    MessageCompleted(wire::BlockText),
    /// Drop the deltas of this text or thinking block: the CLI gave them up. Every block with deltas is
    /// either completed or discarded, once.
    MessageDiscarded(wire::BlockDiscarded),
    /// Remove this completed text or thinking block. The CLI took the reply back, as it does with a
    /// malformed tool call or a refusal that another model answers in its place. The block is in neither
    /// history nor the turn's `text`.
    MessageRetracted(wire::BlockDiscarded),
    /// More of the model's thinking.
    ThinkingDelta(wire::BlockText),
    /// A whole block of thinking.
    ThinkingCompleted(wire::BlockText),
    /// More of a tool call's input. A call's deltas end in `tool.started` or `tool.discarded`.
    ToolDelta(wire::ToolDelta),
    /// Drop the deltas of this tool call: it will not be made.
    ToolDiscarded(wire::ToolRef),
    /// The model called a tool. It comes before any request about the call.
    ToolStarted(wire::ToolStarted),
    /// A tool call ended. There is exactly one per `tool.started`.
    ToolCompleted(wire::ToolCompleted),
    /// A task began, made progress or ended. Progress changes `activity`, `tokens` or `tool_calls`, and
    /// raises no `session.updated`.
    TaskUpdated(wire::TaskUpdated),
    /// An MCP server's status, error or tools changed. The status `pending` raises no event, and neither
    /// does a wake after which all is as before.
    ///
    /// The CLI announces no change, so the sidecar has to ask it. It does that while a server connects,
    /// while a login is open, and when a turn starts with statuses that differ. Servers from settings files
    /// are first seen at a turn or an `mcp.list`.
    McpUpdated(wire::McpUpdated),
    /// More output of a running command, with the `live_output` option. It comes for foreground, background
    /// and subagent commands, with stdout and stderr merged and escape sequences kept. Pieces are in order,
    /// never repeat and never end inside a character.
    ///
    /// It is a preview: a foreground command's last lines, and all of a quick one, may be only in
    /// `tool.completed`. A background command's output goes on after its turn, and its last piece may
    /// follow its last `task.updated`.
    ShellOutput(wire::ShellOutput),
    /// The cost and the size of the context. It comes after each reply of the model, before that turn's
    /// `turn.completed`, and when a subagent, a compaction or `/clear` has changed a figure.
    ///
    /// With a subscription, each look at the cost within a turn asks the account's server. So the sidecar
    /// looks at most once a minute. The figure at the turn's end is exact.
    UsageUpdated(wire::UsageUpdated),
    /// The use of a subscription's limits changed. The CLI learns it from the model's replies. It never
    /// comes with an API key.
    QuotaUpdated(wire::QuotaUpdated),
    /// The slash commands changed, as when a skill was added. It has the whole new list.
    CommandsUpdated(wire::CommandsUpdated),
    /// Something worth showing that needs no answer.
    Notice(wire::Notice),
    /// Why the turn failed. Its `turn.completed` follows.
    Error(wire::Failure),
    /// The end of a turn. There is exactly one per accepted `input.submit`.
    TurnCompleted(wire::TurnCompleted),
    /// All that a prompt set off is done: its turn, its subagents and workflows, and the turns that their
    /// ends started. There is exactly one per accepted `input.submit`. A turn that is part of no open work,
    /// such as a peer's, has one too. A command in the background is not waited for, since a server never
    /// ends.
    ///
    /// It has the members of `turn.completed`, for all those turns together: the first `turn_id`, the last
    /// answer, the last output, the first failure, and the sums. `changes` has a file once for each turn
    /// that changed it. The status is `failed` too if the CLI ended under the subagents, and `interrupted`
    /// if an interrupt or a close ended those. `task.stop` leaves the status as it is. A steer that was
    /// merged has the result of the work which it joined, and no usage of its own.
    WorkCompleted(wire::TurnCompleted),
    /// An item of a followed timeline is new or has changed. It replaces the item with its `id`.
    ItemUpdated(wire::ItemUpdated),
    /// More text of an item. Ignore it if the item is on a page that you have not read.
    ItemDelta(wire::ItemDelta),
    /// An item is gone, as after a rewind.
    ItemRemoved(wire::ItemRemoved),
    /// The sidecar withdraws one of its requests. Close the dialog for it; a late answer does nothing.
    RequestCancelled(wire::RequestCancelled),
    /// One line of the CLI, with the `raw_events` option.
    CliRaw(wire::CliRaw),
    /// What became of a `peer.send`: at most one `written`, then exactly one final state.
    PeerReceipt(wire::PeerReceipt),
    /// An event that a later sidecar added, or one that does not fit its type.
    Unknown { op: String, params: Box<RawValue> },
}

impl Event {
    /// Its name on the wire, such as `message.delta`.
    pub fn op(&self) -> &str {
        match self {
            Self::SessionReady(_) => "session.ready",
            Self::SessionUpdated(_) => "session.updated",
            Self::SessionClosed(_) => "session.closed",
            Self::TurnStarted(_) => "turn.started",
            Self::MessageDelta(_) => "message.delta",
            Self::MessageCompleted(_) => "message.completed",
            Self::MessageDiscarded(_) => "message.discarded",
            Self::MessageRetracted(_) => "message.retracted",
            Self::ThinkingDelta(_) => "thinking.delta",
            Self::ThinkingCompleted(_) => "thinking.completed",
            Self::ToolDelta(_) => "tool.delta",
            Self::ToolDiscarded(_) => "tool.discarded",
            Self::ToolStarted(_) => "tool.started",
            Self::ToolCompleted(_) => "tool.completed",
            Self::TaskUpdated(_) => "task.updated",
            Self::McpUpdated(_) => "mcp.updated",
            Self::ShellOutput(_) => "shell.output",
            Self::UsageUpdated(_) => "usage.updated",
            Self::QuotaUpdated(_) => "quota.updated",
            Self::CommandsUpdated(_) => "commands.updated",
            Self::Notice(_) => "notice",
            Self::Error(_) => "error",
            Self::TurnCompleted(_) => "turn.completed",
            Self::WorkCompleted(_) => "work.completed",
            Self::ItemUpdated(_) => "item.updated",
            Self::ItemDelta(_) => "item.delta",
            Self::ItemRemoved(_) => "item.removed",
            Self::RequestCancelled(_) => "request.cancelled",
            Self::CliRaw(_) => "cli.raw",
            Self::PeerReceipt(_) => "peer.receipt",
            Self::Unknown { op, .. } => op,
        }
    }

    pub(crate) fn read(op: &str, params: &RawValue) -> Result<Self> {
        match op {
            "session.ready" => read(op, params).map(Self::SessionReady),
            "session.updated" => read(op, params).map(Self::SessionUpdated),
            "session.closed" => read(op, params).map(Self::SessionClosed),
            "turn.started" => read(op, params).map(Self::TurnStarted),
            "message.delta" => read(op, params).map(Self::MessageDelta),
            "message.completed" => read(op, params).map(Self::MessageCompleted),
            "message.discarded" => read(op, params).map(Self::MessageDiscarded),
            "message.retracted" => read(op, params).map(Self::MessageRetracted),
            "thinking.delta" => read(op, params).map(Self::ThinkingDelta),
            "thinking.completed" => read(op, params).map(Self::ThinkingCompleted),
            "tool.delta" => read(op, params).map(Self::ToolDelta),
            "tool.discarded" => read(op, params).map(Self::ToolDiscarded),
            "tool.started" => read(op, params).map(Self::ToolStarted),
            "tool.completed" => read(op, params).map(Self::ToolCompleted),
            "task.updated" => read(op, params).map(Self::TaskUpdated),
            "mcp.updated" => read(op, params).map(Self::McpUpdated),
            "shell.output" => read(op, params).map(Self::ShellOutput),
            "usage.updated" => read(op, params).map(Self::UsageUpdated),
            "quota.updated" => read(op, params).map(Self::QuotaUpdated),
            "commands.updated" => read(op, params).map(Self::CommandsUpdated),
            "notice" => read(op, params).map(Self::Notice),
            "error" => read(op, params).map(Self::Error),
            "turn.completed" => read(op, params).map(Self::TurnCompleted),
            "work.completed" => read(op, params).map(Self::WorkCompleted),
            "item.updated" => read(op, params).map(Self::ItemUpdated),
            "item.delta" => read(op, params).map(Self::ItemDelta),
            "item.removed" => read(op, params).map(Self::ItemRemoved),
            "request.cancelled" => read(op, params).map(Self::RequestCancelled),
            "cli.raw" => read(op, params).map(Self::CliRaw),
            "peer.receipt" => read(op, params).map(Self::PeerReceipt),
            _ => Ok(Self::unknown(op, params)),
        }
    }
}

/// A type for each op, which gives a [`Call`] its setters and its result.
pub mod op {
    use super::wire;

    /// `sidecar.read`
    pub enum SidecarRead {}
    impl crate::Op for SidecarRead {
        const NAME: &'static str = "sidecar.read";
        type Result = wire::SidecarDetails;
    }

    /// `session.open`
    pub enum SessionOpen {}
    impl crate::Op for SessionOpen {
        const NAME: &'static str = "session.open";
        type Result = wire::Opened;
    }

    /// `session.start`
    pub enum SessionStart {}
    impl crate::Op for SessionStart {
        const NAME: &'static str = "session.start";
        type Result = wire::State;
    }

    /// `session.resume`
    pub enum SessionResume {}
    impl crate::Op for SessionResume {
        const NAME: &'static str = "session.resume";
        type Result = wire::State;
    }

    /// `session.attach`
    pub enum SessionAttach {}
    impl crate::Op for SessionAttach {
        const NAME: &'static str = "session.attach";
        type Result = wire::Attached;
    }

    /// `session.detach`
    pub enum SessionDetach {}
    impl crate::Op for SessionDetach {
        const NAME: &'static str = "session.detach";
        type Result = wire::Done;
    }

    /// `session.history`
    pub enum SessionHistory {}
    impl crate::Op for SessionHistory {
        const NAME: &'static str = "session.history";
        type Result = wire::HistoryPage;
    }

    /// `timeline.read`
    pub enum TimelineRead {}
    impl crate::Op for TimelineRead {
        const NAME: &'static str = "timeline.read";
        type Result = wire::TimelinePage;
    }

    /// `timeline.unfollow`
    pub enum TimelineUnfollow {}
    impl crate::Op for TimelineUnfollow {
        const NAME: &'static str = "timeline.unfollow";
        type Result = wire::Done;
    }

    /// `session.list`
    pub enum SessionList {}
    impl crate::Op for SessionList {
        const NAME: &'static str = "session.list";
        type Result = wire::SessionPage;
    }

    /// `session.import`
    pub enum SessionImport {}
    impl crate::Op for SessionImport {
        const NAME: &'static str = "session.import";
        type Result = wire::Imported;
    }

    /// `request.cancel`
    pub enum RequestCancel {}
    impl crate::Op for RequestCancel {
        const NAME: &'static str = "request.cancel";
        type Result = wire::Cancellation;
    }

    /// `profile.list`
    pub enum ProfileList {}
    impl crate::Op for ProfileList {
        const NAME: &'static str = "profile.list";
        type Result = wire::ProfileListResult;
    }

    /// `account.read`
    pub enum AccountRead {}
    impl crate::Op for AccountRead {
        const NAME: &'static str = "account.read";
        type Result = wire::LoginStatus;
    }

    /// `peer.list`
    pub enum PeerList {}
    impl crate::Op for PeerList {
        const NAME: &'static str = "peer.list";
        type Result = wire::PeerListResult;
    }

    /// `peer.send`
    pub enum PeerSend {}
    impl crate::Op for PeerSend {
        const NAME: &'static str = "peer.send";
        type Result = wire::PeerSendResult;
    }

    /// `peer.rename`
    pub enum PeerRename {}
    impl crate::Op for PeerRename {
        const NAME: &'static str = "peer.rename";
        type Result = wire::PeerRenameResult;
    }

    /// `session.read`
    pub enum SessionRead {}
    impl crate::Op for SessionRead {
        const NAME: &'static str = "session.read";
        type Result = wire::SessionDetails;
    }

    /// `session.wake`
    pub enum SessionWake {}
    impl crate::Op for SessionWake {
        const NAME: &'static str = "session.wake";
        type Result = wire::State;
    }

    /// `session.close`
    pub enum SessionClose {}
    impl crate::Op for SessionClose {
        const NAME: &'static str = "session.close";
        type Result = wire::Done;
    }

    /// `session.rename`
    pub enum SessionRename {}
    impl crate::Op for SessionRename {
        const NAME: &'static str = "session.rename";
        type Result = wire::Done;
    }

    /// `session.tag`
    pub enum SessionTag {}
    impl crate::Op for SessionTag {
        const NAME: &'static str = "session.tag";
        type Result = wire::Done;
    }

    /// `session.archive`
    pub enum SessionArchive {}
    impl crate::Op for SessionArchive {
        const NAME: &'static str = "session.archive";
        type Result = wire::Done;
    }

    /// `session.delete`
    pub enum SessionDelete {}
    impl crate::Op for SessionDelete {
        const NAME: &'static str = "session.delete";
        type Result = wire::Done;
    }

    /// `session.export`
    pub enum SessionExport {}
    impl crate::Op for SessionExport {
        const NAME: &'static str = "session.export";
        type Result = wire::Exported;
    }

    /// `session.rewind`
    pub enum SessionRewind {}
    impl crate::Op for SessionRewind {
        const NAME: &'static str = "session.rewind";
        type Result = wire::Rewound;
    }

    /// `changes.read`
    pub enum ChangesRead {}
    impl crate::Op for ChangesRead {
        const NAME: &'static str = "changes.read";
        type Result = wire::ChangedFiles;
    }

    /// `changes.revert`
    pub enum ChangesRevert {}
    impl crate::Op for ChangesRevert {
        const NAME: &'static str = "changes.revert";
        type Result = wire::Reverted;
    }

    /// `session.context`
    pub enum SessionContext {}
    impl crate::Op for SessionContext {
        const NAME: &'static str = "session.context";
        type Result = wire::ContextUsage;
    }

    /// `input.submit`
    pub enum InputSubmit {}
    impl crate::Op for InputSubmit {
        const NAME: &'static str = "input.submit";
        type Result = wire::Submitted;
    }

    /// `turn.interrupt`
    pub enum TurnInterrupt {}
    impl crate::Op for TurnInterrupt {
        const NAME: &'static str = "turn.interrupt";
        type Result = wire::Interrupted;
    }

    /// `session.configure`
    pub enum SessionConfigure {}
    impl crate::Op for SessionConfigure {
        const NAME: &'static str = "session.configure";
        type Result = wire::State;
    }

    /// `model.set`
    pub enum ModelSet {}
    impl crate::Op for ModelSet {
        const NAME: &'static str = "model.set";
        type Result = wire::ModelSet;
    }

    /// `permission.set`
    pub enum PermissionSet {}
    impl crate::Op for PermissionSet {
        const NAME: &'static str = "permission.set";
        type Result = wire::PermissionSet;
    }

    /// `tools.set`
    pub enum ToolsSet {}
    impl crate::Op for ToolsSet {
        const NAME: &'static str = "tools.set";
        type Result = wire::Done;
    }

    /// `mcp.list`
    pub enum McpList {}
    impl crate::Op for McpList {
        const NAME: &'static str = "mcp.list";
        type Result = wire::McpServerList;
    }

    /// `mcp.reconnect`
    pub enum McpReconnect {}
    impl crate::Op for McpReconnect {
        const NAME: &'static str = "mcp.reconnect";
        type Result = wire::McpServerDetails;
    }

    /// `mcp.login`
    pub enum McpLogin {}
    impl crate::Op for McpLogin {
        const NAME: &'static str = "mcp.login";
        type Result = wire::McpLoginStep;
    }

    /// `task.stop`
    pub enum TaskStop {}
    impl crate::Op for TaskStop {
        const NAME: &'static str = "task.stop";
        type Result = wire::Done;
    }

    /// `tool.background`
    pub enum ToolBackground {}
    impl crate::Op for ToolBackground {
        const NAME: &'static str = "tool.background";
        type Result = wire::Backgrounded;
    }

    /// `files.suggest`
    pub enum FilesSuggest {}
    impl crate::Op for FilesSuggest {
        const NAME: &'static str = "files.suggest";
        type Result = wire::SuggestedFiles;
    }

    /// `side.ask`
    pub enum SideAsk {}
    impl crate::Op for SideAsk {
        const NAME: &'static str = "side.ask";
        type Result = wire::SideAnswer;
    }

    /// `cli.control`
    pub enum CliControl {}
    impl crate::Op for CliControl {
        const NAME: &'static str = "cli.control";
        type Result = serde_json::Value;
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl<Output> Session<Output> {
    /// Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
    /// stored, or running in another process. A page holds the newest `limit` items, or fewer once it
    /// passes 16 MiB.
    ///
    /// With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
    /// delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
    /// the connection.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is open or stored.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    /// - `limitReached`: 1,024 sessions are followed.
    /// - `internal`: The transcript can't be read.
    pub fn read_timeline(&self) -> Call<op::TimelineRead> {
        self.call()
    }

    /// Ends the `item.*` events of a session for this connection. It also succeeds if there were none.
    pub fn unfollow_timeline(&self) -> Call<op::TimelineUnfollow> {
        self.call()
    }

    /// Reads a session's state, what it offers, and its open requests to the host.
    pub fn read(&self) -> Call<op::SessionRead> {
        self.call()
    }

    /// Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user
    /// starts to type, and the answer to their prompt begins sooner. For a session that is awake,
    /// `--sleep-after` counts anew.
    ///
    /// Errors: those of `session.resume`. The session then stays asleep.
    pub fn wake(&self) -> Call<op::SessionWake> {
        self.call()
    }

    /// Sets the title of a session, open or stored.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is open or stored.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn rename(&self, title: impl Into<String>) -> Call<op::SessionRename> {
        self.call().with("title", Into::<String>::into(title))
    }

    /// Sets or removes the tag of a session, open or stored.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it has had no prompt yet.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn tag(&self, tag: impl Into<String>) -> Call<op::SessionTag> {
        self.call().with("tag", Into::<String>::into(tag))
    }

    /// Marks a session, open or stored, as archived or not. It stays in the list.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it has had no prompt yet.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn archive(&self, archived: bool) -> Call<op::SessionArchive> {
        self.call().with("archived", archived)
    }

    /// Removes a stored session: all its transcripts, its record, subagents, large tool results, task
    /// lists, checkpoints and plans.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is stored.
    /// - `sessionInUse`: It is open here or in another process.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn delete(&self) -> Call<op::SessionDelete> {
        self.call()
    }

    /// Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
    /// restrictions and choices, and no credential and nothing that widens its rights.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
    /// - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
    ///   the export.
    /// - `limitReached`: The session has over 16 GiB or over 20,000 files.
    /// - `malformedRequest`: `path` can't be written.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn export(&self, path: impl Into<std::path::PathBuf>) -> Call<op::SessionExport> {
        self.call().with("path", Into::<std::path::PathBuf>::into(path))
    }

    /// Removes a turn and all after it. The session goes on in the same transcript, unless the rewind
    /// undoes a compaction: then `transcript_id` changes.
    ///
    /// Errors:
    /// - `unknownTurn`: The session has no turn `before_turn`.
    /// - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
    /// - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
    /// - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer.
    pub fn rewind(&self, before_turn: uuid::Uuid) -> Call<op::SessionRewind> {
        self.call().with("before_turn", before_turn)
    }

    /// Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does
    /// not wake the session.
    ///
    /// Errors:
    /// - `unknownTurn`: The session has had no such turn.
    /// - `unsupported`: The session lacks the option `track_changes`.
    pub fn read_changes(&self) -> Call<op::ChangesRead> {
        self.call()
    }

    /// Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What
    /// others have written since is kept: a file is merged, or else stays as it is. The model is told
    /// before its next turn.
    ///
    /// Errors:
    /// - `unknownTurn`: The session has had no such turn.
    /// - `malformedRequest`: No revert of this session gave that `undo_id`.
    /// - `sessionBusy`: A turn runs, or a call of the session may be writing.
    /// - `unsupported`: The session lacks the option `track_changes`.
    pub fn revert_changes(&self) -> Call<op::ChangesRevert> {
        self.call()
    }

    /// Tells how full the model's context is.
    pub fn context(&self) -> Call<op::SessionContext> {
        self.call()
    }

    /// Ends the named turn, or else the running one and all queued ones. The response follows their
    /// `turn.completed`. Background tasks go on unless `stop_tasks` is set.
    ///
    /// A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was
    /// not reading does not count.
    ///
    /// Errors:
    /// - `unknownTurn`: The session has had no such turn.
    pub fn interrupt(&self) -> Call<op::TurnInterrupt> {
        self.call()
    }

    /// Changes options of an open session, and gives its state. Each param replaces the option of that name
    /// as a whole, and is checked as at a start. Either all of them change or none does. The change applies
    /// at once, also to a running turn, and lasts when the session sleeps.
    ///
    /// A CLI can't drop a rule, a folder or a setting that it started with. For such a change the sidecar
    /// starts a new CLI.
    ///
    /// Errors:
    /// - `sessionBusy`: The change needs a new CLI, and a turn or a task runs.
    /// - `unsupported`: The change needs a new CLI, and the session has `persist: false`.
    /// - `permissionModeRefused`: The settings name a mode that is not permitted.
    pub fn configure(&self) -> Call<op::SessionConfigure> {
        self.call()
    }

    /// Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the
    /// model is put back.
    ///
    /// Errors:
    /// - `cliFailed`: There is no such model, or the CLI refused the `effort`.
    pub fn set_model(&self, model: impl Into<String>) -> Call<op::ModelSet> {
        self.call().with("model", Into::<String>::into(model))
    }

    /// Changes the permission mode. It applies at once, so also to queued turns.
    ///
    /// Errors:
    /// - `permissionModeRefused`: The mode is unknown or not permitted.
    pub fn set_permission_mode(&self, permission_mode: wire::PermissionMode) -> Call<op::PermissionSet> {
        self.call().with("permission_mode", permission_mode)
    }

    /// Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes
    /// a session that sleeps. A server that is still `pending` gets an `mcp.updated` later.
    pub fn list_mcp_servers(&self) -> Call<op::McpList> {
        self.call()
    }

    /// Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a
    /// result too, with the status `failed` or `needs-auth`.
    ///
    /// Errors:
    /// - `malformedRequest`: No server has that `name`.
    pub fn reconnect_mcp(&self, name: impl Into<String>) -> Call<op::McpReconnect> {
        self.call().with("name", Into::<String>::into(name))
    }

    /// Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a
    /// browser. Once the user has agreed, the server connects and `mcp.updated` says so. The session stays
    /// awake for that, for up to 5 minutes. The CLI stores the token, so later sessions need no login.
    ///
    /// Errors:
    /// - `malformedRequest`: No server has that `name`.
    /// - `cliFailed`: The server has no such login, or `callback_url` was not accepted.
    pub fn login_mcp(&self, name: impl Into<String>) -> Call<op::McpLogin> {
        self.call().with("name", Into::<String>::into(name))
    }

    /// Stops one background task. It also succeeds for a task that is over or unknown.
    pub fn stop_task(&self, task_id: impl Into<String>) -> Call<op::TaskStop> {
        self.call().with("task_id", Into::<String>::into(task_id))
    }

    /// Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its
    /// call then completes, and the turn goes on. The CLI can move a command only from its third second on,
    /// so the response may take that long.
    pub fn background_tool(&self, tool_id: impl Into<String>) -> Call<op::ToolBackground> {
        self.call().with("tool_id", Into::<String>::into(tool_id))
    }

    /// Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours
    /// `.gitignore`.
    ///
    /// Errors:
    /// - `malformedRequest`: `query` is over 4,096 bytes.
    pub fn suggest_files(&self, query: impl Into<String>) -> Call<op::FilesSuggest> {
        self.call().with("query", Into::<String>::into(query))
    }

    /// Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no
    /// tools, and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels
    /// this one question and nothing else.
    ///
    /// Errors:
    /// - `timeout`: `timeout_ms` has passed.
    /// - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
    ///   provider's text is not passed on.
    pub fn ask_aside(&self, question: impl Into<String>) -> Call<op::SideAsk> {
        self.call().with("question", Into::<String>::into(question))
    }

    /// Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both
    /// follow the CLI's version.
    ///
    /// Errors:
    /// - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when
    ///   the session wakes.
    pub fn control_cli(&self, request: impl serde::Serialize) -> Call<op::CliControl> {
        self.call().with("request", request)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Sidecar {
    /// Reads the state of every open session. A daemon's host finds its sessions again with this.
    pub fn read(&self) -> Call<op::SidecarRead> {
        self.call()
    }

    /// Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
    /// stored, or running in another process. A page holds the newest `limit` items, or fewer once it
    /// passes 16 MiB.
    ///
    /// With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
    /// delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
    /// the connection.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is open or stored.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    /// - `limitReached`: 1,024 sessions are followed.
    /// - `internal`: The transcript can't be read.
    pub fn read_timeline(&self, session_id: uuid::Uuid) -> Call<op::TimelineRead> {
        self.call().with("session_id", session_id)
    }

    /// Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file
    /// again, or a later export of the same session, replaces what is stored.
    ///
    /// Errors:
    /// - `malformedRequest`: The file is missing, cut short or damaged, or `cwd` is no directory.
    /// - `unsupported`: The file has a newer format.
    /// - `limitReached`: The session has over 16 GiB or over 20,000 files.
    /// - `importConflict`: The stored session has a turn, a rewind, a title or a tag that the file lacks.
    /// - `sessionInUse`: The session is open here or in another process.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn import_session(&self, path: impl Into<std::path::PathBuf>) -> Call<op::SessionImport> {
        self.call().with("path", Into::<std::path::PathBuf>::into(path))
    }

    /// Lists this user's profiles. A profile is a config directory of Claude Code.
    ///
    /// Errors:
    /// - `unknownProfile`: The profiles file is broken.
    pub fn list_profiles(&self) -> Call<op::ProfileList> {
        self.call()
    }

    /// Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model.
    /// The user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a
    /// terminal.
    ///
    /// Errors:
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    /// - `cliNotFound`: No CLI was found.
    /// - `cliFailed`: The CLI gave no usable answer.
    /// - `timeout`: The CLI took over 30 s.
    /// - `unsupported`: The CLI has no `auth status`.
    pub fn read_account(&self) -> Call<op::AccountRead> {
        self.call()
    }

    /// Lists the Claude Code sessions that run on this machine, terminals included.
    ///
    /// Errors:
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn list_peers(&self) -> Call<op::PeerList> {
        self.call()
    }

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
    pub fn send_to_peer(&self, to: impl Into<String>, text: impl Into<String>, from: impl Into<String>) -> Call<op::PeerSend> {
        self.call().with("to", Into::<String>::into(to)).with("text", Into::<String>::into(text)).with("from", Into::<String>::into(from))
    }

    /// Asks a running session to take a name.
    ///
    /// Errors: those of `peer.send`.
    pub fn rename_peer(&self, to: impl Into<String>, name: impl Into<String>) -> Call<op::PeerRename> {
        self.call().with("to", Into::<String>::into(to)).with("name", Into::<String>::into(name))
    }

    /// Sets the title of a session, open or stored.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is open or stored.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn rename_session(&self, session_id: uuid::Uuid, title: impl Into<String>) -> Call<op::SessionRename> {
        self.call().with("session_id", session_id).with("title", Into::<String>::into(title))
    }

    /// Sets or removes the tag of a session, open or stored.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it has had no prompt yet.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn tag_session(&self, session_id: uuid::Uuid, tag: impl Into<String>) -> Call<op::SessionTag> {
        self.call().with("session_id", session_id).with("tag", Into::<String>::into(tag))
    }

    /// Marks a session, open or stored, as archived or not. It stays in the list.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it has had no prompt yet.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn archive_session(&self, session_id: uuid::Uuid, archived: bool) -> Call<op::SessionArchive> {
        self.call().with("session_id", session_id).with("archived", archived)
    }

    /// Removes a stored session: all its transcripts, its record, subagents, large tool results, task
    /// lists, checkpoints and plans.
    ///
    /// Errors:
    /// - `unknownSession`: No such session is stored.
    /// - `sessionInUse`: It is open here or in another process.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn delete_session(&self, session_id: uuid::Uuid) -> Call<op::SessionDelete> {
        self.call().with("session_id", session_id)
    }

    /// Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
    /// restrictions and choices, and no credential and nothing that widens its rights.
    ///
    /// Errors:
    /// - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
    /// - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
    ///   the export.
    /// - `limitReached`: The session has over 16 GiB or over 20,000 files.
    /// - `malformedRequest`: `path` can't be written.
    /// - `unknownProfile`: No profile has that name, or the profiles file is broken.
    pub fn export_session(&self, session_id: uuid::Uuid, path: impl Into<std::path::PathBuf>) -> Call<op::SessionExport> {
        self.call().with("session_id", session_id).with("path", Into::<std::path::PathBuf>::into(path))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl<Output> Options<Output> {
    /// The session, by its id or by that of any transcript it has had. Default: a new one.
    pub fn session_id(self, session_id: uuid::Uuid) -> Self {
        self.with("session_id", session_id)
    }

    /// Go on with what the session had open when it was closed or its sidecar ended: the turn that was cut,
    /// and then the queued prompts. Each runs once, under the `turn_id` that it had. With nothing open, do
    /// nothing.
    pub fn continue_turn(self, continue_turn: bool) -> Self {
        self.with("continue_turn", continue_turn)
    }

    /// An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
    /// paths start at it, and `~` is not expanded.
    pub fn cwd(self, cwd: impl Into<std::path::PathBuf>) -> Self {
        self.with("cwd", Into::<std::path::PathBuf>::into(cwd))
    }

    /// Further existing directories that the tools may use.
    pub fn add_dirs(self, add_dirs: impl IntoIterator<Item = impl Into<std::path::PathBuf>>) -> Self {
        self.with("add_dirs", add_dirs.into_iter().map(Into::<std::path::PathBuf>::into).collect::<Vec<_>>())
    }

    /// An alias or a full model id.
    pub fn model(self, model: impl Into<String>) -> Self {
        self.with("model", Into::<String>::into(model))
    }

    /// The model to use when the first is overloaded.
    pub fn fallback_model(self, fallback_model: impl Into<String>) -> Self {
        self.with("fallback_model", Into::<String>::into(fallback_model))
    }

    pub fn effort(self, effort: wire::Effort) -> Self {
        self.with("effort", effort)
    }

    /// Whether the model thinks, and whether the thinking events hold a summary of its reasoning.
    pub fn thinking(self, thinking: wire::Thinking) -> Self {
        self.with("thinking", thinking)
    }

    /// Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
    /// that the CLI is not known to allow raises a notice.
    pub fn betas(self, betas: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("betas", betas.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// The most model replies in one turn.
    pub fn max_turns(self, max_turns: u64) -> Self {
        self.with("max_turns", max_turns)
    }

    /// The most that this start or resume may spend. It is checked after each reply, so it can be overshot.
    pub fn max_budget_usd(self, max_budget_usd: f64) -> Self {
        self.with("max_budget_usd", max_budget_usd)
    }

    /// How often a failed request to the model is tried again.
    pub fn max_retries(self, max_retries: u64) -> Self {
        self.with("max_retries", max_retries)
    }

    /// Which tool calls ask. Default: `default`.
    pub fn permission_mode(self, permission_mode: wire::PermissionMode) -> Self {
        self.with("permission_mode", permission_mode)
    }

    /// Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
    /// and one that can't match raises a notice.
    pub fn allowed_tools(self, allowed_tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("allowed_tools", allowed_tools.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
    /// replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
    /// raises a notice.
    pub fn disallowed_tools(self, disallowed_tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("disallowed_tools", disallowed_tools.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// The only built-in tools offered; an empty list is none, and `["default"]` is all. A name that the
    /// CLI doesn't know raises a notice.
    pub fn builtin_tools(self, builtin_tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("builtin_tools", builtin_tools.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
    /// together with `dontAsk`.
    pub fn ask_all(self, ask_all: bool) -> Self {
        self.with("ask_all", ask_all)
    }

    /// Replaces Claude Code's own prompt. It may have any length.
    pub fn system_prompt(self, system_prompt: impl Into<String>) -> Self {
        self.with("system_prompt", Into::<String>::into(system_prompt))
    }

    /// Follows the system prompt.
    pub fn append_system_prompt(self, append_system_prompt: impl Into<String>) -> Self {
        self.with("append_system_prompt", Into::<String>::into(append_system_prompt))
    }

    /// The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
    /// MCP servers unasked, so name them only for folders that you trust. A resume without this option
    /// keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
    /// session had loaded.
    pub fn setting_sources(self, setting_sources: impl IntoIterator<Item = wire::SettingSource>) -> Self {
        self.with("setting_sources", setting_sources.into_iter().collect::<Vec<_>>())
    }

    /// Load the project's instructions as a terminal does, and nothing else of the folder: each
    /// `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
    /// subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
    /// `CLAUDE.md`. Default: true.
    pub fn project_instructions(self, project_instructions: bool) -> Self {
        self.with("project_instructions", project_instructions)
    }

    /// Apply the deny and ask rules in the folder's `.claude/settings.json` and
    /// `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
    /// be read refuses the start. Default: true.
    pub fn project_restrictions(self, project_restrictions: bool) -> Self {
        self.with("project_restrictions", project_restrictions)
    }

    /// Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
    /// are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
    /// one leading `/` starts at the file's folder, or at `cwd` for an object.
    pub fn settings(self, settings: wire::Settings) -> Self {
        self.with("settings", settings)
    }

    /// MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused.
    pub fn mcp_servers(self, mcp_servers: impl serde::Serialize) -> Self {
        self.with("mcp_servers", mcp_servers)
    }

    /// Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
    /// refused.
    pub fn agents(self, agents: impl serde::Serialize) -> Self {
        self.with("agents", agents)
    }

    /// The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
    /// or of the loaded settings, or `default` for none. Another name is refused.
    pub fn agent(self, agent: impl Into<String>) -> Self {
        self.with("agent", Into::<String>::into(agent))
    }

    /// The only skills that the model is offered; an empty list is none. Default: all that are found.
    pub fn skills(self, skills: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("skills", skills.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Replaces the steps that the model is told to follow in plan mode.
    pub fn plan_mode_instructions(self, plan_mode_instructions: impl Into<String>) -> Self {
        self.with("plan_mode_instructions", Into::<String>::into(plan_mode_instructions))
    }

    /// Folders of plugins to load.
    pub fn plugin_dirs(self, plugin_dirs: impl IntoIterator<Item = impl Into<std::path::PathBuf>>) -> Self {
        self.with("plugin_dirs", plugin_dirs.into_iter().map(Into::<std::path::PathBuf>::into).collect::<Vec<_>>())
    }

    /// Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
    /// session that brings its own credential or gateway gets no credential of the sidecar's.
    pub fn env(self, env: impl serde::Serialize) -> Self {
        self.with("env", env)
    }

    /// With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
    /// the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
    /// CLI's opt-outs. A resume keeps this. Default: true.
    pub fn inherit_env(self, inherit_env: bool) -> Self {
        self.with("inherit_env", inherit_env)
    }

    /// The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
    /// restarts none. The Python and TypeScript clients fill it in from the caller's span.
    pub fn trace_context(self, trace_context: wire::TraceContext) -> Self {
        self.with("trace_context", trace_context)
    }

    /// A name from `profile.list`.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// The folder for the session's login, user settings and history, which is made if it is missing. A
    /// relative one starts at the host's folder. A stored session is found only in its own, so give the
    /// same folder to every op that takes one. It is refused together with `profile`.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }

    /// Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
    /// if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
    /// branch stay when the session ends.
    pub fn worktree(self, worktree: impl Into<String>) -> Self {
        self.with("worktree", Into::<String>::into(worktree))
    }

    /// A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
    /// have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
    /// checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
    /// root that is no plain object as `{"value": ...}`, and the host gets it unwrapped.
    pub fn output_schema(self, output_schema: impl serde::Serialize) -> Self {
        self.with("output_schema", output_schema)
    }

    /// Keep what `session.rewind` needs to restore files. It is the default of `track_changes`.
    pub fn checkpoints(self, checkpoints: bool) -> Self {
        self.with("checkpoints", checkpoints)
    }

    /// Follow what the agent changes in files, through shell commands too, for `changes` in
    /// `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`.
    pub fn track_changes(self, track_changes: bool) -> Self {
        self.with("track_changes", track_changes)
    }

    /// Other local processes may start turns here, and the model may list and message this user's other
    /// sessions.
    pub fn accept_peer_messages(self, accept_peer_messages: bool) -> Self {
        self.with("accept_peer_messages", accept_peer_messages)
    }

    /// The session's title.
    pub fn title(self, title: impl Into<String>) -> Self {
        self.with("title", Into::<String>::into(title))
    }

    /// Keep a transcript and a record. Default: true.
    pub fn persist(self, persist: bool) -> Self {
        self.with("persist", persist)
    }

    /// Send the delta events. Default: true.
    pub fn deltas(self, deltas: bool) -> Self {
        self.with("deltas", deltas)
    }

    /// Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
    /// `unsupported`.
    pub fn live_output(self, live_output: bool) -> Self {
        self.with("live_output", live_output)
    }

    /// Give the model its tools for a list of things to do, and keep that list in the state's `todos`.
    pub fn todos(self, todos: bool) -> Self {
        self.with("todos", todos)
    }

    /// Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
    /// call, an open request to the host or a compaction does not count. Nothing is stopped.
    pub fn stall_after_ms(self, stall_after_ms: u64) -> Self {
        self.with("stall_after_ms", stall_after_ms)
    }

    /// A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
    /// `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
    /// this option.
    pub fn wait_for_quota(self, wait_for_quota: bool) -> Self {
        self.with("wait_for_quota", wait_for_quota)
    }

    /// Send each line of the CLI as `cli.raw`.
    pub fn raw_events(self, raw_events: bool) -> Self {
        self.with("raw_events", raw_events)
    }

    /// Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
    /// or the CLI doesn't know it.
    pub fn extra_args(self, extra_args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("extra_args", extra_args.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Continue in a copy, and leave the stored session as it is.
    pub fn fork(self, fork: bool) -> Self {
        self.with("fork", fork)
    }

    /// With `fork`: the fork's conversation ends before this turn.
    pub fn before_turn(self, before_turn: uuid::Uuid) -> Self {
        self.with("before_turn", before_turn)
    }

    /// With `fork`: the id to give the copy. Default: a new one.
    pub fn new_session_id(self, new_session_id: uuid::Uuid) -> Self {
        self.with("new_session_id", new_session_id)
    }

    /// Open the session with the status `asleep`, and start no CLI until an op needs one. What only a CLI
    /// can tell is missing until then: the state's `model` is the option's or `default`, `session.read`
    /// lists no models, commands or agents, and an option that the CLI rejects fails the wake. It is
    /// refused together with `continue_turn`, `accept_peer_messages` and `persist: false`.
    pub fn asleep(self, asleep: bool) -> Self {
        self.with("asleep", asleep)
    }

    /// The `seq` of the last event that the host has, or 0 for all. Absent: only the running turn so far.
    /// One from before the session was last closed counts as absent.
    pub fn after_seq(self, after_seq: u64) -> Self {
        self.with("after_seq", after_seq)
    }

    /// Get the events, and none of the requests.
    pub fn watch(self, watch: bool) -> Self {
        self.with("watch", watch)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Prompt {
    pub fn mode(self, mode: wire::Mode) -> Self {
        self.with("mode", mode)
    }

    /// Turns slash commands and `@file` off, for text that the user did not type.
    pub fn literal(self, literal: bool) -> Self {
        self.with("literal", literal)
    }

    /// An unused UUID. Default: a new one.
    pub fn turn_id(self, turn_id: uuid::Uuid) -> Self {
        self.with("turn_id", turn_id)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Decision {
    /// What the model is told about a denial. Default: `<tool_name> was refused`.
    pub fn message(self, message: impl Into<String>) -> Self {
        self.with("message", Into::<String>::into(message))
    }

    /// Replaces the call's whole input.
    pub fn updated_input(self, updated_input: impl serde::Serialize) -> Self {
        self.with("updated_input", updated_input)
    }

    /// The suggestions that the user picked.
    pub fn updated_permissions(self, updated_permissions: impl IntoIterator<Item = wire::PermissionUpdate>) -> Self {
        self.with("updated_permissions", updated_permissions.into_iter().collect::<Vec<_>>())
    }

    /// For AskUserQuestion: the chosen labels, by question.
    pub fn answers(self, answers: impl serde::Serialize) -> Self {
        self.with("answers", answers)
    }

    /// With a denial: end the turn too.
    pub fn interrupt(self, interrupt: bool) -> Self {
        self.with("interrupt", interrupt)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionHistory> {
    /// The session's directory, which is looked at first.
    pub fn cwd(self, cwd: impl Into<std::path::PathBuf>) -> Self {
        self.with("cwd", Into::<std::path::PathBuf>::into(cwd))
    }

    /// The profile that holds the session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }

    /// The most messages on the page. Default 100.
    pub fn limit(self, limit: u64) -> Self {
        self.with("limit", limit)
    }

    /// The `next_cursor` of the previous page.
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        self.with("cursor", Into::<String>::into(cursor))
    }

    /// Read the history of the subagent that this tool call launched.
    pub fn tool_id(self, tool_id: impl Into<String>) -> Self {
        self.with("tool_id", Into::<String>::into(tool_id))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::TimelineRead> {
    /// The session's directory, which is looked at first.
    pub fn cwd(self, cwd: impl Into<std::path::PathBuf>) -> Self {
        self.with("cwd", Into::<std::path::PathBuf>::into(cwd))
    }

    /// The profile that holds the session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }

    /// The most items on the page. A subagent's items come with their call and don't count. Default 100.
    pub fn limit(self, limit: u64) -> Self {
        self.with("limit", limit)
    }

    /// The `next_cursor` of the previous page.
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        self.with("cursor", Into::<String>::into(cursor))
    }

    /// Send `item.updated`, `item.delta` and `item.removed` from this page on, until `timeline.unfollow`.
    pub fn follow(self, follow: bool) -> Self {
        self.with("follow", follow)
    }

    /// With `follow`: leave out the events that the items repeat, which are `message.*`, `thinking.*`,
    /// `tool.*` and `shell.output`.
    pub fn only(self, only: bool) -> Self {
        self.with("only", only)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionList> {
    /// Only the sessions of this directory. Default: those of every directory.
    pub fn cwd(self, cwd: impl Into<std::path::PathBuf>) -> Self {
        self.with("cwd", Into::<std::path::PathBuf>::into(cwd))
    }

    /// The profile that holds the sessions.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }

    /// Only sessions with this text in their title, a prompt or a reply. Case is ignored.
    pub fn query(self, query: impl Into<String>) -> Self {
        self.with("query", Into::<String>::into(query))
    }

    /// The most sessions on the page. Default 100.
    pub fn limit(self, limit: u64) -> Self {
        self.with("limit", limit)
    }

    /// The `next_cursor` of the previous page.
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        self.with("cursor", Into::<String>::into(cursor))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionImport> {
    /// The directory that the session goes on in. Default: where it is stored already, or else the
    /// sidecar's own.
    pub fn cwd(self, cwd: impl Into<std::path::PathBuf>) -> Self {
        self.with("cwd", Into::<std::path::PathBuf>::into(cwd))
    }

    /// The profile to store it in.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::AccountRead> {
    /// The profile whose login is read. Default: the sidecar's own.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::PeerList> {
    /// Only this profile's sessions. Default: those of all profiles.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// Only sessions with this text in their name, `cwd` or id, ignoring case.
    pub fn query(self, query: impl Into<String>) -> Self {
        self.with("query", Into::<String>::into(query))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::PeerSend> {
    /// The sender's name as people see it, cut at 64 characters.
    pub fn from_name(self, from_name: impl Into<String>) -> Self {
        self.with("from_name", Into::<String>::into(from_name))
    }

    /// Default: `next`.
    pub fn priority(self, priority: wire::PeerPriority) -> Self {
        self.with("priority", priority)
    }

    /// The final receipt comes within this time. Default: 300,000.
    pub fn timeout_ms(self, timeout_ms: u64) -> Self {
        self.with("timeout_ms", timeout_ms)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionRename> {
    /// The profile of a stored session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionTag> {
    /// It replaces the session's tag. With none, or a blank one, the tag is removed.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        self.with("tag", Into::<String>::into(tag))
    }

    /// The profile of a stored session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionArchive> {
    /// The profile of a stored session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionDelete> {
    /// The profile of a stored session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionExport> {
    /// The profile of a stored session.
    pub fn profile(self, profile: impl Into<String>) -> Self {
        self.with("profile", Into::<String>::into(profile))
    }

    /// A config directory in place of a `profile`, as in the option of that name.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionRewind> {
    /// Also take back what those turns changed in files, as `changes.revert` does. It needs the option
    /// `checkpoints` or `track_changes`.
    pub fn files(self, files: bool) -> Self {
        self.with("files", files)
    }

    /// Only tell what would happen.
    pub fn dry_run(self, dry_run: bool) -> Self {
        self.with("dry_run", dry_run)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::ChangesRead> {
    /// Default: all turns of the session.
    pub fn turn_id(self, turn_id: uuid::Uuid) -> Self {
        self.with("turn_id", turn_id)
    }

    /// Only this file, or the files in this folder.
    pub fn path(self, path: impl Into<std::path::PathBuf>) -> Self {
        self.with("path", Into::<std::path::PathBuf>::into(path))
    }

    /// How many files to give at most. Default: 200. A page also ends after 8 MiB of patches.
    pub fn limit(self, limit: u64) -> Self {
        self.with("limit", limit)
    }

    /// The `next_cursor` of the page before.
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        self.with("cursor", Into::<String>::into(cursor))
    }

    /// The session must be of this config directory, or it is not found.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::ChangesRevert> {
    /// Default: all turns of the session.
    pub fn turn_id(self, turn_id: uuid::Uuid) -> Self {
        self.with("turn_id", turn_id)
    }

    /// Takes back the revert that gave this id. It does not go with `turn_id`.
    pub fn undo_id(self, undo_id: uuid::Uuid) -> Self {
        self.with("undo_id", undo_id)
    }

    /// Only these files, and the files in these folders.
    pub fn paths(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("paths", paths.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Only tell what would happen.
    pub fn dry_run(self, dry_run: bool) -> Self {
        self.with("dry_run", dry_run)
    }

    /// The session must be of this config directory, or it is not found.
    pub fn config_dir(self, config_dir: impl Into<std::path::PathBuf>) -> Self {
        self.with("config_dir", Into::<std::path::PathBuf>::into(config_dir))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::TurnInterrupt> {
    /// Default: the running turn and all queued ones.
    pub fn turn_id(self, turn_id: uuid::Uuid) -> Self {
        self.with("turn_id", turn_id)
    }

    /// Also stop the background tasks, and let no follow-up turn run.
    pub fn stop_tasks(self, stop_tasks: bool) -> Self {
        self.with("stop_tasks", stop_tasks)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SessionConfigure> {
    /// Going back to `default` needs a new CLI.
    pub fn effort(self, effort: wire::Effort) -> Self {
        self.with("effort", effort)
    }

    pub fn thinking(self, thinking: wire::Thinking) -> Self {
        self.with("thinking", thinking)
    }

    /// Further existing directories that the tools may use.
    pub fn add_dirs(self, add_dirs: impl IntoIterator<Item = impl Into<std::path::PathBuf>>) -> Self {
        self.with("add_dirs", add_dirs.into_iter().map(Into::<std::path::PathBuf>::into).collect::<Vec<_>>())
    }

    /// Rules that pre-approve tool calls. What the user has granted stays.
    pub fn allowed_tools(self, allowed_tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("allowed_tools", allowed_tools.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// Rules that remove tools or deny calls.
    pub fn disallowed_tools(self, disallowed_tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("disallowed_tools", disallowed_tools.into_iter().map(Into::<String>::into).collect::<Vec<_>>())
    }

    /// MCP servers by name. One whose definition is unchanged stays connected.
    pub fn mcp_servers(self, mcp_servers: impl serde::Serialize) -> Self {
        self.with("mcp_servers", mcp_servers)
    }

    /// Claude Code settings, or the path of a file, which is read now. `permissions` and `env` apply at
    /// once, and some other keys only once nothing runs in the session.
    pub fn settings(self, settings: wire::Settings) -> Self {
        self.with("settings", settings)
    }

    /// The agent that the session runs as, or `default` for none. Another agent needs a new CLI.
    pub fn agent(self, agent: impl Into<String>) -> Self {
        self.with("agent", Into::<String>::into(agent))
    }

    /// The settings files to load. Other sources need a new CLI.
    pub fn setting_sources(self, setting_sources: impl IntoIterator<Item = wire::SettingSource>) -> Self {
        self.with("setting_sources", setting_sources.into_iter().collect::<Vec<_>>())
    }

    /// Variables for the CLI and its shells. They always bring a new CLI, which also takes up a new login.
    pub fn env(self, env: impl serde::Serialize) -> Self {
        self.with("env", env)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::ModelSet> {
    /// Absent: the default model.
    pub fn model(self, model: impl Into<String>) -> Self {
        self.with("model", Into::<String>::into(model))
    }

    pub fn effort(self, effort: wire::Effort) -> Self {
        self.with("effort", effort)
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::McpLogin> {
    /// Finishes a login whose browser runs on another machine. It is the whole `localhost` address that the
    /// browser was sent to, and could not open.
    pub fn callback_url(self, callback_url: impl Into<String>) -> Self {
        self.with("callback_url", Into::<String>::into(callback_url))
    }
}

#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]
impl Call<op::SideAsk> {
    /// At most 20 earlier side questions, oldest first.
    pub fn history(self, history: impl IntoIterator<Item = wire::SideExchange>) -> Self {
        self.with("history", history.into_iter().collect::<Vec<_>>())
    }

    /// Default: 120,000.
    pub fn timeout_ms(self, timeout_ms: u64) -> Self {
        self.with("timeout_ms", timeout_ms)
    }
}
