// Generated from protocol/schema.json by scripts/generate. Do not edit.

/** The params and the result of each request of the host. */
export type Ops = {
  /**
   * Greets the sidecar. It must be the first frame.
   * Errors:
   * - `unsupportedVersion`: `protocol` is not 1. The sidecar exits.
   * - `daemonMismatch`: The running daemon was started with other flags. The process that the host
   *   spawned exits.
   * - `malformedRequest`: This is a second `hello`.
   */
  hello: {
    params: Hello;
    result: Greeting;
  };
  /** Reads the state of every open session. A daemon's host finds its sessions again with this. */
  "sidecar.read": {
    params: SidecarReadParams;
    result: SidecarDetails;
  };
  /**
   * Gives the session with this id, whatever state it is in: it attaches to one that is open, resumes
   * one that is stored, and else starts one. Unless it attached, `session.ready` is the very next frame
   * after the response.
   * A stored session comes back asleep, with its restrictions, its choices and its rights: its mode,
   * allow rules, grants, folders and `setting_sources`. `bypassPermissions` never comes back, and an
   * import brings no rights. An option that is given replaces the stored one. In an open session it
   * applies as by `session.configure`, if it differs. A deferred call goes on only under
   * `continue_turn`, or at the next wake.
   * Errors: those of `session.start`, `session.resume` and `session.configure`.
   */
  "session.open": {
    params: Open;
    result: Opened;
  };
  /**
   * Starts a new conversation. `session.ready` is the very next frame after the response.
   * If the start fails, the requests that were sent behind it are refused as `unknownSession`.
   * Errors:
   * - `sessionInUse`: A session with that id is open or stored already.
   * - `permissionModeRefused`: The mode is unknown or not permitted.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `cliNotFound`: No CLI was found.
   * - `unsupported`: The CLI is older than 2.1.285.
   * - `limitReached`: 1,024 sessions are open.
   */
  "session.start": {
    params: Start;
    result: State;
  };
  /**
   * Continues or forks a stored conversation. It finds the recorded `cwd` by itself. The session's
   * restrictions and choices come back, unless an option replaces them, and nothing that widens its
   * rights does. A fork is a copy, which is stored at once. It can fail as `session.start` does, too.
   * Errors:
   * - `unknownSession`: No such session is stored.
   * - `unknownTurn`: The session has no turn `before_turn`.
   * - `sessionInUse`: The session is open here or in another process. It can still be forked.
   * - `unsupported`: A later release wrote the session's record.
   */
  "session.resume": {
    params: Resume;
    result: State;
  };
  /**
   * Makes this connection a host of one of a daemon's sessions. A start or a resume attaches by itself.
   * An attach to a session that is still starting waits for it.
   * After the response come the events that the host missed, then the open requests under their old ids,
   * and then the live events.
   * Errors:
   * - `unknownSession`: No such session is open.
   * - `malformedRequest`: One of `tools` or `hooks` is not the session's. `session.open` changes them.
   * - `unsupported`: The sidecar runs without `--daemon`.
   */
  "session.attach": {
    params: Attach;
    result: Attached;
  };
  /**
   * Stops a session's events and requests for this connection. The session goes on.
   * Errors:
   * - `unknownSession`: No such session is open.
   * - `unsupported`: The sidecar runs without `--daemon`.
   */
  "session.detach": {
    params: Target;
    result: Done;
  };
  /**
   * Reads a page of a conversation, open or stored, and starts no CLI. History is what the user saw,
   * also before a compaction. A page holds the newest `limit` messages, or fewer once it passes 16 MiB.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `internal`: The transcript can't be read.
   */
  "session.history": {
    params: HistoryParams;
    result: HistoryPage;
  };
  /**
   * Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
   * stored, or running in another process. A page holds the newest `limit` items, or fewer once it
   * passes 16 MiB.
   * With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
   * delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
   * the connection.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `limitReached`: 1,024 sessions are followed.
   * - `internal`: The transcript can't be read.
   */
  "timeline.read": {
    params: TimelineParams;
    result: TimelinePage;
  };
  /** Ends the `item.*` events of a session for this connection. It also succeeds if there were none. */
  "timeline.unfollow": {
    params: Target;
    result: Done;
  };
  /**
   * Lists or searches the stored sessions, newest first. It starts no CLI.
   * Errors:
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `internal`: A folder can't be read.
   */
  "session.list": {
    params: ListParams;
    result: SessionPage;
  };
  /**
   * Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file
   * again, or a later export of the same session, replaces what is stored.
   * Errors:
   * - `malformedRequest`: The file is missing, cut short or damaged, or `cwd` is no directory.
   * - `unsupported`: The file has a newer format.
   * - `limitReached`: The session has over 16 GiB or over 20,000 files.
   * - `importConflict`: The stored session has a turn, a rewind, a title or a tag that the file lacks.
   * - `sessionInUse`: The session is open here or in another process.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.import": {
    params: ImportParams;
    result: Imported;
  };
  /**
   * Cancels one of the host's own requests, which is then refused as `cancelled`.
   * A request that changes something, such as `model.set` or `task.stop`, can be cancelled only until it
   * has gone to the CLI. A `cli.control` can be cancelled at any time, though the CLI may have acted on
   * it.
   */
  "request.cancel": {
    params: Cancel;
    result: Cancellation;
  };
  /**
   * Lists this user's profiles. A profile is a config directory of Claude Code.
   * Errors:
   * - `unknownProfile`: The profiles file is broken.
   */
  "profile.list": {
    params: ProfileListParams;
    result: ProfileListResult;
  };
  /**
   * Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model.
   * The user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a
   * terminal.
   * Errors:
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `cliNotFound`: No CLI was found.
   * - `cliFailed`: The CLI gave no usable answer.
   * - `timeout`: The CLI took over 30 s.
   * - `unsupported`: The CLI has no `auth status`.
   */
  "account.read": {
    params: AccountReadParams;
    result: LoginStatus;
  };
  /**
   * Lists the Claude Code sessions that run on this machine, terminals included.
   * Errors:
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "peer.list": {
    params: PeerListParams;
    result: PeerListResult;
  };
  /**
   * Sends a message to a running session, and answers at once. The message ends in exactly one final
   * `peer.receipt`.
   * Errors:
   * - `unknownPeer`: No running session fits `to`.
   * - `ambiguousPeer`: Several fit, and `data.candidates` lists them.
   * - `peerUnreachable`: That session takes no messages.
   * - `limitReached`: The message is too long, or too many are on their way.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `unsupported`: The sidecar runs on Windows.
   */
  "peer.send": {
    params: PeerSendParams;
    result: PeerSendResult;
  };
  /**
   * Asks a running session to take a name.
   * Errors: those of `peer.send`.
   */
  "peer.rename": {
    params: PeerRenameParams;
    result: PeerRenameResult;
  };
  /** Reads a session's state, what it offers, and its open requests to the host. */
  "session.read": {
    params: Target;
    result: SessionDetails;
  };
  /**
   * Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user
   * starts to type, and the answer to their prompt begins sooner. For a session that is awake,
   * `--sleep-after` counts anew.
   * Errors: those of `session.resume`. The session then stays asleep.
   */
  "session.wake": {
    params: Target;
    result: State;
  };
  /**
   * Ends a session. The response comes once its processes are gone and its transcript is whole.
   * Open work ends in this order: a `request.cancelled` for each open request, a `tool.completed` for
   * each open call, a `turn.completed` for each turn, `session.closed`, and then the response.
   */
  "session.close": {
    params: Target;
    result: Done;
  };
  /**
   * Sets the title of a session, open or stored.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.rename": {
    params: Rename;
    result: Done;
  };
  /**
   * Sets or removes the tag of a session, open or stored.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.tag": {
    params: TagParams;
    result: Done;
  };
  /**
   * Marks a session, open or stored, as archived or not. It stays in the list.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.archive": {
    params: ArchiveParams;
    result: Done;
  };
  /**
   * Removes a stored session: all its transcripts, its record, subagents, large tool results, task
   * lists, checkpoints and plans.
   * Errors:
   * - `unknownSession`: No such session is stored.
   * - `sessionInUse`: It is open here or in another process.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.delete": {
    params: DeleteParams;
    result: Done;
  };
  /**
   * Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
   * restrictions and choices, and no credential and nothing that widens its rights.
   * Errors:
   * - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
   * - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
   *   the export.
   * - `limitReached`: The session has over 16 GiB or over 20,000 files.
   * - `malformedRequest`: `path` can't be written.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  "session.export": {
    params: ExportParams;
    result: Exported;
  };
  /**
   * Removes a turn and all after it. The session goes on in the same transcript, unless the rewind
   * undoes a compaction: then `transcript_id` changes.
   * Errors:
   * - `unknownTurn`: The session has no turn `before_turn`.
   * - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
   * - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
   * - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer.
   */
  "session.rewind": {
    params: Rewind;
    result: Rewound;
  };
  /**
   * Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does
   * not wake the session.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   * - `unsupported`: The session lacks the option `track_changes`.
   */
  "changes.read": {
    params: ReadChanges;
    result: ChangedFiles;
  };
  /**
   * Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What
   * others have written since is kept: a file is merged, or else stays as it is. The model is told
   * before its next turn.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   * - `malformedRequest`: No revert of this session gave that `undo_id`.
   * - `sessionBusy`: A turn runs, or a call of the session may be writing.
   * - `unsupported`: The session lacks the option `track_changes`.
   */
  "changes.revert": {
    params: RevertChanges;
    result: Reverted;
  };
  /** Tells how full the model's context is. */
  "session.context": {
    params: Target;
    result: ContextUsage;
  };
  /**
   * Sends a prompt, and answers at once. The prompt ends in exactly one `turn.completed`, whatever
   * fails.
   * The prompt may name a file as `@file`, or be one of the slash commands that `session.read` lists. A
   * command's output is the turn's text, and its effects show in the state.
   * Errors:
   * - `malformedRequest`: The prompt is blank, or this session has used the `turn_id`. An id that is
   *   only in the stored transcript fails the turn instead.
   * - `limitReached`: The queue is full.
   */
  "input.submit": {
    params: Submit;
    result: Submitted;
  };
  /**
   * Ends the named turn, or else the running one and all queued ones. The response follows their
   * `turn.completed`. Background tasks go on unless `stop_tasks` is set.
   * A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was
   * not reading does not count.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   */
  "turn.interrupt": {
    params: Interrupt;
    result: Interrupted;
  };
  /**
   * Changes options of an open session, and gives its state. Each param replaces the option of that name
   * as a whole, and is checked as at a start. Either all of them change or none does. The change applies
   * at once, also to a running turn, and lasts when the session sleeps.
   * A CLI can't drop a rule, a folder or a setting that it started with. For such a change the sidecar
   * starts a new CLI.
   * Errors:
   * - `sessionBusy`: The change needs a new CLI, and a turn or a task runs.
   * - `unsupported`: The change needs a new CLI, and the session has `persist: false`.
   * - `permissionModeRefused`: The settings name a mode that is not permitted.
   */
  "session.configure": {
    params: Configure;
    result: State;
  };
  /**
   * Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the
   * model is put back.
   * Errors:
   * - `cliFailed`: There is no such model, or the CLI refused the `effort`.
   */
  "model.set": {
    params: SetModel;
    result: ModelSet;
  };
  /**
   * Changes the permission mode. It applies at once, so also to queued turns.
   * Errors:
   * - `permissionModeRefused`: The mode is unknown or not permitted.
   */
  "permission.set": {
    params: SetPermission;
    result: PermissionSet;
  };
  /**
   * Replaces the host's tools. It applies at once, so also to queued turns.
   * The CLI limits the change, to keep its prompt cache:
   * - The model still sees a removed tool until the next wake. A call to it fails without reaching the
   *   host.
   * - A tool that is added mid-conversation keeps its first definition, and older models have to search
   *   for it. The option `"env": {"ENABLE_TOOL_SEARCH": "false"}` lifts both of these limits.
   * Errors:
   * - `timeout`: The CLI has not fetched the tools after 10 s. The old tools stay.
   * - `sessionBusy`: A tool that was `approved` at the CLI's start is to ask. That takes a new CLI, so
   *   no work may run.
   */
  "tools.set": {
    params: SetTools;
    result: Done;
  };
  /**
   * Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes
   * a session that sleeps. A server that is still `pending` gets an `mcp.updated` later.
   */
  "mcp.list": {
    params: Target;
    result: McpServerList;
  };
  /**
   * Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a
   * result too, with the status `failed` or `needs-auth`.
   * Errors:
   * - `malformedRequest`: No server has that `name`.
   */
  "mcp.reconnect": {
    params: McpReconnect;
    result: McpServerDetails;
  };
  /**
   * Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a
   * browser. Once the user has agreed, the server connects and `mcp.updated` says so. The session stays
   * awake for that, for up to 5 minutes. The CLI stores the token, so later sessions need no login.
   * Errors:
   * - `malformedRequest`: No server has that `name`.
   * - `cliFailed`: The server has no such login, or `callback_url` was not accepted.
   */
  "mcp.login": {
    params: McpLogin;
    result: McpLoginStep;
  };
  /** Stops one background task. It also succeeds for a task that is over or unknown. */
  "task.stop": {
    params: StopTask;
    result: Done;
  };
  /**
   * Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its
   * call then completes, and the turn goes on. The CLI can move a command only from its third second on,
   * so the response may take that long.
   */
  "tool.background": {
    params: Background;
    result: Backgrounded;
  };
  /**
   * Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours
   * `.gitignore`.
   * Errors:
   * - `malformedRequest`: `query` is over 4,096 bytes.
   */
  "files.suggest": {
    params: SuggestFiles;
    result: SuggestedFiles;
  };
  /**
   * Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no
   * tools, and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels
   * this one question and nothing else.
   * Errors:
   * - `timeout`: `timeout_ms` has passed.
   * - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
   *   provider's text is not passed on.
   */
  "side.ask": {
    params: SideAsk;
    result: SideAnswer;
  };
  /**
   * Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both
   * follow the CLI's version.
   * Errors:
   * - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when
   *   the session wakes.
   */
  "cli.control": {
    params: Control;
    result: Record<string, unknown>;
  };
};

/** The params of each event. */
export type Events = {
  /** The session is open. This is the very next frame after the response that started or resumed it. */
  "session.ready": {
    params: State;
  };
  /**
   * The state changed in its status, model, effort, agent, permission mode, `cwd`, `transcript_id`,
   * title, todos, `working` or set of tasks.
   */
  "session.updated": {
    params: State;
  };
  /** The session has ended. This is its last frame. */
  "session.closed": {
    params: SessionClosed;
  };
  /**
   * A turn began. A steer that joined another turn has no such event, and neither has a prompt that
   * never ran.
   */
  "turn.started": {
    params: TurnStarted;
  };
  /**
   * More text of a block. A block's deltas add up to its `message.completed`, even if the CLI streamed
   * none. A subagent's text has no deltas.
   */
  "message.delta": {
    params: BlockText;
  };
  /** The whole text of a block, or what arrived before an interrupt. */
  "message.completed": {
    params: BlockText;
  };
  /**
   * Drop the deltas of this text or thinking block: the CLI gave them up. Every block with deltas is
   * either completed or discarded, once.
   */
  "message.discarded": {
    params: BlockDiscarded;
  };
  /**
   * Remove this completed text or thinking block. The CLI took the reply back, as it does with a
   * malformed tool call or a refusal that another model answers in its place. The block is in neither
   * history nor the turn's `text`.
   */
  "message.retracted": {
    params: BlockDiscarded;
  };
  /** More of the model's thinking. */
  "thinking.delta": {
    params: BlockText;
  };
  /** A whole block of thinking. */
  "thinking.completed": {
    params: BlockText;
  };
  /** More of a tool call's input. A call's deltas end in `tool.started` or `tool.discarded`. */
  "tool.delta": {
    params: ToolDelta;
  };
  /** Drop the deltas of this tool call: it will not be made. */
  "tool.discarded": {
    params: ToolRef;
  };
  /** The model called a tool. It comes before any request about the call. */
  "tool.started": {
    params: ToolStarted;
  };
  /** A tool call ended. There is exactly one per `tool.started`. */
  "tool.completed": {
    params: ToolCompleted;
  };
  /**
   * A task began, made progress or ended. Progress changes `activity`, `tokens` or `tool_calls`, and
   * raises no `session.updated`.
   */
  "task.updated": {
    params: TaskUpdated;
  };
  /**
   * An MCP server's status, error or tools changed. The status `pending` raises no event, and neither
   * does a wake after which all is as before.
   * The CLI announces no change, so the sidecar has to ask it. It does that while a server connects,
   * while a login is open, and when a turn starts with statuses that differ. Servers from settings files
   * are first seen at a turn or an `mcp.list`.
   */
  "mcp.updated": {
    params: McpUpdated;
  };
  /**
   * More output of a running command, with the `live_output` option. It comes for foreground, background
   * and subagent commands, with stdout and stderr merged and escape sequences kept. Pieces are in order,
   * never repeat and never end inside a character.
   * It is a preview: a foreground command's last lines, and all of a quick one, may be only in
   * `tool.completed`. A background command's output goes on after its turn, and its last piece may
   * follow its last `task.updated`.
   */
  "shell.output": {
    params: ShellOutput;
  };
  /**
   * The cost and the size of the context. It comes after each reply of the model, before that turn's
   * `turn.completed`, and when a subagent, a compaction or `/clear` has changed a figure.
   * With a subscription, each look at the cost within a turn asks the account's server. So the sidecar
   * looks at most once a minute. The figure at the turn's end is exact.
   */
  "usage.updated": {
    params: UsageUpdated;
  };
  /**
   * The use of a subscription's limits changed. The CLI learns it from the model's replies. It never
   * comes with an API key.
   */
  "quota.updated": {
    params: QuotaUpdated;
  };
  /** The slash commands changed, as when a skill was added. It has the whole new list. */
  "commands.updated": {
    params: CommandsUpdated;
  };
  /** Something worth showing that needs no answer. */
  notice: {
    params: Notice;
  };
  /** Why the turn failed. Its `turn.completed` follows. */
  error: {
    params: Failure;
  };
  /** The end of a turn. There is exactly one per accepted `input.submit`. */
  "turn.completed": {
    params: TurnCompleted;
  };
  /**
   * All that a prompt set off is done: its turn, its subagents and workflows, and the turns that their
   * ends started. There is exactly one per accepted `input.submit`. A turn that is part of no open work,
   * such as a peer's, has one too. A command in the background is not waited for, since a server never
   * ends.
   * It has the members of `turn.completed`, for all those turns together: the first `turn_id`, the last
   * answer, the last output, the first failure, and the sums. `changes` has a file once for each turn
   * that changed it. The status is `failed` too if the CLI ended under the subagents, and `interrupted`
   * if an interrupt or a close ended those. `task.stop` leaves the status as it is. A steer that was
   * merged has the result of the work which it joined, and no usage of its own.
   */
  "work.completed": {
    params: TurnCompleted;
  };
  /** An item of a followed timeline is new or has changed. It replaces the item with its `id`. */
  "item.updated": {
    params: ItemUpdated;
  };
  /** More text of an item. Ignore it if the item is on a page that you have not read. */
  "item.delta": {
    params: ItemDelta;
  };
  /** An item is gone, as after a rewind. */
  "item.removed": {
    params: ItemRemoved;
  };
  /** The sidecar withdraws one of its requests. Close the dialog for it; a late answer does nothing. */
  "request.cancelled": {
    params: RequestCancelled;
  };
  /** One line of the CLI, with the `raw_events` option. */
  "cli.raw": {
    params: CliRaw;
  };
  /** What became of a `peer.send`: at most one `written`, then exactly one final state. */
  "peer.receipt": {
    params: PeerReceipt;
  };
};

/** The params and the result of each request of the sidecar. */
export type Requests = {
  /**
   * Asks whether a tool call may run. Only `"behavior":"allow"` allows it. After a denial the turn goes
   * on.
   * Errors: an error response denies the call. So does a result with an unknown or ill-typed member,
   * which also raises the notice `badResponse`: a misspelt `updated_input` must not run the unedited
   * command.
   */
  "permission.request": {
    params: PermissionRequest;
    result: PermissionResult;
  };
  /**
   * Asks the host to run one of its tools. A result over 500,000 characters reaches the model as the
   * path of a file.
   * Errors: an error response or a malformed result reaches the model as a failed call. A result with
   * unknown members and no `content` is an empty success, and raises the notice `badResponse`.
   */
  "tool.call": {
    params: ToolCall;
    result: ToolResult;
  };
  /**
   * One of the host's hooks fired. The result is Claude Code's hook output, and `{}` changes nothing.
   * Errors: for `PreToolUse`, an error response or a malformed result blocks the tool. For any other
   * event it counts as `{}`. A member that is unknown or ill-typed raises `badResponse`, and the rest is
   * applied. For `PreToolUse` it blocks the tool if it may have been meant as a decision.
   */
  "hook.call": {
    params: HookCall;
    result: HookOutput;
  };
  /**
   * An MCP server asks the user to fill a form or to open a page. It comes only with the option
   * `elicitation`.
   * Errors: an error response or a malformed result counts as `decline`.
   */
  "elicitation.request": {
    params: Elicitation;
    result: ElicitationResult;
  };
};

/** Who pays for the session. It never holds the credential. */
export type AccountInfo = {
  /**
   * Where the credential comes from, or `none`. It is `unknown` until a session that opened asleep
   * wakes.
   */
  source: string;
  email?: string;
  organization?: string;
  /** The plan of a subscriber. */
  subscriptionType?: string;
  /** Where a login's token comes from. */
  tokenSource?: string;
  /** Where an API key comes from. */
  apiKeySource?: string;
  /** Such as `firstParty`, `bedrock` or `vertex`. */
  apiProvider?: string;
  [member: string]: unknown;
};

export type AccountReadParams = {
  /** The profile whose login is read. Default: the sidecar's own. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

/** A kind of subagent that the model can launch. */
export type AgentInfo = {
  name: string;
  /** When the model should use it. */
  description: string;
  /** An alias, a full id, or `inherit`. */
  model?: string;
  [member: string]: unknown;
};

export type ArchiveParams = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** False brings the session back. */
  archived: boolean;
  /** The profile of a stored session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

/**
 * A kind of request that a host can answer: `permission.request`, `tool.call`, `hook.call` or
 * `elicitation.request`.
 */
export type CallbackKind = "permission" | "tool" | "hook" | "elicitation";

/** A tool that the host runs. */
export type HostTool = {
  /**
   * Bare and starting with a lower-case letter (`get_weather`), or full (`mcp__myapp__get_weather`).
   * Every frame and rule uses the name as it is declared here.
   */
  name: string;
  /** What the model is told about the tool. */
  description: string;
  /**
   * A JSON Schema of an object, as pydantic, zod or schemars write it. A root `$ref`, older drafts and
   * any property name work. One that the model would not be shown is refused, with the place of the
   * flaw.
   */
  input_schema: Record<string, unknown>;
  /** Calls may run side by side. */
  read_only?: boolean | null;
  /** Its calls need no permission, as if `allowed_tools` named it. That list stays as it is. */
  approved?: boolean | null;
};

/** A hook that the host runs. */
export type Hook = {
  /** One of Claude Code's hook events, such as `PreToolUse`. */
  event: string;
  /** Tool names joined by `|`, or a regular expression. Default: all. */
  matcher?: string | null;
  /**
   * How long the CLI waits for the answer. In a daemon, the time of a `PreToolUse` or `UserPromptSubmit`
   * hook runs only while a host has the call.
   */
  timeout_ms?: number | null;
  /**
   * In a daemon: a call counts as `{}` at once if no attached host serves it, or when its last such host
   * leaves.
   */
  optional?: boolean | null;
};

export type Attach = {
  /** An open session. */
  session_id: string;
  /**
   * The `seq` of the last event that the host has, or 0 for all. Absent: only the running turn so far.
   * One from before the session was last closed counts as absent.
   */
  after_seq?: number | null;
  /** Get the events, and none of the requests. */
  watch?: boolean | null;
  /**
   * What this host has a callback for. It is asked nothing else. Default: what its `host_id` had when it
   * was last attached, or else all.
   */
  callbacks?: Array<CallbackKind> | null;
  /**
   * The only tools that this host serves. One that the session lacks, or defines otherwise, refuses the
   * attach.
   */
  tools?: Array<HostTool> | null;
  /**
   * The only hooks that this host serves. One that the session lacks at the same index refuses the
   * attach.
   */
  hooks?: Array<Hook> | null;
};

/** What a session is doing. */
export type Status = "idle" | "running" | "waiting" | "asleep" | (string & {});

export type TaskKind = "agent" | "shell" | "workflow" | (string & {});

export type TaskStatus = "running" | "completed" | "failed" | "stopped" | (string & {});

/** A subagent, a workflow, or a shell or a tool call in the background. */
export type Task = {
  /** What `task.stop` takes. */
  task_id: string;
  /** The tool call that launched it. */
  tool_id?: string;
  /** What kind of work it is. */
  type: TaskKind;
  /** Whether it runs, or how it ended. */
  status: TaskStatus;
  /** A short name for it, for people. */
  description: string;
  /** What the CLI says of its outcome, once it has ended. */
  summary?: string;
  /** What a running task is doing now, as one line for people. */
  activity?: string;
  /** The tokens that it has used, as the CLI counts them. A shell has none. */
  tokens?: number;
  /** How many tools it has called. */
  tool_calls?: number;
};

export type TodoStatus = "pending" | "inProgress" | "completed" | (string & {});

/** One entry of the model's list of things to do. */
export type Todo = {
  id: string;
  /** Such as `Run the tests`. It is cut at 1,000 bytes. */
  text: string;
  status: TodoStatus;
  /** What to show while it is in progress, such as `Running the tests`. */
  active_text?: string;
};

/** What a session is doing, and how it is set up. */
export type Attached = {
  /** The session's id. It never changes. */
  session_id: string;
  /**
   * The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
   * a compaction. Every op takes it for the session too.
   */
  transcript_id: string;
  status: Status;
  /**
   * The folder that the session works in. It follows the model into a worktree and back, but not a
   * shell's `cd`.
   */
  cwd: string;
  /**
   * The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
   * it is the model outside plan mode, since the CLI reports no other.
   */
  model: string;
  /**
   * The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
   * chosen.
   */
  chosen_model?: string;
  /** The effort as it was chosen. While it is absent, the model's own default applies. */
  effort?: string;
  /** The agent that the session runs as, if an option names one. */
  agent?: string;
  /** The permission mode in force. */
  permission_mode: string;
  /** The title, once one is set. */
  title?: string;
  /** The running turn. */
  turn_id?: string;
  /**
   * When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
   * `wait_for_quota`.
   */
  paused_until?: string;
  /** The turns that wait, in the order in which they will run. */
  queued: Array<string>;
  /**
   * The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
   * none.
   */
  working?: Array<string>;
  /** The running tasks. */
  tasks: Array<Task>;
  /** Spent since this start or resume. */
  cost_usd: number;
  /**
   * What the conversation has cost in all: before this resume too, and with turns that were cut short.
   * The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
   * outright.
   */
  total_cost_usd: number;
  /** As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply. */
  context_tokens?: number;
  /** As in `usage.updated`. */
  max_context_tokens?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
  /**
   * The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
   * empties it.
   */
  todos?: Array<Todo>;
  /** The process id of the CLI. It is absent while the session sleeps. */
  cli_pid?: number;
  /**
   * If true, every event after `after_seq` follows. If false, only the running turn so far does, and the
   * rest is in the history.
   */
  complete: boolean;
  /** The `seq` of the session's newest event. Those after it are live. */
  seq: number;
  /**
   * The ids of the session's requests that wait for an answer. Any other that the host still holds has
   * ended, even if its `request.cancelled` was lost. It is absent if there are none.
   */
  open_requests?: Array<number>;
};

export type Background = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The call, as `tool.started` named it. */
  tool_id: string;
};

export type Backgrounded = {
  /** It is false if the call is over, unknown, waiting for the host, or of a tool that can't be moved. */
  backgrounded: boolean;
  /** The task that goes on. */
  task_id?: string;
};

export type Behavior = "allow" | "deny";

/** A content block in the form of the Messages API. */
export type Block = {
  /** `text`, `image`, `document` or a later kind. */
  type: string;
  text?: string;
  /** The data of an image or a document. */
  source?: Record<string, unknown>;
};

/** Whose a frame is. */
export type BlockDiscarded = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The block to remove. */
  message_id: string;
};

/** Whose a frame is. */
export type BlockText = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of one block, which is also its id in history. */
  message_id: string;
  /** In a delta, the next piece. Otherwise the whole text. */
  text: string;
};

/** The id of a host's request. */
export type RequestId = number | string;

export type Cancel = {
  /** The id of the host's own request. */
  id: RequestId;
};

/** Why the sidecar withdrew a request. */
export type CancelReason = "interrupted" | "withdrawn" | "cliExited" | "closed" | "answered" | (string & {});

export type Cancellation = {
  /** False if that request is answered already, or is past the point where it can be undone. */
  cancelled: boolean;
};

/** How a category counts. All but the deferred ones add up to `max_tokens`. */
export type CategoryKind = "used" | "free" | "buffer" | "deferred" | (string & {});

export type ChangeKind = "added" | "deleted" | "modified" | (string & {});

/** What the agent did to one file. */
export type FileChange = {
  /**
   * Relative to the session's folder, with `/` between its parts. A file outside that folder has its
   * absolute path.
   */
  path: string;
  kind: ChangeKind;
  /** How many lines were added. It is 0 for a binary file. */
  added: number;
  /** How many lines were removed. It is 0 for a binary file. */
  removed: number;
  /** The file is no text. */
  binary?: boolean;
  /**
   * Someone else may well have made this change, or a part of it: the call that ran is not expected to
   * write the file, or it ran in the background, or another session's call ran too. A revert takes the
   * change back only if `paths` names the file.
   */
  uncertain?: boolean;
  /**
   * The file changed while the agent ran a program that may write any file, such as a build or a script.
   * That counts as the agent's change, although a user who saved the file in that time can't be told
   * from the program.
   */
  inferred?: boolean;
  /**
   * A unified diff, in `changes.read` only. It is absent for a file that is binary or not UTF-8, and if
   * it would be over 1 MiB.
   */
  patch?: string;
};

export type NotCoveredReason =
  | "fileTooLarge"
  | "folderTooLarge"
  | "storeFull"
  | "ignored"
  | "unobserved"
  | "notTracked"
  | "captureFailed"
  | (string & {});

/** A file or folder in which the agent may have changed something that can't be shown or taken back. */
export type NotCovered = {
  /** As in a change. `.` is the session's whole folder. */
  path: string;
  reason: NotCoveredReason;
  /** The cause, for people. It may change. */
  message: string;
};

export type ChangedFiles = {
  /** In the order of their paths. */
  files: Array<FileChange>;
  /** Where the agent may have changed more than `files` shows. */
  not_covered: Array<NotCovered>;
  /** It is absent on the last page. */
  next_cursor?: string;
  /** The `undo_id` of the session's last revert, for a host whose sidecar was killed before it answered. */
  last_undo_id?: string;
};

export type CliRaw = {
  /** The session that it belongs to. */
  session_id: string;
  /** The line as the CLI wrote it. It follows the CLI's version. */
  frame: Record<string, unknown>;
};

export type CloseReason = "requested" | "shutdown" | "cliExited" | (string & {});

/** A slash command or a skill. */
export type CommandInfo = {
  /** Its name, without the slash. */
  name: string;
  description: string;
  /** What may follow the name, such as `<file>`. */
  argumentHint?: string;
  /** Other names that run it. */
  aliases?: Array<string>;
  /** It is Claude Code's own. */
  builtin?: boolean;
  [member: string]: unknown;
};

export type CommandsUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  /** All slash commands and skills. */
  commands: Array<CommandInfo>;
};

/** How hard the model thinks. `default` takes back an earlier choice, and leaves it to the model. */
export type Effort = "default" | "low" | "medium" | "high" | "xhigh" | "max";

/** Whether the model thinks. */
export type ThinkingKind = "adaptive" | "enabled" | "disabled";

/** What the thinking events hold. */
export type ThinkingDisplay = "summarized" | "omitted";

/** How the model reasons before it answers. `{}` leaves all of it to the CLI. */
export type Thinking = {
  type?: ThinkingKind | null;
  /**
   * The most tokens to think with, and at least 1,024. Models that think adaptively ignore it, and go by
   * `effort`.
   */
  budget_tokens?: number | null;
  display?: ThinkingDisplay | null;
};

/** Claude Code settings, or the path of a file that holds them. */
export type Settings = Record<string, unknown> | string;

/** A place that settings are loaded from. */
export type SettingSource = "user" | "project" | "local";

/** Each member replaces the option of the same name as a whole. One that is absent stays as it is. */
export type Configure = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** Going back to `default` needs a new CLI. */
  effort?: Effort | null;
  thinking?: Thinking | null;
  /** Further existing directories that the tools may use. */
  add_dirs?: Array<string> | null;
  /** Rules that pre-approve tool calls. What the user has granted stays. */
  allowed_tools?: Array<string> | null;
  /** Rules that remove tools or deny calls. */
  disallowed_tools?: Array<string> | null;
  /** MCP servers by name. One whose definition is unchanged stays connected. */
  mcp_servers?: Record<string, Record<string, unknown>> | null;
  /**
   * Claude Code settings, or the path of a file, which is read now. `permissions` and `env` apply at
   * once, and some other keys only once nothing runs in the session.
   */
  settings?: Settings | null;
  /** The agent that the session runs as, or `default` for none. Another agent needs a new CLI. */
  agent?: string | null;
  /** The settings files to load. Other sources need a new CLI. */
  setting_sources?: Array<SettingSource> | null;
  /** Variables for the CLI and its shells. They always bring a new CLI, which also takes up a new login. */
  env?: Record<string, string | null> | null;
};

export type ConflictReason = "uncertain" | "blocked" | "changedSince" | (string & {});

/** A file that a revert left as it is. */
export type Conflict = {
  path: string;
  reason: ConflictReason;
  /** The cause, for people. It may change. */
  message: string;
};

export type ContextCategory = {
  name: string;
  tokens: number;
  /** It is absent if the CLI does not tell it. */
  kind?: CategoryKind;
};

export type ContextUsage = {
  /** The tokens that are in the context now. */
  tokens: number;
  /**
   * The room that the CLI gives the conversation before it compacts. It can be less than the model's
   * window.
   */
  max_tokens: number;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
  /** What takes up the room. */
  categories: Array<ContextCategory>;
};

export type Control = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** A control request of the CLI, with its `subtype`. */
  request: Record<string, unknown>;
};

export type Daemon = {
  /** As given to `--daemon`. */
  name: string;
  /** If it differs after a reconnect, the earlier daemon and its sessions have ended. */
  pid: number;
  version: string;
};

/** A tool call that a `PreToolUse` hook put off with `"permissionDecision": "defer"`. It has not run. */
export type DeferredCall = {
  /** It has the same id when it is asked about again. */
  tool_id: string;
  tool_name: string;
  input: Record<string, unknown>;
};

export type DeleteParams = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The profile of a stored session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

export type Done = Record<string, unknown>;

/** Whose a frame is. */
export type Elicitation = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The MCP server that asks. */
  server: string;
  /** What to tell the user. */
  message: string;
  /** The form to fill, as a JSON Schema. */
  schema?: Record<string, unknown>;
  /** The page to open, in place of a form. */
  url?: string;
};

export type ElicitationAction = "accept" | "decline" | "cancel";

export type ElicitationResult = {
  /** What the user did. */
  action: ElicitationAction;
  /** The filled form. */
  content?: Record<string, unknown> | null;
};

/** Why a request was refused. Read a code that you don't know as `internal`. */
export type ErrorCode =
  | "helloRequired"
  | "unsupportedVersion"
  | "daemonMismatch"
  | "malformedFrame"
  | "frameTooLarge"
  | "malformedRequest"
  | "unknownOperation"
  | "unknownSession"
  | "unknownTurn"
  | "sessionInUse"
  | "sessionBusy"
  | "permissionModeRefused"
  | "cliNotFound"
  | "cliFailed"
  | "limitReached"
  | "unsupported"
  | "timeout"
  | "cancelled"
  | "noAnswer"
  | "unknownProfile"
  | "unknownPeer"
  | "ambiguousPeer"
  | "peerUnreachable"
  | "importConflict"
  | "internal"
  | (string & {});

export type ExportParams = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The tar file to write. One that exists is replaced. */
  path: string;
  /** The profile of a stored session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

/** The file that an export wrote. */
export type Exported = {
  /** The id under which an import stores it. */
  session_id: string;
  /** The size of the file. */
  bytes: number;
};

export type TurnErrorCode =
  | "authFailed"
  | "billing"
  | "rateLimited"
  | "overloaded"
  | "modelNotFound"
  | "promptTooLong"
  | "promptBlocked"
  | "refusal"
  | "maxTokens"
  | "commandFailed"
  | "apiError"
  | "maxTurns"
  | "maxBudget"
  | "noStructuredOutput"
  | "cliExited"
  | "cliFailed"
  | (string & {});

export type Failure = {
  /** The session that it belongs to. */
  session_id: string;
  /** The turn that failed. */
  turn_id: string;
  /** The cause, for programs. */
  code: TurnErrorCode;
  /** The cause, for people. It may change. */
  message: string;
  /** The status of the API's answer, if that was the cause. */
  http_status?: number;
};

/**
 * Which tool calls ask.
 * - `default`, or `manual`: a call asks unless it only reads or a rule allows it.
 * - `acceptEdits`: edits in the session's folders don't ask either.
 * - `plan`: the model explores and writes a plan, and asks to leave this mode before it changes
 *   anything.
 * - `dontAsk`: a call that would ask is denied.
 * - `auto`: the CLI's classifier decides.
 * - `bypassPermissions`: calls run unasked. It needs `--allow-bypass`.
 */
export type PermissionMode = "default" | "manual" | "acceptEdits" | "plan" | "dontAsk" | "auto" | "bypassPermissions";

/**
 * What the answers' `updated_permissions` have granted. Each member is one of a session's options, and
 * is absent if there is nothing in it.
 */
export type Grants = {
  /** The rules that allow calls. */
  allowed_tools?: Array<string>;
  /** The rules that deny calls. */
  disallowed_tools?: Array<string>;
  /** The directories that were added. */
  add_dirs?: Array<string>;
  /** The mode that an answer chose, while it is in force. "Always allow edits" is `acceptEdits`. */
  permission_mode?: PermissionMode;
  /** The rules that make a call ask, which have no option of their own. */
  settings?: Record<string, unknown>;
};

export type Sidecar = {
  /** Always `claude-sidecar`. */
  name: string;
  version: string;
  pid: number;
};

export type Greeting = {
  /** The protocol that the sidecar speaks: 1. */
  protocol: number;
  /** The sidecar's name, version and process id. */
  sidecar: Sidecar;
  /** The trimmed output of `claude --version`, or `unknown`. A missing CLI does not refuse the `hello`. */
  cli_version: string;
  /** Always `none`: there is no SDK in between. */
  sdk_version: string;
  /** The ops that this sidecar serves. */
  ops: Array<string>;
  /** The session options that this sidecar accepts. */
  options: Array<string>;
  /** Whether the model is the scripted one. */
  offline: boolean;
  /**
   * Only under `--daemon`. All other members then describe the daemon, which may be older than the
   * binary that the host spawned.
   */
  daemon?: Daemon;
  /**
   * Those of `open_ids` that the daemon has taken in and will not run again. The others never arrived,
   * or only read. It is absent if the daemon can't tell, and a request that is sent again may then run
   * twice.
   */
  received_ids?: Array<RequestId>;
};

/** Unknown members are ignored here, so that a later host can greet this sidecar. */
export type Hello = {
  /** The protocol that the host speaks: 1. */
  protocol: number;
  /** Anything that names the host, for the log. */
  client?: unknown;
  /**
   * A name that stays the same on each connection of one host to a daemon. A newer connection ends the
   * older one, which may only have gone silent. If it repeats a request of an earlier connection, with
   * the same id, op and params, it gets that request's response, and nothing runs twice.
   */
  host_id?: string | null;
  /**
   * With `host_id`: the ids of the requests that still wait for a response. The daemon forgets all
   * others, so a host that starts to count its ids anew gives an empty list.
   */
  open_ids?: Array<RequestId> | null;
  /**
   * With `host_id`: how many `peer.receipt` events the host has got. The later ones follow the response.
   * Without it, only those follow that came while the host had no connection, and the count starts again
   * at 0.
   */
  receipts_seen?: number | null;
};

/** Who sent a prompt. */
export type PromptOrigin = "host" | "background" | "peer" | (string & {});

/**
 * What a system message reports: the summary of a `compaction`, the output of a slash `command`, that
 * a turn was `interrupted`, or an API `error`.
 */
export type SystemSubtype = "compaction" | "command" | "interrupted" | "error" | (string & {});

/** One message of a conversation. Skip those with a `role` that you don't know. */
export type HistoryMessage =
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      role: "user";
      /** The id that `input.submit` returned. */
      turn_id: string;
      text: string;
      /** All of the prompt's blocks, if it has any besides text. */
      content?: Array<Block>;
      origin: PromptOrigin;
    }
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      role: "assistant";
      text: string;
    }
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      role: "thinking";
      text: string;
    }
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      role: "tool";
      tool_id: string;
      tool_name: string;
      input: unknown;
      /** Absent if no result is recorded. */
      content?: Array<Block>;
      /** Absent if no result is recorded. */
      is_error?: boolean;
      /** The host, a hook or a rule refused the call. */
      denied?: boolean;
      /**
       * A unified diff, for edits. That of a call which no sidecar ran has LF line ends, as the CLI stored
       * it.
       */
      patch?: string;
      /**
       * The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool.
       * An edit's `originalFile` is left out.
       */
      result?: unknown;
      /** The largest members of `result` were left out, to keep it within 64 KiB. */
      result_truncated?: boolean;
      /** Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out. */
      truncated?: boolean;
    }
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      role: "system";
      subtype: SystemSubtype;
      text: string;
    }
  | {
      /** Unique in the conversation. For a block of text or thinking it is the live `message_id`. */
      id: string;
      /** RFC 3339. */
      timestamp: string;
      /** One that a later sidecar adds. */
      role: string;
      // biome-ignore lint/suspicious/noExplicitAny: its members are not known yet
      [member: string]: any;
    };

/** The newest messages before the cursor. */
export type HistoryPage = {
  /** Oldest first. */
  messages: Array<HistoryMessage>;
  /** Leads to older messages, and stays valid while the transcript grows. Absent on the oldest page. */
  next_cursor?: string;
};

/** Asks for one page of a conversation, as the user saw it. */
export type HistoryParams = {
  /** A stored or an open session. Default: the one that is open. */
  session_id?: string | null;
  /** The session's directory, which is looked at first. */
  cwd?: string | null;
  /** The profile that holds the session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
  /** The most messages on the page. Default 100. */
  limit?: number | null;
  /** The `next_cursor` of the previous page. */
  cursor?: string | null;
  /** Read the history of the subagent that this tool call launched. */
  tool_id?: string | null;
};

/** One rule. `Bash(npm test)` has the `toolName` `Bash` and the `ruleContent` `npm test`. */
export type PermissionRule = {
  toolName?: string;
  /** Without it, the rule is about every call of the tool. */
  ruleContent?: string;
  [member: string]: unknown;
};

/** A change to what a session may do without asking. */
export type PermissionUpdate = {
  /** `addRules`, `replaceRules`, `removeRules`, `setMode`, `addDirectories` or `removeDirectories`. */
  type?: string;
  /** For the three types that change rules. */
  rules?: Array<PermissionRule>;
  /** What those rules do: `allow`, `deny` or `ask`. */
  behavior?: string;
  /** For `setMode`. */
  mode?: string;
  /** For the two types that change directories. */
  directories?: Array<string>;
  /** `session`, or the file to write: `localSettings`, `projectSettings` or `userSettings`. */
  destination?: string;
  [member: string]: unknown;
};

/** What Claude Code tells a hook. Which members come depends on the event. */
export type HookInput = {
  hook_event_name: string;
  /** The id of the transcript. */
  session_id: string;
  transcript_path: string;
  cwd: string;
  permission_mode?: string;
  /** The subagent in which the hook fired, or which it is about. */
  agent_id?: string;
  /** That subagent's kind. */
  agent_type?: string;
  /** For the events about a tool call. */
  tool_name?: string;
  /** For the events about a tool call. */
  tool_input?: Record<string, unknown>;
  /** The CLI's id of that call. */
  tool_use_id?: string;
  /** For `PostToolUse`: what the tool returned. */
  tool_response?: unknown;
  /** For `PostToolUseFailure`: why the call failed. */
  error?: string;
  /** For `PostToolUseFailure`: an interrupt ended the call. */
  is_interrupt?: boolean;
  /** For `PermissionRequest`. */
  permission_suggestions?: Array<PermissionUpdate>;
  /** For `UserPromptSubmit`. */
  prompt?: string;
  /** For `Stop` and `SubagentStop`: a hook has blocked this stop before. */
  stop_hook_active?: boolean;
  /** For `Stop` and `SubagentStop`: the model's final text. */
  last_assistant_message?: string;
  /** For `PreCompact` and `PostCompact`: `manual` or `auto`. */
  trigger?: string;
  /** For `Notification`. */
  message?: string;
  [member: string]: unknown;
};

/** Whose a frame is. */
export type HookCall = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** Its index in the `hooks` option. */
  hook: number;
  /** The hook's event, such as `PreToolUse`. */
  event: string;
  input: HookInput;
  /** A daemon sent this call before, to a host that has left. It may have run there. */
  redelivered?: boolean;
};

/** The part of a hook's output that depends on the event. */
export type HookSpecificOutput = {
  /** The event that is answered. */
  hookEventName?: string;
  /** Text for the model. */
  additionalContext?: string;
  /** For `PreToolUse`: `allow`, `deny`, `ask`, or `defer` to end the turn and be asked again at a resume. */
  permissionDecision?: string;
  /** For `PreToolUse`: why. */
  permissionDecisionReason?: string;
  /** For `PreToolUse`: replaces the call's input. */
  updatedInput?: Record<string, unknown>;
  /** For `PostToolUse`: replaces what the model gets from the tool. */
  updatedToolOutput?: unknown;
  [member: string]: unknown;
};

/** What a hook tells Claude Code. `{}` changes nothing. */
export type HookOutput = {
  /** False ends the turn. */
  continue?: boolean;
  /** Why `continue` is false. */
  stopReason?: string;
  /** `block` refuses a prompt, or makes the model go on where it would stop. */
  decision?: string;
  /** Why it is blocked. */
  reason?: string;
  /** A warning for the user. */
  systemMessage?: string;
  hookSpecificOutput?: HookSpecificOutput;
  [member: string]: unknown;
};

export type ImageSource = {
  media_type: string;
  /** Base64. */
  data: string;
};

/** Asks to store an exported session here. */
export type ImportParams = {
  /** A file that `session.export` wrote. */
  path: string;
  /**
   * The directory that the session goes on in. Default: where it is stored already, or else the
   * sidecar's own.
   */
  cwd?: string | null;
  /** The profile to store it in. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

/** A session that is now stored here. */
export type Imported = {
  /** The id that it had when it was exported. */
  session_id: string;
  /** The directory that a resume runs in. */
  cwd: string;
};

export type InputKind = "text" | "image" | "document";

/** A block in the form of the Messages API. */
export type InputBlock = {
  type: InputKind;
  text?: string | null;
  /** For an image or a document, such as `{"type": "base64", "media_type": "image/png", "data": "..."}`. */
  source?: Record<string, unknown> | null;
  /** A document's title. */
  title?: string | null;
  /** What the model should know about a document. */
  context?: string | null;
  citations?: Record<string, unknown> | null;
};

export type Interrupt = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** Default: the running turn and all queued ones. */
  turn_id?: string | null;
  /** Also stop the background tasks, and let no follow-up turn run. */
  stop_tasks?: boolean | null;
};

export type Interrupted = {
  /** The turns that ended as `interrupted`. */
  interrupted: Array<string>;
};

export type ItemRole = "user" | "assistant" | "thinking" | "tool" | "system" | "turn" | (string & {});

export type ItemStatus =
  | "running"
  | "completed"
  | "failed"
  | "queued"
  | "waiting"
  | "denied"
  | "interrupted"
  | (string & {});

export type ItemSubtype = "compaction" | "clear" | "command" | (string & {});

/** A request of the sidecar that has no answer yet, as it was sent. */
export type OpenRequest = {
  id: number;
  op: string;
  params: Record<string, unknown>;
};

/** How a turn ended. Read a status that you don't know as `failed`. */
export type TurnStatus = "completed" | "interrupted" | "merged" | "deferred" | "failed" | (string & {});

export type TurnError = {
  /** The cause, for programs. */
  code: TurnErrorCode;
  /** The cause, for people. It may change. */
  message: string;
  /** The status of the API's answer, if that was the cause. */
  http_status?: number;
};

export type Usage = {
  input_tokens: number;
  output_tokens: number;
  cache_creation_tokens: number;
  cache_read_tokens: number;
  /** The sum of the other four. */
  total_tokens: number;
};

/** One thing on a screen. Skip those with a `role` that you don't know. */
export type Item = {
  /** Unique in the session. */
  id: string;
  /** Sort by this. It is below 2^53, and it can change, as when a queued prompt starts. */
  order: number;
  /** RFC 3339. */
  timestamp: string;
  role: ItemRole;
  status: ItemStatus;
  /**
   * The words of a prompt, a reply or a thought. For a call it is the output so far, or the last 64 KiB
   * of that.
   */
  text: string;
  /** The turn that it belongs to. For a prompt, the id that `input.submit` returned. */
  turn_id?: string;
  /** For a subagent's item, the `tool_id` of the call that launched the subagent. */
  parent_tool_id?: string;
  /** Who sent a prompt. */
  origin?: PromptOrigin;
  /** All blocks of a prompt that has any besides text, or what the model got as a call's result. */
  content?: Array<Block>;
  /** What a `system` item is. */
  subtype?: ItemSubtype;
  /** The id of a call, as requests and tasks name it. */
  tool_id?: string;
  tool_name?: string;
  /** A call's input. It is absent while the model still writes it. */
  input?: Record<string, unknown>;
  /** The `permission.request` that a `waiting` call waits for. */
  approval?: OpenRequest;
  /** The task that a call launched, while that runs. The call is `running` until the task ends. */
  task?: Task;
  /** As in `tool.completed`. */
  is_error?: boolean;
  /** As in `tool.completed`. */
  denied?: boolean;
  /** A unified diff, for edits. */
  patch?: string;
  /** As in `tool.completed`. */
  result?: unknown;
  /** As in `tool.completed`. */
  result_truncated?: boolean;
  /** As in `tool.completed`. */
  truncated?: boolean;
  /** How a turn ended. */
  outcome?: TurnStatus;
  /** Why a turn failed. */
  error?: TurnError;
  /** What a turn cost. A turn that ran outside a sidecar has none. */
  cost_usd?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  usage?: Usage;
  /** How long a turn ran. */
  duration_ms?: number;
  /** As in `turn.completed`, with what the turn's background work has changed since. */
  changes?: Array<FileChange>;
  /** For a turn that background work started: the turn that launched that work. */
  caused_by?: string;
};

export type ItemDelta = {
  /** The session that it belongs to. */
  session_id: string;
  /** The item's id. */
  id: string;
  /** What to append to its `text`. */
  text: string;
};

export type ItemRemoved = {
  /** The session that it belongs to. */
  session_id: string;
  /** The item's id. */
  id: string;
};

export type ItemUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  item: Item;
};

/** The answer to one question: one label, or several where the question allows that. */
export type Labels = string | Array<string>;

/** Asks for one page of the stored sessions. */
export type ListParams = {
  /** Only the sessions of this directory. Default: those of every directory. */
  cwd?: string | null;
  /** The profile that holds the sessions. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
  /** Only sessions with this text in their title, a prompt or a reply. Case is ignored. */
  query?: string | null;
  /** The most sessions on the page. Default 100. */
  limit?: number | null;
  /** The `next_cursor` of the previous page. */
  cursor?: string | null;
};

export type LoginStatus = {
  /** Whether the CLI has a credential. It is not tried against the API. */
  logged_in: boolean;
  /**
   * Where the credential comes from, such as `claude.ai`, `ANTHROPIC_API_KEY` or `bedrock`, or else
   * `none`.
   */
  source: string;
  /** The address of an account that logged in. */
  email?: string;
  /** The name of its organization. */
  organization?: string;
  /** Its plan, such as `pro` or `max`. */
  subscription?: string;
};

export type McpLogin = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The server's name in `mcp.list`. */
  name: string;
  /**
   * Finishes a login whose browser runs on another machine. It is the whole `localhost` address that the
   * browser was sent to, and could not open.
   */
  callback_url?: string | null;
};

export type McpLoginStep = {
  /** The page to open in the user's browser. It is absent when nothing is left for the user to do. */
  url?: string;
};

export type McpReconnect = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The server's name in `mcp.list`. */
  name: string;
};

export type McpServer = {
  name: string;
  /** Such as `connected`, `pending` or `failed`. */
  status: string;
  /** Why it failed. */
  error?: string;
};

export type McpTool = {
  /** The server's own name for it. Events and rules put `mcp__<server>__` before it. */
  name: string;
  description?: string;
  /** The server says that the tool changes nothing. */
  read_only: boolean;
};

/** One MCP server. Its configuration is left out, since that may hold secrets. */
export type McpServerDetails = {
  /** The server's name in the configuration. */
  name: string;
  /** `pending`, `connected`, `failed`, `needs-auth` or `disabled`. A later CLI may have more. */
  status: string;
  /** Why it failed, with what its configuration holds replaced by `***`. */
  error?: string;
  /**
   * Where it is configured, such as `user`, `project` or `plugin`. The option `mcp_servers` gives
   * `dynamic`.
   */
  source?: string;
  /** Its tools, once it is connected. */
  tools: Array<McpTool>;
};

export type McpServerList = {
  /** The servers, whatever their status. */
  servers: Array<McpServerDetails>;
};

/** One MCP server. Its configuration is left out, since that may hold secrets. */
export type McpUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  /** The server's name in the configuration. */
  name: string;
  /** `pending`, `connected`, `failed`, `needs-auth` or `disabled`. A later CLI may have more. */
  status: string;
  /** Why it failed, with what its configuration holds replaced by `***`. */
  error?: string;
  /**
   * Where it is configured, such as `user`, `project` or `plugin`. The option `mcp_servers` gives
   * `dynamic`.
   */
  source?: string;
  /** Its tools, once it is connected. */
  tools: Array<McpTool>;
};

/** What a prompt does while a turn runs. */
export type Mode = "queue" | "steer" | "context";

/** A model that the user can choose. */
export type ModelInfo = {
  /** What `model.set` and the `model` option take. */
  value: string;
  /** The name to show. */
  displayName: string;
  description?: string;
  /** The full id that `value` stands for. */
  resolvedModel?: string;
  supportsEffort?: boolean;
  /** The values of `effort` that it takes. */
  supportedEffortLevels?: Array<string>;
  /** It decides by itself how much to think. */
  supportsAdaptiveThinking?: boolean;
  supportsFastMode?: boolean;
  /** It works with the permission mode `auto`. */
  supportsAutoMode?: boolean;
  [member: string]: unknown;
};

export type ModelSet = {
  /** The full id of the model now in use. */
  model: string;
};

/** One model's share of a turn. */
export type ModelUsage = {
  input_tokens: number;
  output_tokens: number;
  cache_creation_tokens: number;
  cache_read_tokens: number;
  /** The sum of the other four. */
  total_tokens: number;
  cost_usd: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
};

export type NoticeCode =
  | "retry"
  | "rateLimit"
  | "compacted"
  | "compacting"
  | "compactionFailed"
  | "turnStopped"
  | "attachmentDropped"
  | "modelFallback"
  | "permissionDenied"
  | "mcpServerFailed"
  | "cliOutput"
  | "cliExited"
  | "optionIgnored"
  | "ruleReplaced"
  | "sandboxUnavailable"
  | "pluginFailed"
  | "projectRulesSkipped"
  | "grantNotLoaded"
  | "badResponse"
  | "transcriptNotSaved"
  | "recordDamaged"
  | "recordNotSaved"
  | "stalled"
  | "costGuessed"
  | "callIdRepeated"
  | "info"
  | (string & {});

/** Whose a frame is. */
export type Notice = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** What it is about. */
  code: NoticeCode;
  /** The text to show. It is for people, and may change. */
  message: string;
  /** Details for programs, which depend on the code. */
  data?: Record<string, unknown>;
};

/** A span, as the headers of W3C Trace Context name it. */
export type TraceContext = {
  /** The ids of the trace and the span, and the trace's flags. */
  traceparent: string;
  /** What tracing vendors add. */
  tracestate?: string | null;
};

export type Open = {
  /** The session, by its id or by that of any transcript it has had. Default: a new one. */
  session_id?: string | null;
  /**
   * Go on with what the session had open when it was closed or its sidecar ended: the turn that was cut,
   * and then the queued prompts. Each runs once, under the `turn_id` that it had. With nothing open, do
   * nothing.
   */
  continue_turn?: boolean | null;
  /**
   * For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
   * and `hooks` that it gives here, if it gives any. Default: all.
   */
  callbacks?: Array<CallbackKind> | null;
  /**
   * An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
   * paths start at it, and `~` is not expanded.
   */
  cwd?: string | null;
  /** Further existing directories that the tools may use. */
  add_dirs?: Array<string> | null;
  /** An alias or a full model id. */
  model?: string | null;
  /** The model to use when the first is overloaded. */
  fallback_model?: string | null;
  effort?: Effort | null;
  /** Whether the model thinks, and whether the thinking events hold a summary of its reasoning. */
  thinking?: Thinking | null;
  /**
   * Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
   * that the CLI is not known to allow raises a notice.
   */
  betas?: Array<string> | null;
  /** The most model replies in one turn. */
  max_turns?: number | null;
  /** The most that this start or resume may spend. It is checked after each reply, so it can be overshot. */
  max_budget_usd?: number | null;
  /** How often a failed request to the model is tried again. */
  max_retries?: number | null;
  /** Which tool calls ask. Default: `default`. */
  permission_mode?: PermissionMode | null;
  /**
   * Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
   * and one that can't match raises a notice.
   */
  allowed_tools?: Array<string> | null;
  /**
   * Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
   * replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
   * raises a notice.
   */
  disallowed_tools?: Array<string> | null;
  /**
   * The only built-in tools offered; an empty list is none, and `["default"]` is all. A name that the
   * CLI doesn't know raises a notice.
   */
  builtin_tools?: Array<string> | null;
  /**
   * Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
   * together with `dontAsk`.
   */
  ask_all?: boolean | null;
  /**
   * Tools that the host serves through `tool.call`. The model sees them from its first request, and they
   * ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
   * CLI would drop or confuse is refused.
   */
  tools?: Array<HostTool> | null;
  /** Replaces Claude Code's own prompt. It may have any length. */
  system_prompt?: string | null;
  /** Follows the system prompt. */
  append_system_prompt?: string | null;
  /**
   * The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
   * MCP servers unasked, so name them only for folders that you trust. A resume without this option
   * keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
   * session had loaded.
   */
  setting_sources?: Array<SettingSource> | null;
  /**
   * Load the project's instructions as a terminal does, and nothing else of the folder: each
   * `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
   * subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
   * `CLAUDE.md`. Default: true.
   */
  project_instructions?: boolean | null;
  /**
   * Apply the deny and ask rules in the folder's `.claude/settings.json` and
   * `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
   * be read refuses the start. Default: true.
   */
  project_restrictions?: boolean | null;
  /**
   * Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
   * are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
   * one leading `/` starts at the file's folder, or at `cwd` for an object.
   */
  settings?: Settings | null;
  /** MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused. */
  mcp_servers?: Record<string, Record<string, unknown>> | null;
  /**
   * Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
   * refused.
   */
  agents?: Record<string, Record<string, unknown>> | null;
  /**
   * The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
   * or of the loaded settings, or `default` for none. Another name is refused.
   */
  agent?: string | null;
  /** The only skills that the model is offered; an empty list is none. Default: all that are found. */
  skills?: Array<string> | null;
  /** Replaces the steps that the model is told to follow in plan mode. */
  plan_mode_instructions?: string | null;
  /** Folders of plugins to load. */
  plugin_dirs?: Array<string> | null;
  /**
   * Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
   * session that brings its own credential or gateway gets no credential of the sidecar's.
   */
  env?: Record<string, string | null> | null;
  /**
   * With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
   * the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
   * CLI's opt-outs. A resume keeps this. Default: true.
   */
  inherit_env?: boolean | null;
  /**
   * The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
   * restarts none. The Python and TypeScript clients fill it in from the caller's span.
   */
  trace_context?: TraceContext | null;
  /** A name from `profile.list`. */
  profile?: string | null;
  /**
   * The folder for the session's login, user settings and history, which is made if it is missing. A
   * relative one starts at the host's folder. A stored session is found only in its own, so give the
   * same folder to every op that takes one. It is refused together with `profile`.
   */
  config_dir?: string | null;
  /**
   * Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
   * if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
   * branch stay when the session ends.
   */
  worktree?: string | null;
  /**
   * A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
   * have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
   * checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
   * root that is no plain object as `{"value": ...}`, and the host gets it unwrapped.
   */
  output_schema?: Record<string, unknown> | null;
  /**
   * The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
   * so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
   * before `/clear`. Neither fires when the session starts, resumes or closes.
   */
  hooks?: Array<Hook> | null;
  /** The host answers `elicitation.request`; otherwise these are declined. */
  elicitation?: boolean | null;
  /** Keep what `session.rewind` needs to restore files. It is the default of `track_changes`. */
  checkpoints?: boolean | null;
  /**
   * Follow what the agent changes in files, through shell commands too, for `changes` in
   * `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`.
   */
  track_changes?: boolean | null;
  /**
   * Other local processes may start turns here, and the model may list and message this user's other
   * sessions.
   */
  accept_peer_messages?: boolean | null;
  /** The session's title. */
  title?: string | null;
  /** Keep a transcript and a record. Default: true. */
  persist?: boolean | null;
  /** Send the delta events. Default: true. */
  deltas?: boolean | null;
  /**
   * Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
   * `unsupported`.
   */
  live_output?: boolean | null;
  /** Give the model its tools for a list of things to do, and keep that list in the state's `todos`. */
  todos?: boolean | null;
  /**
   * Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
   * call, an open request to the host or a compaction does not count. Nothing is stopped.
   */
  stall_after_ms?: number | null;
  /**
   * A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
   * `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
   * this option.
   */
  wait_for_quota?: boolean | null;
  /** Send each line of the CLI as `cli.raw`. */
  raw_events?: boolean | null;
  /**
   * Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
   * or the CLI doesn't know it.
   */
  extra_args?: Array<string> | null;
};

/** What `session.open` found. */
export type OpenedHow = "attached" | "resumed" | "started" | (string & {});

/** The state of a session that `session.open` gave. */
export type Opened = {
  /** The session's id. It never changes. */
  session_id: string;
  /**
   * The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
   * a compaction. Every op takes it for the session too.
   */
  transcript_id: string;
  status: Status;
  /**
   * The folder that the session works in. It follows the model into a worktree and back, but not a
   * shell's `cd`.
   */
  cwd: string;
  /**
   * The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
   * it is the model outside plan mode, since the CLI reports no other.
   */
  model: string;
  /**
   * The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
   * chosen.
   */
  chosen_model?: string;
  /** The effort as it was chosen. While it is absent, the model's own default applies. */
  effort?: string;
  /** The agent that the session runs as, if an option names one. */
  agent?: string;
  /** The permission mode in force. */
  permission_mode: string;
  /** The title, once one is set. */
  title?: string;
  /** The running turn. */
  turn_id?: string;
  /**
   * When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
   * `wait_for_quota`.
   */
  paused_until?: string;
  /** The turns that wait, in the order in which they will run. */
  queued: Array<string>;
  /**
   * The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
   * none.
   */
  working?: Array<string>;
  /** The running tasks. */
  tasks: Array<Task>;
  /** Spent since this start or resume. */
  cost_usd: number;
  /**
   * What the conversation has cost in all: before this resume too, and with turns that were cut short.
   * The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
   * outright.
   */
  total_cost_usd: number;
  /** As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply. */
  context_tokens?: number;
  /** As in `usage.updated`. */
  max_context_tokens?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
  /**
   * The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
   * empties it.
   */
  todos?: Array<Todo>;
  /** The process id of the CLI. It is absent while the session sleeps. */
  cli_pid?: number;
  how: OpenedHow;
  /** Only when a daemon attached: as in the result of `session.attach`. */
  seq?: number;
};

/** Who began a turn. */
export type Origin = "host" | "background" | "peer" | "resume" | (string & {});

export type OutputBlock =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "image";
      source?: ImageSource | null;
      data?: string | null;
      mimeType?: string | null;
    }
  | {
      type: "audio";
      data: string;
      mimeType: string;
    }
  | {
      type: "resource";
      resource: Record<string, unknown>;
    }
  | {
      type: "resource_link";
      uri: string;
      name?: string | null;
      description?: string | null;
    };

export type PeerStatus = "idle" | "busy" | "waiting" | "shell" | "unknown" | (string & {});

/** What works with a peer, judged by the fields that it declares. */
export type PeerCompatibility = {
  /** `peer.send` can reach it. */
  messaging: boolean;
  /** `scratchpad_dir` could be worked out. Otherwise that is empty. */
  scratchpad: boolean;
  /** Its start time was checked, so its pid is not one that another process has reused. */
  liveness: boolean;
};

/** A Claude Code session that is running on this machine. */
export type Peer = {
  pid: number;
  /** The id of its transcript, which `/clear` changes. */
  session_id: string;
  /** Empty if it has none. */
  name: string;
  profile: string;
  cwd: string;
  status: PeerStatus;
  /** Its CLI's version, or `unknown`. */
  version: string;
  /** Whether this sidecar started it. */
  own: boolean;
  /**
   * Where it keeps its scratch files, provided that its temp directory is the sidecar's. Made on first
   * use.
   */
  scratchpad_dir: string;
  compatible: PeerCompatibility;
  /** For people: why each `false` in `compatible` is so. */
  reasons: Array<string>;
};

export type PeerListParams = {
  /** Only this profile's sessions. Default: those of all profiles. */
  profile?: string | null;
  /** Only sessions with this text in their name, `cwd` or id, ignoring case. */
  query?: string | null;
};

export type PeerListResult = {
  /** The running sessions that fit. */
  peers: Array<Peer>;
};

export type PeerPriority = "next" | "later" | "now";

export type ReceiptState = "written" | "delivered" | "unconfirmed" | "expired" | "gone" | (string & {});

export type PeerReceipt = {
  /** The id that `peer.send` returned. */
  msg_id: string;
  /** How far the message got. */
  state: ReceiptState;
  /** For people: why it was not delivered. */
  reason?: string;
};

export type PeerRenameParams = {
  /** As in `peer.send`. */
  to: string;
  /** The new name. */
  name: string;
};

export type PeerRenameResult = {
  /**
   * The name that the peer has now: with a suffix if yours was taken, the old one if it ignored the
   * request.
   */
  name: string;
};

export type PeerSendParams = {
  /** An optional `profile/`, then `pid:N`, a session id, a name or the start of an id. */
  to: string;
  /** The message. */
  text: string;
  /** A label for the sender, such as your app's name. The receiver takes it as a claim. */
  from: string;
  /** The sender's name as people see it, cut at 64 characters. */
  from_name?: string | null;
  /** Default: `next`. */
  priority?: PeerPriority | null;
  /** The final receipt comes within this time. Default: 300,000. */
  timeout_ms?: number | null;
};

export type PeerSendResult = {
  /** The id in this message's `peer.receipt` events. */
  msg_id: string;
};

/** Whose a frame is. */
export type PermissionRequest = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
  /** The tool's input, as the model wrote it. */
  input: Record<string, unknown>;
  /**
   * Ways to stop asking about such calls, to send back in `updated_permissions`. Each is a choice of its
   * own, lasts for the session and writes no file.
   */
  suggestions: Array<PermissionUpdate>;
  /** The CLI's words for why it asks. */
  reason?: string;
  /** The path that made the call ask, such as one outside the allowed folders. */
  blocked_path?: string;
  /** The CLI's short summary of the call, for a dialog's heading. */
  description?: string;
  /**
   * What raised the request, such as `rule`, `mode`, `hook`, `workingDir`, `safetyCheck` or
   * `classifier`.
   */
  reason_type?: string;
  /**
   * For Edit, Write and NotebookEdit: the `patch` that `tool.completed` will have if the call is allowed
   * unchanged and the file stays as it is. It is left out when that is not certain: for a file that is
   * not UTF-8, is over 4 MiB or can't be read within 1 s, for an edit amid mixed line ends, for a diff
   * over 1 MiB, and for a new notebook cell, whose id is random.
   */
  patch?: string;
  /** Auto mode could not check this call. Show it to a person; an allow covers this call only. */
  unchecked?: boolean;
  /** A person must read and answer this. No stored rule or automatic approval should. */
  needs_person?: boolean;
  /** Offer no "always allow" for this request. */
  no_always?: boolean;
};

/** An unknown or ill-typed member denies the call. */
export type PermissionResult = {
  /** Whether the call may run. */
  behavior: Behavior;
  /** What the model is told about a denial. Default: `<tool_name> was refused`. */
  message?: string | null;
  /** Replaces the call's whole input. */
  updated_input?: Record<string, unknown> | null;
  /** The suggestions that the user picked. */
  updated_permissions?: Array<PermissionUpdate> | null;
  /** For AskUserQuestion: the chosen labels, by question. */
  answers?: Record<string, Labels> | null;
  /** With a denial: end the turn too. */
  interrupt?: boolean | null;
};

export type PermissionSet = {
  /** The mode now in force. */
  permission_mode: string;
};

/** Where a profile was found. */
export type ProfileSource = "default" | "profilesFile" | "profilesDir" | "environment" | (string & {});

/** A config directory of Claude Code, with its own login, settings and sessions. */
export type Profile = {
  /** What the `profile` option and param take. */
  name: string;
  config_dir: string;
  source: ProfileSource;
  /** Whether this is the one in use where no profile is named. */
  current: boolean;
  description?: string;
};

export type ProfileListParams = Record<string, unknown>;

export type ProfileListResult = {
  /** Each config directory, once. */
  profiles: Array<Profile>;
};

/** The `mode` with which a prompt was submitted. */
export type QueuedMode = "steer" | "context" | (string & {});

/** A prompt that has not started. */
export type QueuedTurn = {
  turn_id: string;
  /** The prompt's text, or its text blocks joined by line breaks. */
  text: string;
  /** It is absent for a plain queued prompt. */
  mode?: QueuedMode;
  /** How many images and documents it has. */
  attachments?: number;
  /** The text was cut at 64 KiB. */
  truncated?: boolean;
};

/** Whether the account may send more. */
export type QuotaStatus = "allowed" | "warning" | "rejected" | (string & {});

/** One span of time that has a limit. */
export type QuotaWindow = {
  /** Such as `five_hour` or `seven_day`. */
  name: string;
  /** The share that is used, where 1 is all of it. */
  used?: number;
  /** When it starts afresh, in RFC 3339. */
  resets_at?: string;
};

/** How much of a subscription's limits is used. */
export type Quota = {
  status: QuotaStatus;
  /** The name of the window that `status` is about. */
  window?: string;
  /** The use of each span of time that has a limit. */
  windows: Array<QuotaWindow>;
};

/** How much of a subscription's limits is used. */
export type QuotaUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  status: QuotaStatus;
  /** The name of the window that `status` is about. */
  window?: string;
  /** The use of each span of time that has a limit. */
  windows: Array<QuotaWindow>;
};

export type ReadChanges = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** Default: all turns of the session. */
  turn_id?: string | null;
  /** Only this file, or the files in this folder. */
  path?: string | null;
  /** How many files to give at most. Default: 200. A page also ends after 8 MiB of patches. */
  limit?: number | null;
  /** The `next_cursor` of the page before. */
  cursor?: string | null;
  /** The session must be of this config directory, or it is not found. */
  config_dir?: string | null;
};

/** The `error` of a response. */
export type Refusal = {
  code: ErrorCode;
  /** For people: the cause and the fix. It may change between releases. */
  message: string;
  /** Details for programs, such as the `path` of a bad param. */
  data?: unknown;
};

export type Rename = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The new title. */
  title: string;
  /** The profile of a stored session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

/** Whose a frame is. */
export type RequestCancelled = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the sidecar's request. */
  id: number;
  reason: CancelReason;
  /** The tool call that the request was about. */
  tool_id?: string;
};

export type Resume = {
  /** The stored session, by its id or by that of any transcript it has had. */
  session_id: string;
  /** Continue in a copy, and leave the stored session as it is. */
  fork?: boolean | null;
  /** With `fork`: the fork's conversation ends before this turn. */
  before_turn?: string | null;
  /** With `fork`: the id to give the copy. Default: a new one. */
  new_session_id?: string | null;
  /**
   * If the last turn was cut by a crash, a shutdown or a close, go on with it in a turn with the origin
   * `resume`. Otherwise do nothing. No tool call is run again: the model is told that its outcome is
   * unknown. It is refused together with `fork`.
   */
  continue_turn?: boolean | null;
  /**
   * Open the session with the status `asleep`, and start no CLI until an op needs one. What only a CLI
   * can tell is missing until then: the state's `model` is the option's or `default`, `session.read`
   * lists no models, commands or agents, and an option that the CLI rejects fails the wake. It is
   * refused together with `continue_turn`, `accept_peer_messages` and `persist: false`.
   */
  asleep?: boolean | null;
  /**
   * For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
   * and `hooks` that it gives here, if it gives any. Default: all.
   */
  callbacks?: Array<CallbackKind> | null;
  /**
   * An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
   * paths start at it, and `~` is not expanded.
   */
  cwd?: string | null;
  /** Further existing directories that the tools may use. */
  add_dirs?: Array<string> | null;
  /** An alias or a full model id. */
  model?: string | null;
  /** The model to use when the first is overloaded. */
  fallback_model?: string | null;
  effort?: Effort | null;
  /** Whether the model thinks, and whether the thinking events hold a summary of its reasoning. */
  thinking?: Thinking | null;
  /**
   * Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
   * that the CLI is not known to allow raises a notice.
   */
  betas?: Array<string> | null;
  /** The most model replies in one turn. */
  max_turns?: number | null;
  /** The most that this start or resume may spend. It is checked after each reply, so it can be overshot. */
  max_budget_usd?: number | null;
  /** How often a failed request to the model is tried again. */
  max_retries?: number | null;
  /** Which tool calls ask. Default: `default`. */
  permission_mode?: PermissionMode | null;
  /**
   * Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
   * and one that can't match raises a notice.
   */
  allowed_tools?: Array<string> | null;
  /**
   * Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
   * replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
   * raises a notice.
   */
  disallowed_tools?: Array<string> | null;
  /**
   * The only built-in tools offered; an empty list is none, and `["default"]` is all. A name that the
   * CLI doesn't know raises a notice.
   */
  builtin_tools?: Array<string> | null;
  /**
   * Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
   * together with `dontAsk`.
   */
  ask_all?: boolean | null;
  /**
   * Tools that the host serves through `tool.call`. The model sees them from its first request, and they
   * ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
   * CLI would drop or confuse is refused.
   */
  tools?: Array<HostTool> | null;
  /** Replaces Claude Code's own prompt. It may have any length. */
  system_prompt?: string | null;
  /** Follows the system prompt. */
  append_system_prompt?: string | null;
  /**
   * The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
   * MCP servers unasked, so name them only for folders that you trust. A resume without this option
   * keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
   * session had loaded.
   */
  setting_sources?: Array<SettingSource> | null;
  /**
   * Load the project's instructions as a terminal does, and nothing else of the folder: each
   * `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
   * subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
   * `CLAUDE.md`. Default: true.
   */
  project_instructions?: boolean | null;
  /**
   * Apply the deny and ask rules in the folder's `.claude/settings.json` and
   * `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
   * be read refuses the start. Default: true.
   */
  project_restrictions?: boolean | null;
  /**
   * Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
   * are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
   * one leading `/` starts at the file's folder, or at `cwd` for an object.
   */
  settings?: Settings | null;
  /** MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused. */
  mcp_servers?: Record<string, Record<string, unknown>> | null;
  /**
   * Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
   * refused.
   */
  agents?: Record<string, Record<string, unknown>> | null;
  /**
   * The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
   * or of the loaded settings, or `default` for none. Another name is refused.
   */
  agent?: string | null;
  /** The only skills that the model is offered; an empty list is none. Default: all that are found. */
  skills?: Array<string> | null;
  /** Replaces the steps that the model is told to follow in plan mode. */
  plan_mode_instructions?: string | null;
  /** Folders of plugins to load. */
  plugin_dirs?: Array<string> | null;
  /**
   * Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
   * session that brings its own credential or gateway gets no credential of the sidecar's.
   */
  env?: Record<string, string | null> | null;
  /**
   * With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
   * the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
   * CLI's opt-outs. A resume keeps this. Default: true.
   */
  inherit_env?: boolean | null;
  /**
   * The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
   * restarts none. The Python and TypeScript clients fill it in from the caller's span.
   */
  trace_context?: TraceContext | null;
  /** A name from `profile.list`. */
  profile?: string | null;
  /**
   * The folder for the session's login, user settings and history, which is made if it is missing. A
   * relative one starts at the host's folder. A stored session is found only in its own, so give the
   * same folder to every op that takes one. It is refused together with `profile`.
   */
  config_dir?: string | null;
  /**
   * Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
   * if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
   * branch stay when the session ends.
   */
  worktree?: string | null;
  /**
   * A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
   * have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
   * checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
   * root that is no plain object as `{"value": ...}`, and the host gets it unwrapped.
   */
  output_schema?: Record<string, unknown> | null;
  /**
   * The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
   * so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
   * before `/clear`. Neither fires when the session starts, resumes or closes.
   */
  hooks?: Array<Hook> | null;
  /** The host answers `elicitation.request`; otherwise these are declined. */
  elicitation?: boolean | null;
  /** Keep what `session.rewind` needs to restore files. It is the default of `track_changes`. */
  checkpoints?: boolean | null;
  /**
   * Follow what the agent changes in files, through shell commands too, for `changes` in
   * `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`.
   */
  track_changes?: boolean | null;
  /**
   * Other local processes may start turns here, and the model may list and message this user's other
   * sessions.
   */
  accept_peer_messages?: boolean | null;
  /** The session's title. */
  title?: string | null;
  /** Keep a transcript and a record. Default: true. */
  persist?: boolean | null;
  /** Send the delta events. Default: true. */
  deltas?: boolean | null;
  /**
   * Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
   * `unsupported`.
   */
  live_output?: boolean | null;
  /** Give the model its tools for a list of things to do, and keep that list in the state's `todos`. */
  todos?: boolean | null;
  /**
   * Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
   * call, an open request to the host or a compaction does not count. Nothing is stopped.
   */
  stall_after_ms?: number | null;
  /**
   * A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
   * `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
   * this option.
   */
  wait_for_quota?: boolean | null;
  /** Send each line of the CLI as `cli.raw`. */
  raw_events?: boolean | null;
  /**
   * Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
   * or the CLI doesn't know it.
   */
  extra_args?: Array<string> | null;
};

export type RevertChanges = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** Default: all turns of the session. */
  turn_id?: string | null;
  /** Takes back the revert that gave this id. It does not go with `turn_id`. */
  undo_id?: string | null;
  /** Only these files, and the files in these folders. */
  paths?: Array<string> | null;
  /** Only tell what would happen. */
  dry_run?: boolean | null;
  /** The session must be of this config directory, or it is not found. */
  config_dir?: string | null;
};

export type Reverted = {
  /**
   * The paths of the files that were written or removed. A folder is listed, with a `/` at its end, if
   * it is empty or only got its permissions back.
   */
  restored: Array<string>;
  /** The files that stay as they are. */
  conflicts: Array<Conflict>;
  /** What could not be taken back. */
  not_covered: Array<NotCovered>;
  /** Takes this revert back. It is absent in a dry run, and if nothing was restored. */
  undo_id?: string;
};

export type Rewind = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The first turn to remove. */
  before_turn: string;
  /**
   * Also take back what those turns changed in files, as `changes.revert` does. It needs the option
   * `checkpoints` or `track_changes`.
   */
  files?: boolean | null;
  /** Only tell what would happen. */
  dry_run?: boolean | null;
};

export type Rewound = {
  /** Oldest first. */
  removed_turns: Array<string>;
  /** The prompt of the first removed turn. */
  text: string;
  /** With `files`: the files that were restored. */
  files_changed: Array<string>;
  /** With `files`: the files that stay as they are. */
  conflicts?: Array<Conflict>;
  /** With `files`: what could not be taken back. */
  not_covered?: Array<NotCovered>;
  /** `changes.revert` with this id puts the files back as they were before the rewind. */
  undo_id?: string;
};

export type SessionClosed = {
  /** The session that it belongs to. */
  session_id: string;
  /** Why it ended. */
  reason: CloseReason;
};

/** What a session is doing, and how it is set up. */
export type SessionDetails = {
  /** The session's id. It never changes. */
  session_id: string;
  /**
   * The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
   * a compaction. Every op takes it for the session too.
   */
  transcript_id: string;
  status: Status;
  /**
   * The folder that the session works in. It follows the model into a worktree and back, but not a
   * shell's `cd`.
   */
  cwd: string;
  /**
   * The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
   * it is the model outside plan mode, since the CLI reports no other.
   */
  model: string;
  /**
   * The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
   * chosen.
   */
  chosen_model?: string;
  /** The effort as it was chosen. While it is absent, the model's own default applies. */
  effort?: string;
  /** The agent that the session runs as, if an option names one. */
  agent?: string;
  /** The permission mode in force. */
  permission_mode: string;
  /** The title, once one is set. */
  title?: string;
  /** The running turn. */
  turn_id?: string;
  /**
   * When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
   * `wait_for_quota`.
   */
  paused_until?: string;
  /** The turns that wait, in the order in which they will run. */
  queued: Array<string>;
  /**
   * The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
   * none.
   */
  working?: Array<string>;
  /** The running tasks. */
  tasks: Array<Task>;
  /** Spent since this start or resume. */
  cost_usd: number;
  /**
   * What the conversation has cost in all: before this resume too, and with turns that were cut short.
   * The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
   * outright.
   */
  total_cost_usd: number;
  /** As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply. */
  context_tokens?: number;
  /** As in `usage.updated`. */
  max_context_tokens?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
  /**
   * The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
   * empties it.
   */
  todos?: Array<Todo>;
  /** The process id of the CLI. It is absent while the session sleeps. */
  cli_pid?: number;
  /** The models that the user can choose. */
  models: Array<ModelInfo>;
  /** The slash commands and skills. `commands.updated` tells when they change. */
  commands: Array<CommandInfo>;
  /** The kinds of subagent that the model can launch. */
  agents: Array<AgentInfo>;
  account: AccountInfo;
  /** The MCP servers and their status. `mcp.list` has their tools too. */
  mcp_servers: Array<McpServer>;
  /** The open requests to the host, so that a reloaded view can show its dialogs again. */
  pending: Array<OpenRequest>;
  /** What the user has allowed or denied for the rest of the session, as options for a later start. */
  grants: Grants;
  /** The turns that wait, in the order of `queued`. */
  queued_turns: Array<QueuedTurn>;
  /** As in the last `quota.updated`. */
  quota?: Quota;
};

/** A session that has had a prompt. */
export type StoredSession = {
  session_id: string;
  /** The directory that a resume runs in. */
  cwd: string;
  /** The file of its current transcript. */
  path: string;
  title?: string;
  tag?: string;
  /** Absent if it was never archived. A later prompt makes it false. */
  archived?: boolean;
  /** The first 200 characters of the first prompt. */
  first_prompt: string;
  /** When its last message was written, in RFC 3339. */
  updated_at: string;
  /** The branch that was checked out last, if any. */
  git_branch?: string;
  /** The size of its transcripts. */
  bytes: number;
  /** With a `query`: the newest match and the text around it. */
  snippet?: string;
};

/** The newest sessions before the cursor. */
export type SessionPage = {
  /** Newest first. */
  sessions: Array<StoredSession>;
  /** Leads to older sessions. With a `query`, the page that it leads to may be empty. */
  next_cursor?: string;
  /** The transcripts and folders that this user may not read, and that the page therefore lacks. */
  unreadable?: Array<string>;
};

export type SetModel = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** Absent: the default model. */
  model?: string | null;
  effort?: Effort | null;
};

export type SetPermission = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  permission_mode: PermissionMode;
};

export type SetTools = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** All of the host's tools from now on. */
  tools: Array<HostTool>;
};

/** Whose a frame is. */
export type ShellOutput = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The call that ran the command. */
  tool_id: string;
  /** Bytes that are no UTF-8 are given as U+FFFD. */
  text: string;
  /**
   * This much was left out before `text`, since the command wrote more than 8 KiB in a tenth of a
   * second.
   */
  skipped_bytes?: number;
};

export type SideAnswer = {
  /** The model's answer. */
  answer: string;
  /** What the answer could see. */
  context_note: string;
};

/** An earlier side question, and the answer that it got. */
export type SideExchange = {
  question: string;
  response: string;
};

export type SideAsk = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** 1 to 8,000 characters. */
  question: string;
  /** At most 20 earlier side questions, oldest first. */
  history?: Array<SideExchange> | null;
  /** Default: 120,000. */
  timeout_ms?: number | null;
};

/** What a session is doing, and how it is set up. */
export type State = {
  /** The session's id. It never changes. */
  session_id: string;
  /**
   * The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
   * a compaction. Every op takes it for the session too.
   */
  transcript_id: string;
  status: Status;
  /**
   * The folder that the session works in. It follows the model into a worktree and back, but not a
   * shell's `cd`.
   */
  cwd: string;
  /**
   * The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
   * it is the model outside plan mode, since the CLI reports no other.
   */
  model: string;
  /**
   * The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
   * chosen.
   */
  chosen_model?: string;
  /** The effort as it was chosen. While it is absent, the model's own default applies. */
  effort?: string;
  /** The agent that the session runs as, if an option names one. */
  agent?: string;
  /** The permission mode in force. */
  permission_mode: string;
  /** The title, once one is set. */
  title?: string;
  /** The running turn. */
  turn_id?: string;
  /**
   * When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
   * `wait_for_quota`.
   */
  paused_until?: string;
  /** The turns that wait, in the order in which they will run. */
  queued: Array<string>;
  /**
   * The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
   * none.
   */
  working?: Array<string>;
  /** The running tasks. */
  tasks: Array<Task>;
  /** Spent since this start or resume. */
  cost_usd: number;
  /**
   * What the conversation has cost in all: before this resume too, and with turns that were cut short.
   * The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
   * outright.
   */
  total_cost_usd: number;
  /** As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply. */
  context_tokens?: number;
  /** As in `usage.updated`. */
  max_context_tokens?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
  /**
   * The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
   * empties it.
   */
  todos?: Array<Todo>;
  /** The process id of the CLI. It is absent while the session sleeps. */
  cli_pid?: number;
};

export type SidecarDetails = {
  /** The open sessions, oldest first. */
  sessions: Array<State>;
};

export type SidecarReadParams = Record<string, unknown>;

export type Start = {
  /** The id to give the session. Default: a new one. */
  session_id?: string | null;
  /**
   * For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
   * and `hooks` that it gives here, if it gives any. Default: all.
   */
  callbacks?: Array<CallbackKind> | null;
  /**
   * An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
   * paths start at it, and `~` is not expanded.
   */
  cwd?: string | null;
  /** Further existing directories that the tools may use. */
  add_dirs?: Array<string> | null;
  /** An alias or a full model id. */
  model?: string | null;
  /** The model to use when the first is overloaded. */
  fallback_model?: string | null;
  effort?: Effort | null;
  /** Whether the model thinks, and whether the thinking events hold a summary of its reasoning. */
  thinking?: Thinking | null;
  /**
   * Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
   * that the CLI is not known to allow raises a notice.
   */
  betas?: Array<string> | null;
  /** The most model replies in one turn. */
  max_turns?: number | null;
  /** The most that this start or resume may spend. It is checked after each reply, so it can be overshot. */
  max_budget_usd?: number | null;
  /** How often a failed request to the model is tried again. */
  max_retries?: number | null;
  /** Which tool calls ask. Default: `default`. */
  permission_mode?: PermissionMode | null;
  /**
   * Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
   * and one that can't match raises a notice.
   */
  allowed_tools?: Array<string> | null;
  /**
   * Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
   * replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
   * raises a notice.
   */
  disallowed_tools?: Array<string> | null;
  /**
   * The only built-in tools offered; an empty list is none, and `["default"]` is all. A name that the
   * CLI doesn't know raises a notice.
   */
  builtin_tools?: Array<string> | null;
  /**
   * Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
   * together with `dontAsk`.
   */
  ask_all?: boolean | null;
  /**
   * Tools that the host serves through `tool.call`. The model sees them from its first request, and they
   * ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
   * CLI would drop or confuse is refused.
   */
  tools?: Array<HostTool> | null;
  /** Replaces Claude Code's own prompt. It may have any length. */
  system_prompt?: string | null;
  /** Follows the system prompt. */
  append_system_prompt?: string | null;
  /**
   * The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
   * MCP servers unasked, so name them only for folders that you trust. A resume without this option
   * keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
   * session had loaded.
   */
  setting_sources?: Array<SettingSource> | null;
  /**
   * Load the project's instructions as a terminal does, and nothing else of the folder: each
   * `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
   * subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
   * `CLAUDE.md`. Default: true.
   */
  project_instructions?: boolean | null;
  /**
   * Apply the deny and ask rules in the folder's `.claude/settings.json` and
   * `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
   * be read refuses the start. Default: true.
   */
  project_restrictions?: boolean | null;
  /**
   * Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
   * are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
   * one leading `/` starts at the file's folder, or at `cwd` for an object.
   */
  settings?: Settings | null;
  /** MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused. */
  mcp_servers?: Record<string, Record<string, unknown>> | null;
  /**
   * Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
   * refused.
   */
  agents?: Record<string, Record<string, unknown>> | null;
  /**
   * The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
   * or of the loaded settings, or `default` for none. Another name is refused.
   */
  agent?: string | null;
  /** The only skills that the model is offered; an empty list is none. Default: all that are found. */
  skills?: Array<string> | null;
  /** Replaces the steps that the model is told to follow in plan mode. */
  plan_mode_instructions?: string | null;
  /** Folders of plugins to load. */
  plugin_dirs?: Array<string> | null;
  /**
   * Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
   * session that brings its own credential or gateway gets no credential of the sidecar's.
   */
  env?: Record<string, string | null> | null;
  /**
   * With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
   * the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
   * CLI's opt-outs. A resume keeps this. Default: true.
   */
  inherit_env?: boolean | null;
  /**
   * The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
   * restarts none. The Python and TypeScript clients fill it in from the caller's span.
   */
  trace_context?: TraceContext | null;
  /** A name from `profile.list`. */
  profile?: string | null;
  /**
   * The folder for the session's login, user settings and history, which is made if it is missing. A
   * relative one starts at the host's folder. A stored session is found only in its own, so give the
   * same folder to every op that takes one. It is refused together with `profile`.
   */
  config_dir?: string | null;
  /**
   * Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
   * if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
   * branch stay when the session ends.
   */
  worktree?: string | null;
  /**
   * A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
   * have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
   * checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
   * root that is no plain object as `{"value": ...}`, and the host gets it unwrapped.
   */
  output_schema?: Record<string, unknown> | null;
  /**
   * The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
   * so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
   * before `/clear`. Neither fires when the session starts, resumes or closes.
   */
  hooks?: Array<Hook> | null;
  /** The host answers `elicitation.request`; otherwise these are declined. */
  elicitation?: boolean | null;
  /** Keep what `session.rewind` needs to restore files. It is the default of `track_changes`. */
  checkpoints?: boolean | null;
  /**
   * Follow what the agent changes in files, through shell commands too, for `changes` in
   * `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`.
   */
  track_changes?: boolean | null;
  /**
   * Other local processes may start turns here, and the model may list and message this user's other
   * sessions.
   */
  accept_peer_messages?: boolean | null;
  /** The session's title. */
  title?: string | null;
  /** Keep a transcript and a record. Default: true. */
  persist?: boolean | null;
  /** Send the delta events. Default: true. */
  deltas?: boolean | null;
  /**
   * Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
   * `unsupported`.
   */
  live_output?: boolean | null;
  /** Give the model its tools for a list of things to do, and keep that list in the state's `todos`. */
  todos?: boolean | null;
  /**
   * Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
   * call, an open request to the host or a compaction does not count. Nothing is stopped.
   */
  stall_after_ms?: number | null;
  /**
   * A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
   * `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
   * this option.
   */
  wait_for_quota?: boolean | null;
  /** Send each line of the CLI as `cli.raw`. */
  raw_events?: boolean | null;
  /**
   * Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
   * or the CLI doesn't know it.
   */
  extra_args?: Array<string> | null;
};

export type StopTask = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The task, as `task.updated` named it. */
  task_id: string;
};

export type Submit = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** The prompt. Give this or `content`. */
  text?: string | null;
  /**
   * The prompt as text, image and document blocks. The CLI finds a slash command or an `@file` only in a
   * last block of text, so the sidecar moves such text to the end. That applies to a command in the
   * first text, and to text that names a file right before an attachment. History shows the new order.
   */
  content?: Array<InputBlock> | null;
  mode?: Mode | null;
  /** Turns slash commands and `@file` off, for text that the user did not type. */
  literal?: boolean | null;
  /** An unused UUID. Default: a new one. */
  turn_id?: string | null;
};

export type Submitted = {
  /** The id in each frame of this turn. */
  turn_id: string;
};

export type SuggestFiles = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** What follows the `@`. An empty one lists the session's folder, ignored files included. */
  query: string;
};

export type SuggestedFiles = {
  /**
   * Best first, and relative to the session's folder where they lie in it. A folder's ends in a
   * separator.
   */
  paths: Array<string>;
};

export type TagParams = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
  /** It replaces the session's tag. With none, or a blank one, the tag is removed. */
  tag?: string | null;
  /** The profile of a stored session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
};

export type Target = {
  /** Default: the one open session. It is required once the host has had two open at once. */
  session_id?: string | null;
};

/** Whose a frame is. */
export type TaskUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** What `task.stop` takes. */
  task_id: string;
  /** The tool call that launched it. */
  tool_id?: string;
  /** What kind of work it is. */
  type: TaskKind;
  /** Whether it runs, or how it ended. */
  status: TaskStatus;
  /** A short name for it, for people. */
  description: string;
  /** What the CLI says of its outcome, once it has ended. */
  summary?: string;
  /** What a running task is doing now, as one line for people. */
  activity?: string;
  /** The tokens that it has used, as the CLI counts them. A shell has none. */
  tokens?: number;
  /** How many tools it has called. */
  tool_calls?: number;
};

/** The newest items before the cursor. */
export type TimelinePage = {
  /** The id that the session's events carry. */
  session_id: string;
  /** Sorted by `order`. */
  items: Array<Item>;
  /** Leads to older items. Absent on the oldest page. */
  next_cursor?: string;
};

/** Asks for one page of a session's timeline. */
export type TimelineParams = {
  /** A stored or an open session. Default: the one that is open. */
  session_id?: string | null;
  /** The session's directory, which is looked at first. */
  cwd?: string | null;
  /** The profile that holds the session. */
  profile?: string | null;
  /** A config directory in place of a `profile`, as in the option of that name. */
  config_dir?: string | null;
  /** The most items on the page. A subagent's items come with their call and don't count. Default 100. */
  limit?: number | null;
  /** The `next_cursor` of the previous page. */
  cursor?: string | null;
  /** Send `item.updated`, `item.delta` and `item.removed` from this page on, until `timeline.unfollow`. */
  follow?: boolean | null;
  /**
   * With `follow`: leave out the events that the items repeat, which are `message.*`, `thinking.*`,
   * `tool.*` and `shell.output`.
   */
  only?: boolean | null;
};

/** Whose a frame is. */
export type ToolCall = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
  /** As the model wrote them: nothing has checked them against the tool's schema. */
  arguments: Record<string, unknown>;
  /** A daemon sent this call before, to a host that has left. It may have run there. */
  redelivered?: boolean;
};

/** Whose a frame is. */
export type ToolCompleted = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
  /** What the model gets as the result. */
  content: Array<Block>;
  /** The call failed, was denied or did not finish. */
  is_error: boolean;
  /** The host, a hook or a rule refused the call. */
  denied?: boolean;
  /**
   * For an edit, a unified diff that turns the file's old bytes into the new, line ends included. It is
   * absent for a file that has mixed line ends or is not UTF-8, for a diff over 1 MiB, and in a session
   * with hooks turned off.
   */
  patch?: string;
  /**
   * The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool.
   * An edit's `originalFile` is left out.
   */
  result?: unknown;
  /** The largest members of `result` were left out, to keep it within 64 KiB. */
  result_truncated?: boolean;
  /** Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out. */
  truncated?: boolean;
};

/** Whose a frame is. */
export type ToolDelta = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
  /** The next piece of the input's JSON text. */
  partial_json: string;
};

/** A tool's result, as plain text or as blocks. */
export type ToolOutput = string | Array<OutputBlock>;

/** Whose a frame is. */
export type ToolRef = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
};

export type ToolResult = {
  /** What the model gets. */
  content?: ToolOutput | null;
  /**
   * Data, as in an MCP result, where it is spelt `structuredContent`. The model gets it as JSON after
   * `content`, unless a text there says the same.
   */
  structured_content?: unknown;
  /** The call failed, and `content` says why. */
  is_error?: boolean | null;
};

/** Whose a frame is. */
export type ToolStarted = {
  /** The session that it belongs to. */
  session_id: string;
  /** Absent outside any turn. For a subagent, the turn that launched it. */
  turn_id?: string;
  /** For a subagent, the tool call that launched it. */
  parent_tool_id?: string;
  /** The id of the call, which is also its id in history. */
  tool_id: string;
  /** The tool's name. A host tool's is as the host declared it. */
  tool_name: string;
  /** The tool's input, as the model wrote it. */
  input: Record<string, unknown>;
};

export type TurnCompleted = {
  /** The session that it belongs to. */
  session_id: string;
  /** The id that `input.submit` returned, or a new one for a turn that the host did not begin. */
  turn_id: string;
  status: TurnStatus;
  /** The final answer, else the text so far. */
  text: string;
  /**
   * What the session used since the previous `turn.completed`, subagents and side questions included.
   * Nothing is counted twice, across resumes too. What a killed CLI never reported is missing.
   */
  usage: Usage;
  /** What that usage cost. */
  cost_usd: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /**
   * The same usage and cost by each model's full id. It is absent if nothing was used, or the CLI did
   * not tell.
   */
  model_usage?: Record<string, ModelUsage>;
  /** How long the turn ran. */
  duration_ms: number;
  /** How many tools the turn called, its subagents' aside. */
  tool_calls: number;
  /** The size of the conversation at the model's last reply. */
  context_tokens?: number;
  /**
   * Why the model's last reply ended, as the API names it: `end_turn`, `tool_use`, `max_tokens`,
   * `refusal` or another. It is absent if the model was not called, or if its last reply was
   * interrupted.
   */
  stop_reason?: string;
  /** The ids of the tasks that go on. */
  tasks_running: Array<string>;
  /**
   * Why the turn failed. An API error is never a message and never a success, and an interrupt is never
   * an error.
   */
  error?: TurnError;
  /** The turn that took this steer in. */
  merged_into?: string;
  /** As in `turn.started`. */
  caused_by?: string;
  /** The call that waits, if the status is `deferred`. */
  deferred?: DeferredCall;
  /**
   * The answer that `output_schema` asks for, as the CLI validated it. The CLI's StructuredOutput tool
   * raises no tool events and no permission request.
   */
  structured_output?: unknown;
  /**
   * The CLI did not confirm `structured_output`: it is the last value that the model offered and was not
   * refused.
   */
  salvaged?: boolean;
  /**
   * With `track_changes`: the first 1,000 files that the turn changed. `changes.read` gives all, with
   * their patches, what its tasks change later, and what is not covered.
   */
  changes?: Array<FileChange>;
  /** Only in `work.completed`: the turns that did the work, oldest first. */
  turn_ids?: Array<string>;
};

export type TurnStarted = {
  /** The session that it belongs to. */
  session_id: string;
  /** The id that `input.submit` returned, or a new one for a turn that the host did not begin. */
  turn_id: string;
  origin: Origin;
  /** For a turn that background work started: the turn that launched that work. */
  caused_by?: string;
  /** What a peer said. */
  text?: string;
};

export type UsageUpdated = {
  /** The session that it belongs to. */
  session_id: string;
  /**
   * Spent since this start or resume. Unlike the state's `cost_usd`, it includes the running turn, and
   * what a CLI had told of a turn before it was killed.
   */
  cost_usd: number;
  /** The same, with what the conversation had cost before this resume. */
  total_cost_usd: number;
  /**
   * The size of the conversation at the model's last reply, or after the last compaction. It is 0 after
   * `/clear`.
   */
  context_tokens: number;
  /** The size of the model's context window. It is absent until the CLI has told it. */
  max_context_tokens?: number;
  /** The CLI has no price for a model that was used, so it took that of another. */
  cost_guessed?: boolean;
  /** The CLI does not know the model, so the size of its window is a guess. */
  max_context_guessed?: boolean;
};

/** A frame that the host sends. */
export type HostFrame =
  | {
      kind: "request";
      id?: RequestId;
      op: "hello";
      params: Hello;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "sidecar.read";
      params?: SidecarReadParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.open";
      params?: Open | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.start";
      params?: Start | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.resume";
      params: Resume;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.attach";
      params: Attach;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.detach";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.history";
      params?: HistoryParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "timeline.read";
      params?: TimelineParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "timeline.unfollow";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.list";
      params?: ListParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.import";
      params: ImportParams;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "request.cancel";
      params: Cancel;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "profile.list";
      params?: ProfileListParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "account.read";
      params?: AccountReadParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "peer.list";
      params?: PeerListParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "peer.send";
      params: PeerSendParams;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "peer.rename";
      params: PeerRenameParams;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.read";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.wake";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.close";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.rename";
      params: Rename;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.tag";
      params?: TagParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.archive";
      params: ArchiveParams;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.delete";
      params?: DeleteParams | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.export";
      params: ExportParams;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.rewind";
      params: Rewind;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "changes.read";
      params?: ReadChanges | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "changes.revert";
      params?: RevertChanges | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.context";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "input.submit";
      params?: Submit | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "turn.interrupt";
      params?: Interrupt | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "session.configure";
      params?: Configure | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "model.set";
      params?: SetModel | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "permission.set";
      params: SetPermission;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "tools.set";
      params: SetTools;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "mcp.list";
      params?: Target | null;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "mcp.reconnect";
      params: McpReconnect;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "mcp.login";
      params: McpLogin;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "task.stop";
      params: StopTask;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "tool.background";
      params: Background;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "files.suggest";
      params: SuggestFiles;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "side.ask";
      params: SideAsk;
    }
  | {
      kind: "request";
      id?: RequestId;
      op: "cli.control";
      params: Control;
    }
  | {
      kind: "response";
      id: number;
      /** As `Requests` gives it for the request's op. */
      result?: Record<string, unknown> | null;
      error?: 
        | {
            message?: string;
          }
        | string
        | null;
    };

/** A frame that the sidecar sends. */
export type SidecarFrame =
  | {
      kind: "response";
      id: RequestId;
      /** As `Ops` gives it for the request's op. */
      result: Record<string, unknown>;
    }
  | {
      kind: "response";
      id: RequestId;
      error: Refusal;
    }
  | {
      kind: "event";
      op: "session.ready";
      params: State;
    }
  | {
      kind: "event";
      op: "session.updated";
      params: State;
    }
  | {
      kind: "event";
      op: "session.closed";
      params: SessionClosed;
    }
  | {
      kind: "event";
      op: "turn.started";
      params: TurnStarted;
    }
  | {
      kind: "event";
      op: "message.delta";
      params: BlockText;
    }
  | {
      kind: "event";
      op: "message.completed";
      params: BlockText;
    }
  | {
      kind: "event";
      op: "message.discarded";
      params: BlockDiscarded;
    }
  | {
      kind: "event";
      op: "message.retracted";
      params: BlockDiscarded;
    }
  | {
      kind: "event";
      op: "thinking.delta";
      params: BlockText;
    }
  | {
      kind: "event";
      op: "thinking.completed";
      params: BlockText;
    }
  | {
      kind: "event";
      op: "tool.delta";
      params: ToolDelta;
    }
  | {
      kind: "event";
      op: "tool.discarded";
      params: ToolRef;
    }
  | {
      kind: "event";
      op: "tool.started";
      params: ToolStarted;
    }
  | {
      kind: "event";
      op: "tool.completed";
      params: ToolCompleted;
    }
  | {
      kind: "event";
      op: "task.updated";
      params: TaskUpdated;
    }
  | {
      kind: "event";
      op: "mcp.updated";
      params: McpUpdated;
    }
  | {
      kind: "event";
      op: "shell.output";
      params: ShellOutput;
    }
  | {
      kind: "event";
      op: "usage.updated";
      params: UsageUpdated;
    }
  | {
      kind: "event";
      op: "quota.updated";
      params: QuotaUpdated;
    }
  | {
      kind: "event";
      op: "commands.updated";
      params: CommandsUpdated;
    }
  | {
      kind: "event";
      op: "notice";
      params: Notice;
    }
  | {
      kind: "event";
      op: "error";
      params: Failure;
    }
  | {
      kind: "event";
      op: "turn.completed";
      params: TurnCompleted;
    }
  | {
      kind: "event";
      op: "work.completed";
      params: TurnCompleted;
    }
  | {
      kind: "event";
      op: "item.updated";
      params: ItemUpdated;
    }
  | {
      kind: "event";
      op: "item.delta";
      params: ItemDelta;
    }
  | {
      kind: "event";
      op: "item.removed";
      params: ItemRemoved;
    }
  | {
      kind: "event";
      op: "request.cancelled";
      params: RequestCancelled;
    }
  | {
      kind: "event";
      op: "cli.raw";
      params: CliRaw;
    }
  | {
      kind: "event";
      op: "peer.receipt";
      params: PeerReceipt;
    }
  | {
      kind: "event";
      /** One that a later sidecar adds. */
      op: string;
      params: Record<string, unknown>;
    }
  | {
      kind: "request";
      id: number;
      op: "permission.request";
      params: PermissionRequest;
    }
  | {
      kind: "request";
      id: number;
      op: "tool.call";
      params: ToolCall;
    }
  | {
      kind: "request";
      id: number;
      op: "hook.call";
      params: HookCall;
    }
  | {
      kind: "request";
      id: number;
      op: "elicitation.request";
      params: Elicitation;
    }
  | {
      kind: "request";
      id: number;
      /** One that a later sidecar adds. */
      op: string;
      params: Record<string, unknown>;
    };
