# Generated from protocol/schema.json by scripts/generate. Do not edit.
"""The types of the wire. At run time they are plain dicts, lists and strings."""

from typing import Any, Literal, TypeAlias, TypedDict


class _AccountInfo(TypedDict):
    source: str
    """Where the credential comes from, or `none`. It is `unknown` until a session that opened asleep
    wakes."""


class AccountInfo(_AccountInfo, total=False):
    """Who pays for the session. It never holds the credential."""

    email: str
    organization: str
    subscriptionType: str
    """The plan of a subscriber."""
    tokenSource: str
    """Where a login's token comes from."""
    apiKeySource: str
    """Where an API key comes from."""
    apiProvider: str
    """Such as `firstParty`, `bedrock` or `vertex`."""


class AccountReadParams(TypedDict, total=False):
    profile: str | None
    """The profile whose login is read. Default: the sidecar's own."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


class _AgentInfo(TypedDict):
    name: str
    description: str
    """When the model should use it."""


class AgentInfo(_AgentInfo, total=False):
    """A kind of subagent that the model can launch."""

    model: str
    """An alias, a full id, or `inherit`."""


class _ArchiveParams(TypedDict):
    archived: bool
    """False brings the session back."""


class ArchiveParams(_ArchiveParams, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    profile: str | None
    """The profile of a stored session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


CallbackKind: TypeAlias = Literal["permission", "tool", "hook", "elicitation"]
"""A kind of request that a host can answer: `permission.request`, `tool.call`, `hook.call` or
`elicitation.request`."""


class _HostTool(TypedDict):
    name: str
    """Bare and starting with a lower-case letter (`get_weather`), or full (`mcp__myapp__get_weather`).
    Every frame and rule uses the name as it is declared here."""
    description: str
    """What the model is told about the tool."""
    input_schema: dict[str, Any]
    """A JSON Schema of an object, as pydantic, zod or schemars write it. A root `$ref`, older drafts and
    any property name work. One that the model would not be shown is refused, with the place of the
    flaw."""


class HostTool(_HostTool, total=False):
    """A tool that the host runs."""

    read_only: bool | None
    """Calls may run side by side."""
    approved: bool | None
    """Its calls need no permission, as if `allowed_tools` named it. That list stays as it is."""


class _Hook(TypedDict):
    event: str
    """One of Claude Code's hook events, such as `PreToolUse`."""


class Hook(_Hook, total=False):
    """A hook that the host runs."""

    matcher: str | None
    """Tool names joined by `|`, or a regular expression. Default: all."""
    timeout_ms: int | None
    """How long the CLI waits for the answer. In a daemon, the time of a `PreToolUse` or `UserPromptSubmit`
    hook runs only while a host has the call."""
    optional: bool | None
    """In a daemon: a call counts as `{}` at once if no attached host serves it, or when its last such host
    leaves."""


class _Attach(TypedDict):
    session_id: str
    """An open session."""


class Attach(_Attach, total=False):
    after_seq: int | None
    """The `seq` of the last event that the host has, or 0 for all. Absent: only the running turn so far.
    One from before the session was last closed counts as absent."""
    watch: bool | None
    """Get the events, and none of the requests."""
    callbacks: list[CallbackKind] | None
    """What this host has a callback for. It is asked nothing else. Default: what its `host_id` had when it
    was last attached, or else all."""
    tools: list[HostTool] | None
    """The only tools that this host serves. One that the session lacks, or defines otherwise, refuses the
    attach."""
    hooks: list[Hook] | None
    """The only hooks that this host serves. One that the session lacks at the same index refuses the
    attach."""


Status: TypeAlias = Literal["idle", "running", "waiting", "asleep"] | str
"""What a session is doing."""


TaskKind: TypeAlias = Literal["agent", "shell", "workflow"] | str


TaskStatus: TypeAlias = Literal["running", "completed", "failed", "stopped"] | str


class _Task(TypedDict):
    task_id: str
    """What `task.stop` takes."""
    type: TaskKind
    """What kind of work it is."""
    status: TaskStatus
    """Whether it runs, or how it ended."""
    description: str
    """A short name for it, for people."""


class Task(_Task, total=False):
    """A subagent, a workflow, or a shell or a tool call in the background."""

    tool_id: str
    """The tool call that launched it."""
    summary: str
    """What the CLI says of its outcome, once it has ended."""
    activity: str
    """What a running task is doing now, as one line for people."""
    tokens: int
    """The tokens that it has used, as the CLI counts them. A shell has none."""
    tool_calls: int
    """How many tools it has called."""


TodoStatus: TypeAlias = Literal["pending", "inProgress", "completed"] | str


class _Todo(TypedDict):
    id: str
    text: str
    """Such as `Run the tests`. It is cut at 1,000 bytes."""
    status: TodoStatus


class Todo(_Todo, total=False):
    """One entry of the model's list of things to do."""

    active_text: str
    """What to show while it is in progress, such as `Running the tests`."""


class _Attached(TypedDict):
    session_id: str
    """The session's id. It never changes."""
    transcript_id: str
    """The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
    a compaction. Every op takes it for the session too."""
    status: Status
    cwd: str
    """The folder that the session works in. It follows the model into a worktree and back, but not a
    shell's `cd`."""
    model: str
    """The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
    it is the model outside plan mode, since the CLI reports no other."""
    permission_mode: str
    """The permission mode in force."""
    queued: list[str]
    """The turns that wait, in the order in which they will run."""
    tasks: list[Task]
    """The running tasks."""
    cost_usd: float
    """Spent since this start or resume."""
    total_cost_usd: float
    """What the conversation has cost in all: before this resume too, and with turns that were cut short.
    The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
    outright."""
    complete: bool
    """If true, every event after `after_seq` follows. If false, only the running turn so far does, and the
    rest is in the history."""
    seq: int
    """The `seq` of the session's newest event. Those after it are live."""


class Attached(_Attached, total=False):
    """What a session is doing, and how it is set up."""

    chosen_model: str
    """The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
    chosen."""
    effort: str
    """The effort as it was chosen. While it is absent, the model's own default applies."""
    agent: str
    """The agent that the session runs as, if an option names one."""
    title: str
    """The title, once one is set."""
    turn_id: str
    """The running turn."""
    paused_until: str
    """When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
    `wait_for_quota`."""
    working: list[str]
    """The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
    none."""
    context_tokens: int
    """As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply."""
    max_context_tokens: int
    """As in `usage.updated`."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""
    todos: list[Todo]
    """The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
    empties it."""
    cli_pid: int
    """The process id of the CLI. It is absent while the session sleeps."""
    open_requests: list[int]
    """The ids of the session's requests that wait for an answer. Any other that the host still holds has
    ended, even if its `request.cancelled` was lost. It is absent if there are none."""


class _Background(TypedDict):
    tool_id: str
    """The call, as `tool.started` named it."""


class Background(_Background, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class _Backgrounded(TypedDict):
    backgrounded: bool
    """It is false if the call is over, unknown, waiting for the host, or of a tool that can't be moved."""


class Backgrounded(_Backgrounded, total=False):
    task_id: str
    """The task that goes on."""


Behavior: TypeAlias = Literal["allow", "deny"]


class _Block(TypedDict):
    type: str
    """`text`, `image`, `document` or a later kind."""


class Block(_Block, total=False):
    """A content block in the form of the Messages API."""

    text: str
    source: dict[str, Any]
    """The data of an image or a document."""


class _BlockDiscarded(TypedDict):
    session_id: str
    """The session that it belongs to."""
    message_id: str
    """The block to remove."""


class BlockDiscarded(_BlockDiscarded, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""


class _BlockText(TypedDict):
    session_id: str
    """The session that it belongs to."""
    message_id: str
    """The id of one block, which is also its id in history."""
    text: str
    """In a delta, the next piece. Otherwise the whole text."""


class BlockText(_BlockText, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""


RequestId: TypeAlias = int | str
"""The id of a host's request."""


class Cancel(TypedDict):
    id: RequestId
    """The id of the host's own request."""


CancelReason: TypeAlias = Literal["interrupted", "withdrawn", "cliExited", "closed", "answered"] | str
"""Why the sidecar withdrew a request."""


class Cancellation(TypedDict):
    cancelled: bool
    """False if that request is answered already, or is past the point where it can be undone."""


CategoryKind: TypeAlias = Literal["used", "free", "buffer", "deferred"] | str
"""How a category counts. All but the deferred ones add up to `max_tokens`."""


ChangeKind: TypeAlias = Literal["added", "deleted", "modified"] | str


class _FileChange(TypedDict):
    path: str
    """Relative to the session's folder, with `/` between its parts. A file outside that folder has its
    absolute path."""
    kind: ChangeKind
    added: int
    """How many lines were added. It is 0 for a binary file."""
    removed: int
    """How many lines were removed. It is 0 for a binary file."""


class FileChange(_FileChange, total=False):
    """What the agent did to one file."""

    binary: bool
    """The file is no text."""
    uncertain: bool
    """Someone else may well have made this change, or a part of it: the call that ran is not expected to
    write the file, or it ran in the background, or another session's call ran too. A revert takes the
    change back only if `paths` names the file."""
    inferred: bool
    """The file changed while the agent ran a program that may write any file, such as a build or a script.
    That counts as the agent's change, although a user who saved the file in that time can't be told
    from the program."""
    patch: str
    """A unified diff, in `changes.read` only. It is absent for a file that is binary or not UTF-8, and if
    it would be over 1 MiB."""


NotCoveredReason: TypeAlias = (
    Literal[
        "fileTooLarge",
        "folderTooLarge",
        "storeFull",
        "ignored",
        "unobserved",
        "notTracked",
        "captureFailed",
    ]
    | str
)


class NotCovered(TypedDict):
    """A file or folder in which the agent may have changed something that can't be shown or taken back."""

    path: str
    """As in a change. `.` is the session's whole folder."""
    reason: NotCoveredReason
    message: str
    """The cause, for people. It may change."""


class _ChangedFiles(TypedDict):
    files: list[FileChange]
    """In the order of their paths."""
    not_covered: list[NotCovered]
    """Where the agent may have changed more than `files` shows."""


class ChangedFiles(_ChangedFiles, total=False):
    next_cursor: str
    """It is absent on the last page."""
    last_undo_id: str
    """The `undo_id` of the session's last revert, for a host whose sidecar was killed before it answered."""


class CliRaw(TypedDict):
    session_id: str
    """The session that it belongs to."""
    frame: dict[str, Any]
    """The line as the CLI wrote it. It follows the CLI's version."""


CloseReason: TypeAlias = Literal["requested", "shutdown", "cliExited"] | str


class _CommandInfo(TypedDict):
    name: str
    """Its name, without the slash."""
    description: str


class CommandInfo(_CommandInfo, total=False):
    """A slash command or a skill."""

    argumentHint: str
    """What may follow the name, such as `<file>`."""
    aliases: list[str]
    """Other names that run it."""
    builtin: bool
    """It is Claude Code's own."""


class CommandsUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    commands: list[CommandInfo]
    """All slash commands and skills."""


Effort: TypeAlias = Literal["default", "low", "medium", "high", "xhigh", "max"]
"""How hard the model thinks. `default` takes back an earlier choice, and leaves it to the model."""


ThinkingKind: TypeAlias = Literal["adaptive", "enabled", "disabled"]
"""Whether the model thinks."""


ThinkingDisplay: TypeAlias = Literal["summarized", "omitted"]
"""What the thinking events hold."""


class Thinking(TypedDict, total=False):
    """How the model reasons before it answers. `{}` leaves all of it to the CLI."""

    type: ThinkingKind | None
    budget_tokens: int | None
    """The most tokens to think with, and at least 1,024. Models that think adaptively ignore it, and go by
    `effort`."""
    display: ThinkingDisplay | None


Settings: TypeAlias = dict[str, Any] | str
"""Claude Code settings, or the path of a file that holds them."""


SettingSource: TypeAlias = Literal["user", "project", "local"]
"""A place that settings are loaded from."""


class Configure(TypedDict, total=False):
    """Each member replaces the option of the same name as a whole. One that is absent stays as it is."""

    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    effort: Effort | None
    """Going back to `default` needs a new CLI."""
    thinking: Thinking | None
    add_dirs: list[str] | None
    """Further existing directories that the tools may use."""
    allowed_tools: list[str] | None
    """Rules that pre-approve tool calls. What the user has granted stays."""
    disallowed_tools: list[str] | None
    """Rules that remove tools or deny calls."""
    mcp_servers: dict[str, dict[str, Any]] | None
    """MCP servers by name. One whose definition is unchanged stays connected."""
    settings: Settings | None
    """Claude Code settings, or the path of a file, which is read now. `permissions` and `env` apply at
    once, and some other keys only once nothing runs in the session."""
    agent: str | None
    """The agent that the session runs as, or `default` for none. Another agent needs a new CLI."""
    setting_sources: list[SettingSource] | None
    """The settings files to load. Other sources need a new CLI."""
    env: dict[str, str | None] | None
    """Variables for the CLI and its shells. They always bring a new CLI, which also takes up a new login."""


ConflictReason: TypeAlias = Literal["uncertain", "blocked", "changedSince"] | str


class Conflict(TypedDict):
    """A file that a revert left as it is."""

    path: str
    reason: ConflictReason
    message: str
    """The cause, for people. It may change."""


class _ContextCategory(TypedDict):
    name: str
    tokens: int


class ContextCategory(_ContextCategory, total=False):
    kind: CategoryKind
    """It is absent if the CLI does not tell it."""


class _ContextUsage(TypedDict):
    tokens: int
    """The tokens that are in the context now."""
    max_tokens: int
    """The room that the CLI gives the conversation before it compacts. It can be less than the model's
    window."""
    categories: list[ContextCategory]
    """What takes up the room."""


class ContextUsage(_ContextUsage, total=False):
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""


class _Control(TypedDict):
    request: dict[str, Any]
    """A control request of the CLI, with its `subtype`."""


class Control(_Control, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class Daemon(TypedDict):
    name: str
    """As given to `--daemon`."""
    pid: int
    """If it differs after a reconnect, the earlier daemon and its sessions have ended."""
    version: str


class DeferredCall(TypedDict):
    """A tool call that a `PreToolUse` hook put off with `\"permissionDecision\": \"defer\"`. It has not
    run."""

    tool_id: str
    """It has the same id when it is asked about again."""
    tool_name: str
    input: dict[str, Any]


class DeleteParams(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    profile: str | None
    """The profile of a stored session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


Done: TypeAlias = dict[str, Any]


class _Elicitation(TypedDict):
    session_id: str
    """The session that it belongs to."""
    server: str
    """The MCP server that asks."""
    message: str
    """What to tell the user."""


class Elicitation(_Elicitation, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    schema: dict[str, Any]
    """The form to fill, as a JSON Schema."""
    url: str
    """The page to open, in place of a form."""


ElicitationAction: TypeAlias = Literal["accept", "decline", "cancel"]


class _ElicitationResult(TypedDict):
    action: ElicitationAction
    """What the user did."""


class ElicitationResult(_ElicitationResult, total=False):
    content: dict[str, Any] | None
    """The filled form."""


ErrorCode: TypeAlias = (
    Literal[
        "helloRequired",
        "unsupportedVersion",
        "daemonMismatch",
        "malformedFrame",
        "frameTooLarge",
        "malformedRequest",
        "unknownOperation",
        "unknownSession",
        "unknownTurn",
        "sessionInUse",
        "sessionBusy",
        "permissionModeRefused",
        "cliNotFound",
        "cliFailed",
        "limitReached",
        "unsupported",
        "timeout",
        "cancelled",
        "noAnswer",
        "unknownProfile",
        "unknownPeer",
        "ambiguousPeer",
        "peerUnreachable",
        "importConflict",
        "internal",
    ]
    | str
)
"""Why a request was refused. Read a code that you don't know as `internal`."""


class _ExportParams(TypedDict):
    path: str
    """The tar file to write. One that exists is replaced."""


class ExportParams(_ExportParams, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    profile: str | None
    """The profile of a stored session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


class Exported(TypedDict):
    """The file that an export wrote."""

    session_id: str
    """The id under which an import stores it."""
    bytes: int
    """The size of the file."""


TurnErrorCode: TypeAlias = (
    Literal[
        "authFailed",
        "billing",
        "rateLimited",
        "overloaded",
        "modelNotFound",
        "promptTooLong",
        "promptBlocked",
        "refusal",
        "maxTokens",
        "commandFailed",
        "apiError",
        "maxTurns",
        "maxBudget",
        "noStructuredOutput",
        "cliExited",
        "cliFailed",
    ]
    | str
)


class _Failure(TypedDict):
    session_id: str
    """The session that it belongs to."""
    turn_id: str
    """The turn that failed."""
    code: TurnErrorCode
    """The cause, for programs."""
    message: str
    """The cause, for people. It may change."""


class Failure(_Failure, total=False):
    http_status: int
    """The status of the API's answer, if that was the cause."""


PermissionMode: TypeAlias = (
    Literal["default", "manual", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"]
)
"""Which tool calls ask.
- `default`, or `manual`: a call asks unless it only reads or a rule allows it.
- `acceptEdits`: edits in the session's folders don't ask either.
- `plan`: the model explores and writes a plan, and asks to leave this mode before it changes
  anything.
- `dontAsk`: a call that would ask is denied.
- `auto`: the CLI's classifier decides.
- `bypassPermissions`: calls run unasked. It needs `--allow-bypass`."""


class Grants(TypedDict, total=False):
    """What the answers' `updated_permissions` have granted. Each member is one of a session's options, and
    is absent if there is nothing in it."""

    allowed_tools: list[str]
    """The rules that allow calls."""
    disallowed_tools: list[str]
    """The rules that deny calls."""
    add_dirs: list[str]
    """The directories that were added."""
    permission_mode: PermissionMode
    """The mode that an answer chose, while it is in force. \"Always allow edits\" is `acceptEdits`."""
    settings: dict[str, Any]
    """The rules that make a call ask, which have no option of their own."""


class Sidecar(TypedDict):
    name: str
    """Always `claude-sidecar`."""
    version: str
    pid: int


class _Greeting(TypedDict):
    protocol: int
    """The protocol that the sidecar speaks: 1."""
    sidecar: Sidecar
    """The sidecar's name, version and process id."""
    cli_version: str
    """The trimmed output of `claude --version`, or `unknown`. A missing CLI does not refuse the `hello`."""
    sdk_version: str
    """Always `none`: there is no SDK in between."""
    ops: list[str]
    """The ops that this sidecar serves."""
    options: list[str]
    """The session options that this sidecar accepts."""
    offline: bool
    """Whether the model is the scripted one."""


class Greeting(_Greeting, total=False):
    daemon: Daemon
    """Only under `--daemon`. All other members then describe the daemon, which may be older than the
    binary that the host spawned."""
    received_ids: list[RequestId]
    """Those of `open_ids` that the daemon has taken in and will not run again. The others never arrived,
    or only read. It is absent if the daemon can't tell, and a request that is sent again may then run
    twice."""


class _Hello(TypedDict):
    protocol: int
    """The protocol that the host speaks: 1."""


class Hello(_Hello, total=False):
    """Unknown members are ignored here, so that a later host can greet this sidecar."""

    client: Any
    """Anything that names the host, for the log."""
    host_id: str | None
    """A name that stays the same on each connection of one host to a daemon. A newer connection ends the
    older one, which may only have gone silent. If it repeats a request of an earlier connection, with
    the same id, op and params, it gets that request's response, and nothing runs twice."""
    open_ids: list[RequestId] | None
    """With `host_id`: the ids of the requests that still wait for a response. The daemon forgets all
    others, so a host that starts to count its ids anew gives an empty list."""
    receipts_seen: int | None
    """With `host_id`: how many `peer.receipt` events the host has got. The later ones follow the response.
    Without it, only those follow that came while the host had no connection, and the count starts again
    at 0."""


PromptOrigin: TypeAlias = Literal["host", "background", "peer"] | str
"""Who sent a prompt."""


SystemSubtype: TypeAlias = Literal["compaction", "command", "interrupted", "error"] | str
"""What a system message reports: the summary of a `compaction`, the output of a slash `command`, that
a turn was `interrupted`, or an API `error`."""


class _UserHistoryMessage(TypedDict):
    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["user"]
    turn_id: str
    """The id that `input.submit` returned."""
    text: str
    origin: PromptOrigin


class UserHistoryMessage(_UserHistoryMessage, total=False):
    """A prompt, a steer or a slash command."""

    content: list[Block]
    """All of the prompt's blocks, if it has any besides text."""


class AssistantHistoryMessage(TypedDict):
    """One block of a reply."""

    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["assistant"]
    text: str


class ThinkingHistoryMessage(TypedDict):
    """One block of thinking."""

    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["thinking"]
    text: str


class _ToolHistoryMessage(TypedDict):
    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["tool"]
    tool_id: str
    tool_name: str
    input: Any


class ToolHistoryMessage(_ToolHistoryMessage, total=False):
    """A tool call with its result."""

    content: list[Block]
    """Absent if no result is recorded."""
    is_error: bool
    """Absent if no result is recorded."""
    denied: bool
    """The host, a hook or a rule refused the call."""
    patch: str
    """A unified diff, for edits. That of a call which no sidecar ran has LF line ends, as the CLI stored
    it."""
    result: Any
    """The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool.
    An edit's `originalFile` is left out."""
    result_truncated: bool
    """The largest members of `result` were left out, to keep it within 64 KiB."""
    truncated: bool
    """Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out."""


class SystemHistoryMessage(TypedDict):
    """Something that neither the user nor the model said."""

    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["system"]
    subtype: SystemSubtype
    text: str


class LaterHistoryMessage(TypedDict):
    """`(later)` is never sent: it stands for the names that a later sidecar adds, since `str` would undo
    narrowing."""

    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: Literal["(later)"]


HistoryMessage: TypeAlias = (
    UserHistoryMessage
    | AssistantHistoryMessage
    | ThinkingHistoryMessage
    | ToolHistoryMessage
    | SystemHistoryMessage
    | LaterHistoryMessage
)
"""One message of a conversation. Skip those with a `role` that you don't know."""


class _OtherHistoryMessage(TypedDict):
    id: str
    """Unique in the conversation. For a block of text or thinking it is the live `message_id`."""
    timestamp: str
    """RFC 3339."""
    role: str
    """One that a later sidecar adds."""


AnyHistoryMessage: TypeAlias = HistoryMessage | _OtherHistoryMessage
"""`HistoryMessage` with any `role`, for a value that you write. It does not narrow."""


class _HistoryPage(TypedDict):
    messages: list[HistoryMessage]
    """Oldest first."""


class HistoryPage(_HistoryPage, total=False):
    """The newest messages before the cursor."""

    next_cursor: str
    """Leads to older messages, and stays valid while the transcript grows. Absent on the oldest page."""


class HistoryParams(TypedDict, total=False):
    """Asks for one page of a conversation, as the user saw it."""

    session_id: str | None
    """A stored or an open session. Default: the one that is open."""
    cwd: str | None
    """The session's directory, which is looked at first."""
    profile: str | None
    """The profile that holds the session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""
    limit: int | None
    """The most messages on the page. Default 100."""
    cursor: str | None
    """The `next_cursor` of the previous page."""
    tool_id: str | None
    """Read the history of the subagent that this tool call launched."""


class PermissionRule(TypedDict, total=False):
    """One rule. `Bash(npm test)` has the `toolName` `Bash` and the `ruleContent` `npm test`."""

    toolName: str
    ruleContent: str
    """Without it, the rule is about every call of the tool."""


class PermissionUpdate(TypedDict, total=False):
    """A change to what a session may do without asking."""

    type: str
    """`addRules`, `replaceRules`, `removeRules`, `setMode`, `addDirectories` or `removeDirectories`."""
    rules: list[PermissionRule]
    """For the three types that change rules."""
    behavior: str
    """What those rules do: `allow`, `deny` or `ask`."""
    mode: str
    """For `setMode`."""
    directories: list[str]
    """For the two types that change directories."""
    destination: str
    """`session`, or the file to write: `localSettings`, `projectSettings` or `userSettings`."""


class _HookInput(TypedDict):
    hook_event_name: str
    session_id: str
    """The id of the transcript."""
    transcript_path: str
    cwd: str


class HookInput(_HookInput, total=False):
    """What Claude Code tells a hook. Which members come depends on the event."""

    permission_mode: str
    agent_id: str
    """The subagent in which the hook fired, or which it is about."""
    agent_type: str
    """That subagent's kind."""
    tool_name: str
    """For the events about a tool call."""
    tool_input: dict[str, Any]
    """For the events about a tool call."""
    tool_use_id: str
    """The CLI's id of that call."""
    tool_response: Any
    """For `PostToolUse`: what the tool returned."""
    error: str
    """For `PostToolUseFailure`: why the call failed."""
    is_interrupt: bool
    """For `PostToolUseFailure`: an interrupt ended the call."""
    permission_suggestions: list[PermissionUpdate]
    """For `PermissionRequest`."""
    prompt: str
    """For `UserPromptSubmit`."""
    stop_hook_active: bool
    """For `Stop` and `SubagentStop`: a hook has blocked this stop before."""
    last_assistant_message: str
    """For `Stop` and `SubagentStop`: the model's final text."""
    trigger: str
    """For `PreCompact` and `PostCompact`: `manual` or `auto`."""
    message: str
    """For `Notification`."""


class _HookCall(TypedDict):
    session_id: str
    """The session that it belongs to."""
    hook: int
    """Its index in the `hooks` option."""
    event: str
    """The hook's event, such as `PreToolUse`."""
    input: HookInput


class HookCall(_HookCall, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    redelivered: bool
    """A daemon sent this call before, to a host that has left. It may have run there."""


class HookSpecificOutput(TypedDict, total=False):
    """The part of a hook's output that depends on the event."""

    hookEventName: str
    """The event that is answered."""
    additionalContext: str
    """Text for the model."""
    permissionDecision: str
    """For `PreToolUse`: `allow`, `deny`, `ask`, or `defer` to end the turn and be asked again at a resume."""
    permissionDecisionReason: str
    """For `PreToolUse`: why."""
    updatedInput: dict[str, Any]
    """For `PreToolUse`: replaces the call's input."""
    updatedToolOutput: Any
    """For `PostToolUse`: replaces what the model gets from the tool."""


_HookOutputContinue = TypedDict("_HookOutputContinue", {"continue": bool}, total=False)


class HookOutput(_HookOutputContinue, total=False):
    """What a hook tells Claude Code. `{}` changes nothing."""

    stopReason: str
    """Why `continue` is false."""
    decision: str
    """`block` refuses a prompt, or makes the model go on where it would stop."""
    reason: str
    """Why it is blocked."""
    systemMessage: str
    """A warning for the user."""
    hookSpecificOutput: HookSpecificOutput


class ImageSource(TypedDict):
    media_type: str
    data: str
    """Base64."""


class _ImportParams(TypedDict):
    path: str
    """A file that `session.export` wrote."""


class ImportParams(_ImportParams, total=False):
    """Asks to store an exported session here."""

    cwd: str | None
    """The directory that the session goes on in. Default: where it is stored already, or else the
    sidecar's own."""
    profile: str | None
    """The profile to store it in."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


class Imported(TypedDict):
    """A session that is now stored here."""

    session_id: str
    """The id that it had when it was exported."""
    cwd: str
    """The directory that a resume runs in."""


InputKind: TypeAlias = Literal["text", "image", "document"]


class _InputBlock(TypedDict):
    type: InputKind


class InputBlock(_InputBlock, total=False):
    """A block in the form of the Messages API."""

    text: str | None
    source: dict[str, Any] | None
    """For an image or a document, such as `{\"type\": \"base64\", \"media_type\": \"image/png\", \"data\":
    \"...\"}`."""
    title: str | None
    """A document's title."""
    context: str | None
    """What the model should know about a document."""
    citations: dict[str, Any] | None


class Interrupt(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    turn_id: str | None
    """Default: the running turn and all queued ones."""
    stop_tasks: bool | None
    """Also stop the background tasks, and let no follow-up turn run."""


class Interrupted(TypedDict):
    interrupted: list[str]
    """The turns that ended as `interrupted`."""


ItemRole: TypeAlias = Literal["user", "assistant", "thinking", "tool", "system", "turn"] | str


ItemStatus: TypeAlias = (
    Literal["running", "completed", "failed", "queued", "waiting", "denied", "interrupted"]
    | str
)


ItemSubtype: TypeAlias = Literal["compaction", "clear", "command"] | str


class OpenRequest(TypedDict):
    """A request of the sidecar that has no answer yet, as it was sent."""

    id: int
    op: str
    params: dict[str, Any]


TurnStatus: TypeAlias = Literal["completed", "interrupted", "merged", "deferred", "failed"] | str
"""How a turn ended. Read a status that you don't know as `failed`."""


class _TurnError(TypedDict):
    code: TurnErrorCode
    """The cause, for programs."""
    message: str
    """The cause, for people. It may change."""


class TurnError(_TurnError, total=False):
    http_status: int
    """The status of the API's answer, if that was the cause."""


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    cache_creation_tokens: int
    cache_read_tokens: int
    total_tokens: int
    """The sum of the other four."""


class _Item(TypedDict):
    id: str
    """Unique in the session."""
    order: int
    """Sort by this. It is below 2^53, and it can change, as when a queued prompt starts."""
    timestamp: str
    """RFC 3339."""
    role: ItemRole
    status: ItemStatus
    text: str
    """The words of a prompt, a reply or a thought. For a call it is the output so far, or the last 64 KiB
    of that."""


class Item(_Item, total=False):
    """One thing on a screen. Skip those with a `role` that you don't know."""

    turn_id: str
    """The turn that it belongs to. For a prompt, the id that `input.submit` returned."""
    parent_tool_id: str
    """For a subagent's item, the `tool_id` of the call that launched the subagent."""
    origin: PromptOrigin
    """Who sent a prompt."""
    content: list[Block]
    """All blocks of a prompt that has any besides text, or what the model got as a call's result."""
    subtype: ItemSubtype
    """What a `system` item is."""
    tool_id: str
    """The id of a call, as requests and tasks name it."""
    tool_name: str
    input: dict[str, Any]
    """A call's input. It is absent while the model still writes it."""
    approval: OpenRequest
    """The `permission.request` that a `waiting` call waits for."""
    task: Task
    """The task that a call launched, while that runs. The call is `running` until the task ends."""
    is_error: bool
    """As in `tool.completed`."""
    denied: bool
    """As in `tool.completed`."""
    patch: str
    """A unified diff, for edits."""
    result: Any
    """As in `tool.completed`."""
    result_truncated: bool
    """As in `tool.completed`."""
    truncated: bool
    """As in `tool.completed`."""
    outcome: TurnStatus
    """How a turn ended."""
    error: TurnError
    """Why a turn failed."""
    cost_usd: float
    """What a turn cost. A turn that ran outside a sidecar has none."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    usage: Usage
    duration_ms: int
    """How long a turn ran."""
    changes: list[FileChange]
    """As in `turn.completed`, with what the turn's background work has changed since."""
    caused_by: str
    """For a turn that background work started: the turn that launched that work."""


class ItemDelta(TypedDict):
    session_id: str
    """The session that it belongs to."""
    id: str
    """The item's id."""
    text: str
    """What to append to its `text`."""


class ItemRemoved(TypedDict):
    session_id: str
    """The session that it belongs to."""
    id: str
    """The item's id."""


class ItemUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    item: Item


Labels: TypeAlias = str | list[str]
"""The answer to one question: one label, or several where the question allows that."""


class ListParams(TypedDict, total=False):
    """Asks for one page of the stored sessions."""

    cwd: str | None
    """Only the sessions of this directory. Default: those of every directory."""
    profile: str | None
    """The profile that holds the sessions."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""
    query: str | None
    """Only sessions with this text in their title, a prompt or a reply. Case is ignored."""
    limit: int | None
    """The most sessions on the page. Default 100."""
    cursor: str | None
    """The `next_cursor` of the previous page."""


class _LoginStatus(TypedDict):
    logged_in: bool
    """Whether the CLI has a credential. It is not tried against the API."""
    source: str
    """Where the credential comes from, such as `claude.ai`, `ANTHROPIC_API_KEY` or `bedrock`, or else
    `none`."""


class LoginStatus(_LoginStatus, total=False):
    email: str
    """The address of an account that logged in."""
    organization: str
    """The name of its organization."""
    subscription: str
    """Its plan, such as `pro` or `max`."""


class _McpLogin(TypedDict):
    name: str
    """The server's name in `mcp.list`."""


class McpLogin(_McpLogin, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    callback_url: str | None
    """Finishes a login whose browser runs on another machine. It is the whole `localhost` address that the
    browser was sent to, and could not open."""


class McpLoginStep(TypedDict, total=False):
    url: str
    """The page to open in the user's browser. It is absent when nothing is left for the user to do."""


class _McpReconnect(TypedDict):
    name: str
    """The server's name in `mcp.list`."""


class McpReconnect(_McpReconnect, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class _McpServer(TypedDict):
    name: str
    status: str
    """Such as `connected`, `pending` or `failed`."""


class McpServer(_McpServer, total=False):
    error: str
    """Why it failed."""


class _McpTool(TypedDict):
    name: str
    """The server's own name for it. Events and rules put `mcp__<server>__` before it."""
    read_only: bool
    """The server says that the tool changes nothing."""


class McpTool(_McpTool, total=False):
    description: str


class _McpServerDetails(TypedDict):
    name: str
    """The server's name in the configuration."""
    status: str
    """`pending`, `connected`, `failed`, `needs-auth` or `disabled`. A later CLI may have more."""
    tools: list[McpTool]
    """Its tools, once it is connected."""


class McpServerDetails(_McpServerDetails, total=False):
    """One MCP server. Its configuration is left out, since that may hold secrets."""

    error: str
    """Why it failed, with what its configuration holds replaced by `***`."""
    source: str
    """Where it is configured, such as `user`, `project` or `plugin`. The option `mcp_servers` gives
    `dynamic`."""


class McpServerList(TypedDict):
    servers: list[McpServerDetails]
    """The servers, whatever their status."""


class _McpUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    name: str
    """The server's name in the configuration."""
    status: str
    """`pending`, `connected`, `failed`, `needs-auth` or `disabled`. A later CLI may have more."""
    tools: list[McpTool]
    """Its tools, once it is connected."""


class McpUpdated(_McpUpdated, total=False):
    """One MCP server. Its configuration is left out, since that may hold secrets."""

    error: str
    """Why it failed, with what its configuration holds replaced by `***`."""
    source: str
    """Where it is configured, such as `user`, `project` or `plugin`. The option `mcp_servers` gives
    `dynamic`."""


Mode: TypeAlias = Literal["queue", "steer", "context"]
"""What a prompt does while a turn runs."""


class _ModelInfo(TypedDict):
    value: str
    """What `model.set` and the `model` option take."""
    displayName: str
    """The name to show."""


class ModelInfo(_ModelInfo, total=False):
    """A model that the user can choose."""

    description: str
    resolvedModel: str
    """The full id that `value` stands for."""
    supportsEffort: bool
    supportedEffortLevels: list[str]
    """The values of `effort` that it takes."""
    supportsAdaptiveThinking: bool
    """It decides by itself how much to think."""
    supportsFastMode: bool
    supportsAutoMode: bool
    """It works with the permission mode `auto`."""


class ModelSet(TypedDict):
    model: str
    """The full id of the model now in use."""


class _ModelUsage(TypedDict):
    input_tokens: int
    output_tokens: int
    cache_creation_tokens: int
    cache_read_tokens: int
    total_tokens: int
    """The sum of the other four."""
    cost_usd: float


class ModelUsage(_ModelUsage, total=False):
    """One model's share of a turn."""

    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""


NoticeCode: TypeAlias = (
    Literal[
        "retry",
        "rateLimit",
        "compacted",
        "compacting",
        "compactionFailed",
        "turnStopped",
        "attachmentDropped",
        "modelFallback",
        "permissionDenied",
        "mcpServerFailed",
        "cliOutput",
        "cliExited",
        "optionIgnored",
        "ruleReplaced",
        "sandboxUnavailable",
        "pluginFailed",
        "projectRulesSkipped",
        "grantNotLoaded",
        "badResponse",
        "transcriptNotSaved",
        "recordDamaged",
        "recordNotSaved",
        "stalled",
        "costGuessed",
        "callIdRepeated",
        "info",
    ]
    | str
)


class _Notice(TypedDict):
    session_id: str
    """The session that it belongs to."""
    code: NoticeCode
    """What it is about."""
    message: str
    """The text to show. It is for people, and may change."""


class Notice(_Notice, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    data: dict[str, Any]
    """Details for programs, which depend on the code."""


class _TraceContext(TypedDict):
    traceparent: str
    """The ids of the trace and the span, and the trace's flags."""


class TraceContext(_TraceContext, total=False):
    """A span, as the headers of W3C Trace Context name it."""

    tracestate: str | None
    """What tracing vendors add."""


class Open(TypedDict, total=False):
    session_id: str | None
    """The session, by its id or by that of any transcript it has had. Default: a new one."""
    continue_turn: bool | None
    """Go on with what the session had open when it was closed or its sidecar ended: the turn that was cut,
    and then the queued prompts. Each runs once, under the `turn_id` that it had. With nothing open, do
    nothing."""
    callbacks: list[CallbackKind] | None
    """For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
    and `hooks` that it gives here, if it gives any. Default: all."""
    cwd: str | None
    """An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
    paths start at it, and `~` is not expanded."""
    add_dirs: list[str] | None
    """Further existing directories that the tools may use."""
    model: str | None
    """An alias or a full model id."""
    fallback_model: str | None
    """The model to use when the first is overloaded."""
    effort: Effort | None
    thinking: Thinking | None
    """Whether the model thinks, and whether the thinking events hold a summary of its reasoning."""
    betas: list[str] | None
    """Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
    that the CLI is not known to allow raises a notice."""
    max_turns: int | None
    """The most model replies in one turn."""
    max_budget_usd: float | None
    """The most that this start or resume may spend. It is checked after each reply, so it can be overshot."""
    max_retries: int | None
    """How often a failed request to the model is tried again."""
    permission_mode: PermissionMode | None
    """Which tool calls ask. Default: `default`."""
    allowed_tools: list[str] | None
    """Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
    and one that can't match raises a notice."""
    disallowed_tools: list[str] | None
    """Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
    replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
    raises a notice."""
    builtin_tools: list[str] | None
    """The only built-in tools offered; an empty list is none, and `[\"default\"]` is all. A name that the
    CLI doesn't know raises a notice."""
    ask_all: bool | None
    """Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
    together with `dontAsk`."""
    tools: list[HostTool] | None
    """Tools that the host serves through `tool.call`. The model sees them from its first request, and they
    ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
    CLI would drop or confuse is refused."""
    system_prompt: str | None
    """Replaces Claude Code's own prompt. It may have any length."""
    append_system_prompt: str | None
    """Follows the system prompt."""
    setting_sources: list[SettingSource] | None
    """The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
    MCP servers unasked, so name them only for folders that you trust. A resume without this option
    keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
    session had loaded."""
    project_instructions: bool | None
    """Load the project's instructions as a terminal does, and nothing else of the folder: each
    `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
    subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
    `CLAUDE.md`. Default: true."""
    project_restrictions: bool | None
    """Apply the deny and ask rules in the folder's `.claude/settings.json` and
    `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
    be read refuses the start. Default: true."""
    settings: Settings | None
    """Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
    are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
    one leading `/` starts at the file's folder, or at `cwd` for an object."""
    mcp_servers: dict[str, dict[str, Any]] | None
    """MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused."""
    agents: dict[str, dict[str, Any]] | None
    """Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
    refused."""
    agent: str | None
    """The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
    or of the loaded settings, or `default` for none. Another name is refused."""
    skills: list[str] | None
    """The only skills that the model is offered; an empty list is none. Default: all that are found."""
    plan_mode_instructions: str | None
    """Replaces the steps that the model is told to follow in plan mode."""
    plugin_dirs: list[str] | None
    """Folders of plugins to load."""
    env: dict[str, str | None] | None
    """Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
    session that brings its own credential or gateway gets no credential of the sidecar's."""
    inherit_env: bool | None
    """With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
    the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
    CLI's opt-outs. A resume keeps this. Default: true."""
    trace_context: TraceContext | None
    """The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
    restarts none. The Python and TypeScript clients fill it in from the caller's span."""
    profile: str | None
    """A name from `profile.list`."""
    config_dir: str | None
    """The folder for the session's login, user settings and history, which is made if it is missing. A
    relative one starts at the host's folder. A stored session is found only in its own, so give the
    same folder to every op that takes one. It is refused together with `profile`."""
    worktree: str | None
    """Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
    if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
    branch stay when the session ends."""
    output_schema: dict[str, Any] | None
    """A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
    have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
    checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
    root that is no plain object as `{\"value\": ...}`, and the host gets it unwrapped."""
    hooks: list[Hook] | None
    """The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
    so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
    before `/clear`. Neither fires when the session starts, resumes or closes."""
    elicitation: bool | None
    """The host answers `elicitation.request`; otherwise these are declined."""
    checkpoints: bool | None
    """Keep what `session.rewind` needs to restore files. It is the default of `track_changes`."""
    track_changes: bool | None
    """Follow what the agent changes in files, through shell commands too, for `changes` in
    `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`."""
    accept_peer_messages: bool | None
    """Other local processes may start turns here, and the model may list and message this user's other
    sessions."""
    title: str | None
    """The session's title."""
    persist: bool | None
    """Keep a transcript and a record. Default: true."""
    deltas: bool | None
    """Send the delta events. Default: true."""
    live_output: bool | None
    """Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
    `unsupported`."""
    todos: bool | None
    """Give the model its tools for a list of things to do, and keep that list in the state's `todos`."""
    stall_after_ms: int | None
    """Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
    call, an open request to the host or a compaction does not count. Nothing is stopped."""
    wait_for_quota: bool | None
    """A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
    `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
    this option."""
    raw_events: bool | None
    """Send each line of the CLI as `cli.raw`."""
    extra_args: list[str] | None
    """Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
    or the CLI doesn't know it."""


OpenedHow: TypeAlias = Literal["attached", "resumed", "started"] | str
"""What `session.open` found."""


class _Opened(TypedDict):
    session_id: str
    """The session's id. It never changes."""
    transcript_id: str
    """The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
    a compaction. Every op takes it for the session too."""
    status: Status
    cwd: str
    """The folder that the session works in. It follows the model into a worktree and back, but not a
    shell's `cd`."""
    model: str
    """The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
    it is the model outside plan mode, since the CLI reports no other."""
    permission_mode: str
    """The permission mode in force."""
    queued: list[str]
    """The turns that wait, in the order in which they will run."""
    tasks: list[Task]
    """The running tasks."""
    cost_usd: float
    """Spent since this start or resume."""
    total_cost_usd: float
    """What the conversation has cost in all: before this resume too, and with turns that were cut short.
    The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
    outright."""
    how: OpenedHow


class Opened(_Opened, total=False):
    """The state of a session that `session.open` gave."""

    chosen_model: str
    """The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
    chosen."""
    effort: str
    """The effort as it was chosen. While it is absent, the model's own default applies."""
    agent: str
    """The agent that the session runs as, if an option names one."""
    title: str
    """The title, once one is set."""
    turn_id: str
    """The running turn."""
    paused_until: str
    """When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
    `wait_for_quota`."""
    working: list[str]
    """The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
    none."""
    context_tokens: int
    """As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply."""
    max_context_tokens: int
    """As in `usage.updated`."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""
    todos: list[Todo]
    """The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
    empties it."""
    cli_pid: int
    """The process id of the CLI. It is absent while the session sleeps."""
    seq: int
    """Only when a daemon attached: as in the result of `session.attach`."""


Origin: TypeAlias = Literal["host", "background", "peer", "resume"] | str
"""Who began a turn."""


class TextOutputBlock(TypedDict):
    type: Literal["text"]
    text: str


class _ImageOutputBlock(TypedDict):
    type: Literal["image"]


class ImageOutputBlock(_ImageOutputBlock, total=False):
    """Either with a `source`, as in a prompt, or with `data` and `mimeType`, as in MCP."""

    source: ImageSource | None
    data: str | None
    mimeType: str | None


class AudioOutputBlock(TypedDict):
    """As in MCP. The CLI stores it, and tells the model where."""

    type: Literal["audio"]
    data: str
    mimeType: str


class ResourceOutputBlock(TypedDict):
    """As in MCP: `resource` has a `uri`, and a `text` or a `blob`."""

    type: Literal["resource"]
    resource: dict[str, Any]


class _ResourceLinkOutputBlock(TypedDict):
    type: Literal["resource_link"]
    uri: str


class ResourceLinkOutputBlock(_ResourceLinkOutputBlock, total=False):
    """As in MCP. The model gets it as a line of text."""

    name: str | None
    description: str | None


OutputBlock: TypeAlias = (
    TextOutputBlock
    | ImageOutputBlock
    | AudioOutputBlock
    | ResourceOutputBlock
    | ResourceLinkOutputBlock
)


PeerStatus: TypeAlias = Literal["idle", "busy", "waiting", "shell", "unknown"] | str


class PeerCompatibility(TypedDict):
    """What works with a peer, judged by the fields that it declares."""

    messaging: bool
    """`peer.send` can reach it."""
    scratchpad: bool
    """`scratchpad_dir` could be worked out. Otherwise that is empty."""
    liveness: bool
    """Its start time was checked, so its pid is not one that another process has reused."""


class Peer(TypedDict):
    """A Claude Code session that is running on this machine."""

    pid: int
    session_id: str
    """The id of its transcript, which `/clear` changes."""
    name: str
    """Empty if it has none."""
    profile: str
    cwd: str
    status: PeerStatus
    version: str
    """Its CLI's version, or `unknown`."""
    own: bool
    """Whether this sidecar started it."""
    scratchpad_dir: str
    """Where it keeps its scratch files, provided that its temp directory is the sidecar's. Made on first
    use."""
    compatible: PeerCompatibility
    reasons: list[str]
    """For people: why each `false` in `compatible` is so."""


class PeerListParams(TypedDict, total=False):
    profile: str | None
    """Only this profile's sessions. Default: those of all profiles."""
    query: str | None
    """Only sessions with this text in their name, `cwd` or id, ignoring case."""


class PeerListResult(TypedDict):
    peers: list[Peer]
    """The running sessions that fit."""


PeerPriority: TypeAlias = Literal["next", "later", "now"]


ReceiptState: TypeAlias = Literal["written", "delivered", "unconfirmed", "expired", "gone"] | str


class _PeerReceipt(TypedDict):
    msg_id: str
    """The id that `peer.send` returned."""
    state: ReceiptState
    """How far the message got."""


class PeerReceipt(_PeerReceipt, total=False):
    reason: str
    """For people: why it was not delivered."""


class PeerRenameParams(TypedDict):
    to: str
    """As in `peer.send`."""
    name: str
    """The new name."""


class PeerRenameResult(TypedDict):
    name: str
    """The name that the peer has now: with a suffix if yours was taken, the old one if it ignored the
    request."""


_PeerSendParamsFrom = TypedDict("_PeerSendParamsFrom", {"from": str})


class _PeerSendParams(_PeerSendParamsFrom):
    to: str
    """An optional `profile/`, then `pid:N`, a session id, a name or the start of an id."""
    text: str
    """The message."""


class PeerSendParams(_PeerSendParams, total=False):
    from_name: str | None
    """The sender's name as people see it, cut at 64 characters."""
    priority: PeerPriority | None
    """Default: `next`."""
    timeout_ms: int | None
    """The final receipt comes within this time. Default: 300,000."""


class PeerSendResult(TypedDict):
    msg_id: str
    """The id in this message's `peer.receipt` events."""


class _PermissionRequest(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""
    input: dict[str, Any]
    """The tool's input, as the model wrote it."""
    suggestions: list[PermissionUpdate]
    """Ways to stop asking about such calls, to send back in `updated_permissions`. Each is a choice of its
    own, lasts for the session and writes no file."""


class PermissionRequest(_PermissionRequest, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    reason: str
    """The CLI's words for why it asks."""
    blocked_path: str
    """The path that made the call ask, such as one outside the allowed folders."""
    description: str
    """The CLI's short summary of the call, for a dialog's heading."""
    reason_type: str
    """What raised the request, such as `rule`, `mode`, `hook`, `workingDir`, `safetyCheck` or
    `classifier`."""
    patch: str
    """For Edit, Write and NotebookEdit: the `patch` that `tool.completed` will have if the call is allowed
    unchanged and the file stays as it is. It is left out when that is not certain: for a file that is
    not UTF-8, is over 4 MiB or can't be read within 1 s, for an edit amid mixed line ends, for a diff
    over 1 MiB, and for a new notebook cell, whose id is random."""
    unchecked: bool
    """Auto mode could not check this call. Show it to a person; an allow covers this call only."""
    needs_person: bool
    """A person must read and answer this. No stored rule or automatic approval should."""
    no_always: bool
    """Offer no \"always allow\" for this request."""


class _PermissionResult(TypedDict):
    behavior: Behavior
    """Whether the call may run."""


class PermissionResult(_PermissionResult, total=False):
    """An unknown or ill-typed member denies the call."""

    message: str | None
    """What the model is told about a denial. Default: `<tool_name> was refused`."""
    updated_input: dict[str, Any] | None
    """Replaces the call's whole input."""
    updated_permissions: list[PermissionUpdate] | None
    """The suggestions that the user picked."""
    answers: dict[str, Labels] | None
    """For AskUserQuestion: the chosen labels, by question."""
    interrupt: bool | None
    """With a denial: end the turn too."""


class PermissionSet(TypedDict):
    permission_mode: str
    """The mode now in force."""


ProfileSource: TypeAlias = Literal["default", "profilesFile", "profilesDir", "environment"] | str
"""Where a profile was found."""


class _Profile(TypedDict):
    name: str
    """What the `profile` option and param take."""
    config_dir: str
    source: ProfileSource
    current: bool
    """Whether this is the one in use where no profile is named."""


class Profile(_Profile, total=False):
    """A config directory of Claude Code, with its own login, settings and sessions."""

    description: str


ProfileListParams: TypeAlias = dict[str, Any]


class ProfileListResult(TypedDict):
    profiles: list[Profile]
    """Each config directory, once."""


QueuedMode: TypeAlias = Literal["steer", "context"] | str
"""The `mode` with which a prompt was submitted."""


class _QueuedTurn(TypedDict):
    turn_id: str
    text: str
    """The prompt's text, or its text blocks joined by line breaks."""


class QueuedTurn(_QueuedTurn, total=False):
    """A prompt that has not started."""

    mode: QueuedMode
    """It is absent for a plain queued prompt."""
    attachments: int
    """How many images and documents it has."""
    truncated: bool
    """The text was cut at 64 KiB."""


QuotaStatus: TypeAlias = Literal["allowed", "warning", "rejected"] | str
"""Whether the account may send more."""


class _QuotaWindow(TypedDict):
    name: str
    """Such as `five_hour` or `seven_day`."""


class QuotaWindow(_QuotaWindow, total=False):
    """One span of time that has a limit."""

    used: float
    """The share that is used, where 1 is all of it."""
    resets_at: str
    """When it starts afresh, in RFC 3339."""


class _Quota(TypedDict):
    status: QuotaStatus
    windows: list[QuotaWindow]
    """The use of each span of time that has a limit."""


class Quota(_Quota, total=False):
    """How much of a subscription's limits is used."""

    window: str
    """The name of the window that `status` is about."""


class _QuotaUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    status: QuotaStatus
    windows: list[QuotaWindow]
    """The use of each span of time that has a limit."""


class QuotaUpdated(_QuotaUpdated, total=False):
    """How much of a subscription's limits is used."""

    window: str
    """The name of the window that `status` is about."""


class ReadChanges(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    turn_id: str | None
    """Default: all turns of the session."""
    path: str | None
    """Only this file, or the files in this folder."""
    limit: int | None
    """How many files to give at most. Default: 200. A page also ends after 8 MiB of patches."""
    cursor: str | None
    """The `next_cursor` of the page before."""
    config_dir: str | None
    """The session must be of this config directory, or it is not found."""


class _Refusal(TypedDict):
    code: ErrorCode
    message: str
    """For people: the cause and the fix. It may change between releases."""


class Refusal(_Refusal, total=False):
    """The `error` of a response."""

    data: Any
    """Details for programs, such as the `path` of a bad param."""


class _Rename(TypedDict):
    title: str
    """The new title."""


class Rename(_Rename, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    profile: str | None
    """The profile of a stored session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


class _RequestCancelled(TypedDict):
    session_id: str
    """The session that it belongs to."""
    id: int
    """The id of the sidecar's request."""
    reason: CancelReason


class RequestCancelled(_RequestCancelled, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    tool_id: str
    """The tool call that the request was about."""


class _Resume(TypedDict):
    session_id: str
    """The stored session, by its id or by that of any transcript it has had."""


class Resume(_Resume, total=False):
    fork: bool | None
    """Continue in a copy, and leave the stored session as it is."""
    before_turn: str | None
    """With `fork`: the fork's conversation ends before this turn."""
    new_session_id: str | None
    """With `fork`: the id to give the copy. Default: a new one."""
    continue_turn: bool | None
    """If the last turn was cut by a crash, a shutdown or a close, go on with it in a turn with the origin
    `resume`. Otherwise do nothing. No tool call is run again: the model is told that its outcome is
    unknown. It is refused together with `fork`."""
    asleep: bool | None
    """Open the session with the status `asleep`, and start no CLI until an op needs one. What only a CLI
    can tell is missing until then: the state's `model` is the option's or `default`, `session.read`
    lists no models, commands or agents, and an option that the CLI rejects fails the wake. It is
    refused together with `continue_turn`, `accept_peer_messages` and `persist: false`."""
    callbacks: list[CallbackKind] | None
    """For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
    and `hooks` that it gives here, if it gives any. Default: all."""
    cwd: str | None
    """An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
    paths start at it, and `~` is not expanded."""
    add_dirs: list[str] | None
    """Further existing directories that the tools may use."""
    model: str | None
    """An alias or a full model id."""
    fallback_model: str | None
    """The model to use when the first is overloaded."""
    effort: Effort | None
    thinking: Thinking | None
    """Whether the model thinks, and whether the thinking events hold a summary of its reasoning."""
    betas: list[str] | None
    """Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
    that the CLI is not known to allow raises a notice."""
    max_turns: int | None
    """The most model replies in one turn."""
    max_budget_usd: float | None
    """The most that this start or resume may spend. It is checked after each reply, so it can be overshot."""
    max_retries: int | None
    """How often a failed request to the model is tried again."""
    permission_mode: PermissionMode | None
    """Which tool calls ask. Default: `default`."""
    allowed_tools: list[str] | None
    """Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
    and one that can't match raises a notice."""
    disallowed_tools: list[str] | None
    """Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
    replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
    raises a notice."""
    builtin_tools: list[str] | None
    """The only built-in tools offered; an empty list is none, and `[\"default\"]` is all. A name that the
    CLI doesn't know raises a notice."""
    ask_all: bool | None
    """Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
    together with `dontAsk`."""
    tools: list[HostTool] | None
    """Tools that the host serves through `tool.call`. The model sees them from its first request, and they
    ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
    CLI would drop or confuse is refused."""
    system_prompt: str | None
    """Replaces Claude Code's own prompt. It may have any length."""
    append_system_prompt: str | None
    """Follows the system prompt."""
    setting_sources: list[SettingSource] | None
    """The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
    MCP servers unasked, so name them only for folders that you trust. A resume without this option
    keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
    session had loaded."""
    project_instructions: bool | None
    """Load the project's instructions as a terminal does, and nothing else of the folder: each
    `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
    subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
    `CLAUDE.md`. Default: true."""
    project_restrictions: bool | None
    """Apply the deny and ask rules in the folder's `.claude/settings.json` and
    `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
    be read refuses the start. Default: true."""
    settings: Settings | None
    """Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
    are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
    one leading `/` starts at the file's folder, or at `cwd` for an object."""
    mcp_servers: dict[str, dict[str, Any]] | None
    """MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused."""
    agents: dict[str, dict[str, Any]] | None
    """Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
    refused."""
    agent: str | None
    """The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
    or of the loaded settings, or `default` for none. Another name is refused."""
    skills: list[str] | None
    """The only skills that the model is offered; an empty list is none. Default: all that are found."""
    plan_mode_instructions: str | None
    """Replaces the steps that the model is told to follow in plan mode."""
    plugin_dirs: list[str] | None
    """Folders of plugins to load."""
    env: dict[str, str | None] | None
    """Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
    session that brings its own credential or gateway gets no credential of the sidecar's."""
    inherit_env: bool | None
    """With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
    the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
    CLI's opt-outs. A resume keeps this. Default: true."""
    trace_context: TraceContext | None
    """The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
    restarts none. The Python and TypeScript clients fill it in from the caller's span."""
    profile: str | None
    """A name from `profile.list`."""
    config_dir: str | None
    """The folder for the session's login, user settings and history, which is made if it is missing. A
    relative one starts at the host's folder. A stored session is found only in its own, so give the
    same folder to every op that takes one. It is refused together with `profile`."""
    worktree: str | None
    """Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
    if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
    branch stay when the session ends."""
    output_schema: dict[str, Any] | None
    """A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
    have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
    checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
    root that is no plain object as `{\"value\": ...}`, and the host gets it unwrapped."""
    hooks: list[Hook] | None
    """The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
    so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
    before `/clear`. Neither fires when the session starts, resumes or closes."""
    elicitation: bool | None
    """The host answers `elicitation.request`; otherwise these are declined."""
    checkpoints: bool | None
    """Keep what `session.rewind` needs to restore files. It is the default of `track_changes`."""
    track_changes: bool | None
    """Follow what the agent changes in files, through shell commands too, for `changes` in
    `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`."""
    accept_peer_messages: bool | None
    """Other local processes may start turns here, and the model may list and message this user's other
    sessions."""
    title: str | None
    """The session's title."""
    persist: bool | None
    """Keep a transcript and a record. Default: true."""
    deltas: bool | None
    """Send the delta events. Default: true."""
    live_output: bool | None
    """Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
    `unsupported`."""
    todos: bool | None
    """Give the model its tools for a list of things to do, and keep that list in the state's `todos`."""
    stall_after_ms: int | None
    """Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
    call, an open request to the host or a compaction does not count. Nothing is stopped."""
    wait_for_quota: bool | None
    """A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
    `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
    this option."""
    raw_events: bool | None
    """Send each line of the CLI as `cli.raw`."""
    extra_args: list[str] | None
    """Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
    or the CLI doesn't know it."""


class RevertChanges(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    turn_id: str | None
    """Default: all turns of the session."""
    undo_id: str | None
    """Takes back the revert that gave this id. It does not go with `turn_id`."""
    paths: list[str] | None
    """Only these files, and the files in these folders."""
    dry_run: bool | None
    """Only tell what would happen."""
    config_dir: str | None
    """The session must be of this config directory, or it is not found."""


class _Reverted(TypedDict):
    restored: list[str]
    """The paths of the files that were written or removed. A folder is listed, with a `/` at its end, if
    it is empty or only got its permissions back."""
    conflicts: list[Conflict]
    """The files that stay as they are."""
    not_covered: list[NotCovered]
    """What could not be taken back."""


class Reverted(_Reverted, total=False):
    undo_id: str
    """Takes this revert back. It is absent in a dry run, and if nothing was restored."""


class _Rewind(TypedDict):
    before_turn: str
    """The first turn to remove."""


class Rewind(_Rewind, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    files: bool | None
    """Also take back what those turns changed in files, as `changes.revert` does. It needs the option
    `checkpoints` or `track_changes`."""
    dry_run: bool | None
    """Only tell what would happen."""


class _Rewound(TypedDict):
    removed_turns: list[str]
    """Oldest first."""
    text: str
    """The prompt of the first removed turn."""
    files_changed: list[str]
    """With `files`: the files that were restored."""


class Rewound(_Rewound, total=False):
    conflicts: list[Conflict]
    """With `files`: the files that stay as they are."""
    not_covered: list[NotCovered]
    """With `files`: what could not be taken back."""
    undo_id: str
    """`changes.revert` with this id puts the files back as they were before the rewind."""


class SessionClosed(TypedDict):
    session_id: str
    """The session that it belongs to."""
    reason: CloseReason
    """Why it ended."""


class _SessionDetails(TypedDict):
    session_id: str
    """The session's id. It never changes."""
    transcript_id: str
    """The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
    a compaction. Every op takes it for the session too."""
    status: Status
    cwd: str
    """The folder that the session works in. It follows the model into a worktree and back, but not a
    shell's `cd`."""
    model: str
    """The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
    it is the model outside plan mode, since the CLI reports no other."""
    permission_mode: str
    """The permission mode in force."""
    queued: list[str]
    """The turns that wait, in the order in which they will run."""
    tasks: list[Task]
    """The running tasks."""
    cost_usd: float
    """Spent since this start or resume."""
    total_cost_usd: float
    """What the conversation has cost in all: before this resume too, and with turns that were cut short.
    The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
    outright."""
    models: list[ModelInfo]
    """The models that the user can choose."""
    commands: list[CommandInfo]
    """The slash commands and skills. `commands.updated` tells when they change."""
    agents: list[AgentInfo]
    """The kinds of subagent that the model can launch."""
    account: AccountInfo
    mcp_servers: list[McpServer]
    """The MCP servers and their status. `mcp.list` has their tools too."""
    pending: list[OpenRequest]
    """The open requests to the host, so that a reloaded view can show its dialogs again."""
    grants: Grants
    """What the user has allowed or denied for the rest of the session, as options for a later start."""
    queued_turns: list[QueuedTurn]
    """The turns that wait, in the order of `queued`."""


class SessionDetails(_SessionDetails, total=False):
    """What a session is doing, and how it is set up."""

    chosen_model: str
    """The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
    chosen."""
    effort: str
    """The effort as it was chosen. While it is absent, the model's own default applies."""
    agent: str
    """The agent that the session runs as, if an option names one."""
    title: str
    """The title, once one is set."""
    turn_id: str
    """The running turn."""
    paused_until: str
    """When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
    `wait_for_quota`."""
    working: list[str]
    """The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
    none."""
    context_tokens: int
    """As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply."""
    max_context_tokens: int
    """As in `usage.updated`."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""
    todos: list[Todo]
    """The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
    empties it."""
    cli_pid: int
    """The process id of the CLI. It is absent while the session sleeps."""
    quota: Quota
    """As in the last `quota.updated`."""


class _StoredSession(TypedDict):
    session_id: str
    cwd: str
    """The directory that a resume runs in."""
    path: str
    """The file of its current transcript."""
    first_prompt: str
    """The first 200 characters of the first prompt."""
    updated_at: str
    """When its last message was written, in RFC 3339."""
    bytes: int
    """The size of its transcripts."""


class StoredSession(_StoredSession, total=False):
    """A session that has had a prompt."""

    title: str
    tag: str
    archived: bool
    """Absent if it was never archived. A later prompt makes it false."""
    git_branch: str
    """The branch that was checked out last, if any."""
    snippet: str
    """With a `query`: the newest match and the text around it."""


class _SessionPage(TypedDict):
    sessions: list[StoredSession]
    """Newest first."""


class SessionPage(_SessionPage, total=False):
    """The newest sessions before the cursor."""

    next_cursor: str
    """Leads to older sessions. With a `query`, the page that it leads to may be empty."""
    unreadable: list[str]
    """The transcripts and folders that this user may not read, and that the page therefore lacks."""


class SetModel(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    model: str | None
    """Absent: the default model."""
    effort: Effort | None


class _SetPermission(TypedDict):
    permission_mode: PermissionMode


class SetPermission(_SetPermission, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class _SetTools(TypedDict):
    tools: list[HostTool]
    """All of the host's tools from now on."""


class SetTools(_SetTools, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class _ShellOutput(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The call that ran the command."""
    text: str
    """Bytes that are no UTF-8 are given as U+FFFD."""


class ShellOutput(_ShellOutput, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    skipped_bytes: int
    """This much was left out before `text`, since the command wrote more than 8 KiB in a tenth of a
    second."""


class SideAnswer(TypedDict):
    answer: str
    """The model's answer."""
    context_note: str
    """What the answer could see."""


class SideExchange(TypedDict):
    """An earlier side question, and the answer that it got."""

    question: str
    response: str


class _SideAsk(TypedDict):
    question: str
    """1 to 8,000 characters."""


class SideAsk(_SideAsk, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    history: list[SideExchange] | None
    """At most 20 earlier side questions, oldest first."""
    timeout_ms: int | None
    """Default: 120,000."""


class _State(TypedDict):
    session_id: str
    """The session's id. It never changes."""
    transcript_id: str
    """The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across
    a compaction. Every op takes it for the session too."""
    status: Status
    cwd: str
    """The folder that the session works in. It follows the model into a worktree and back, but not a
    shell's `cd`."""
    model: str
    """The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan`
    it is the model outside plan mode, since the CLI reports no other."""
    permission_mode: str
    """The permission mode in force."""
    queued: list[str]
    """The turns that wait, in the order in which they will run."""
    tasks: list[Task]
    """The running tasks."""
    cost_usd: float
    """Spent since this start or resume."""
    total_cost_usd: float
    """What the conversation has cost in all: before this resume too, and with turns that were cut short.
    The CLI stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed
    outright."""


class State(_State, total=False):
    """What a session is doing, and how it is set up."""

    chosen_model: str
    """The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is
    chosen."""
    effort: str
    """The effort as it was chosen. While it is absent, the model's own default applies."""
    agent: str
    """The agent that the session runs as, if an option names one."""
    title: str
    """The title, once one is set."""
    turn_id: str
    """The running turn."""
    paused_until: str
    """When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option
    `wait_for_quota`."""
    working: list[str]
    """The turns that have ended, and whose `work.completed` is still to come. It is absent if there are
    none."""
    context_tokens: int
    """As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply."""
    max_context_tokens: int
    """As in `usage.updated`."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""
    todos: list[Todo]
    """The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear`
    empties it."""
    cli_pid: int
    """The process id of the CLI. It is absent while the session sleeps."""


class SidecarDetails(TypedDict):
    sessions: list[State]
    """The open sessions, oldest first."""


SidecarReadParams: TypeAlias = dict[str, Any]


class Start(TypedDict, total=False):
    session_id: str | None
    """The id to give the session. Default: a new one."""
    callbacks: list[CallbackKind] | None
    """For a daemon: what this host has a callback for. It is asked nothing else, and only for the `tools`
    and `hooks` that it gives here, if it gives any. Default: all."""
    cwd: str | None
    """An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
    paths start at it, and `~` is not expanded."""
    add_dirs: list[str] | None
    """Further existing directories that the tools may use."""
    model: str | None
    """An alias or a full model id."""
    fallback_model: str | None
    """The model to use when the first is overloaded."""
    effort: Effort | None
    thinking: Thinking | None
    """Whether the model thinks, and whether the thinking events hold a summary of its reasoning."""
    betas: list[str] | None
    """Beta features of the API to ask for, such as `context-1m-2025-08-07`. They need an API key, and one
    that the CLI is not known to allow raises a notice."""
    max_turns: int | None
    """The most model replies in one turn."""
    max_budget_usd: float | None
    """The most that this start or resume may spend. It is checked after each reply, so it can be overshot."""
    max_retries: int | None
    """How often a failed request to the model is tried again."""
    permission_mode: PermissionMode | None
    """Which tool calls ask. Default: `default`."""
    allowed_tools: list[str] | None
    """Rules that pre-approve tool calls, such as `Read` or `Bash(npm test)`. A malformed one is refused,
    and one that can't match raises a notice."""
    disallowed_tools: list[str] | None
    """Rules that remove tools or deny calls. One that the CLI applies only in another spelling is
    replaced, with the notice `ruleReplaced`. One that can't hold is refused. A name in the wrong case
    raises a notice."""
    builtin_tools: list[str] | None
    """The only built-in tools offered; an empty list is none, and `[\"default\"]` is all. A name that the
    CLI doesn't know raises a notice."""
    ask_all: bool | None
    """Every tool call raises `permission.request`, Read included, whatever rules allow it. It is refused
    together with `dontAsk`."""
    tools: list[HostTool] | None
    """Tools that the host serves through `tool.call`. The model sees them from its first request, and they
    ask permission unless they are `approved` or `allowed_tools` names them. A name or schema that the
    CLI would drop or confuse is refused."""
    system_prompt: str | None
    """Replaces Claude Code's own prompt. It may have any length."""
    append_system_prompt: str | None
    """Follows the system prompt."""
    setting_sources: list[SettingSource] | None
    """The settings files to load. Default: `user` alone. `project` and `local` run the folder's hooks and
    MCP servers unasked, so name them only for folders that you trust. A resume without this option
    keeps the `PreToolUse` and `UserPromptSubmit` hooks and the sandbox of the folder's files that the
    session had loaded."""
    project_instructions: bool | None
    """Load the project's instructions as a terminal does, and nothing else of the folder: each
    `CLAUDE.md`, `CLAUDE.local.md` and `.claude/rules` of the folder and those above it, and a
    subfolder's once the model works on a file there. `AGENTS.md` stands in where a project has no
    `CLAUDE.md`. Default: true."""
    project_restrictions: bool | None
    """Apply the deny and ask rules in the folder's `.claude/settings.json` and
    `.claude/settings.local.json`, and nothing else of them. They are read once, and a file that can't
    be read refuses the start. Default: true."""
    settings: Settings | None
    """Claude Code settings, or the path of a file that holds them, which is read once. Ill-typed settings
    are refused, and an unknown key or a rule that can't match raises a notice. In a rule, a path with
    one leading `/` starts at the file's folder, or at `cwd` for an object."""
    mcp_servers: dict[str, dict[str, Any]] | None
    """MCP servers by name, as in `.mcp.json`. One that the CLI would ignore is refused."""
    agents: dict[str, dict[str, Any]] | None
    """Subagents by name, each with a `description` and a `prompt`. One that the CLI would ignore is
    refused."""
    agent: str | None
    """The agent that the session itself runs as, with its prompt, tools and model. It is one of `agents`
    or of the loaded settings, or `default` for none. Another name is refused."""
    skills: list[str] | None
    """The only skills that the model is offered; an empty list is none. Default: all that are found."""
    plan_mode_instructions: str | None
    """Replaces the steps that the model is told to follow in plan mode."""
    plugin_dirs: list[str] | None
    """Folders of plugins to load."""
    env: dict[str, str | None] | None
    """Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
    session that brings its own credential or gateway gets no credential of the sidecar's."""
    inherit_env: bool | None
    """With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
    the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
    CLI's opt-outs. A resume keeps this. Default: true."""
    trace_context: TraceContext | None
    """The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
    restarts none. The Python and TypeScript clients fill it in from the caller's span."""
    profile: str | None
    """A name from `profile.list`."""
    config_dir: str | None
    """The folder for the session's login, user settings and history, which is made if it is missing. A
    relative one starts at the host's folder. A stored session is found only in its own, so give the
    same folder to every op that takes one. It is refused together with `profile`."""
    worktree: str | None
    """Work in the CLI's git worktree of this name, which it makes in `.claude/worktrees` of the repository
    if it is missing. That is then the session's `cwd`, where relative paths start. The worktree and its
    branch stay when the session ends."""
    output_schema: dict[str, Any] | None
    """A JSON Schema for each turn's `structured_output`, as pydantic, zod or schemars write it. It may
    have up to 120 KB, or 24 KB on Windows, and one that can't be used is refused. `format` is not
    checked. Unknown keywords are ignored, except a likely typo such as `requierd`. The model gives a
    root that is no plain object as `{\"value\": ...}`, and the host gets it unwrapped."""
    hooks: list[Hook] | None
    """The hooks that the host serves through `hook.call`. An event that would never fire is refused, and
    so is a malformed matcher. `SessionStart` fires after a compaction and `/clear`, and `SessionEnd`
    before `/clear`. Neither fires when the session starts, resumes or closes."""
    elicitation: bool | None
    """The host answers `elicitation.request`; otherwise these are declined."""
    checkpoints: bool | None
    """Keep what `session.rewind` needs to restore files. It is the default of `track_changes`."""
    track_changes: bool | None
    """Follow what the agent changes in files, through shell commands too, for `changes` in
    `turn.completed`, `changes.read` and `changes.revert`. It needs `persist`."""
    accept_peer_messages: bool | None
    """Other local processes may start turns here, and the model may list and message this user's other
    sessions."""
    title: str | None
    """The session's title."""
    persist: bool | None
    """Keep a transcript and a record. Default: true."""
    deltas: bool | None
    """Send the delta events. Default: true."""
    live_output: bool | None
    """Send a running command's output as `shell.output`. A CLI that is too old for it makes the start
    `unsupported`."""
    todos: bool | None
    """Give the model its tools for a list of things to do, and keep that list in the state's `todos`."""
    stall_after_ms: int | None
    """Raise the notice `stalled` once for each silence of a turn that lasts this long. Time in a tool
    call, an open request to the host or a compaction does not count. Nothing is stopped."""
    wait_for_quota: bool | None
    """A turn that hits a usage limit with a reset time pauses until then, and goes on under its own
    `turn_id`. Meanwhile the state has `paused_until`, the queue holds and no CLI runs. A resume keeps
    this option."""
    raw_events: bool | None
    """Send each line of the CLI as `cli.raw`."""
    extra_args: list[str] | None
    """Further CLI flags, in their long form. A flag is refused if an option sets it, the sidecar needs it,
    or the CLI doesn't know it."""


class _StopTask(TypedDict):
    task_id: str
    """The task, as `task.updated` named it."""


class StopTask(_StopTask, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class Submit(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    text: str | None
    """The prompt. Give this or `content`."""
    content: list[InputBlock] | None
    """The prompt as text, image and document blocks. The CLI finds a slash command or an `@file` only in a
    last block of text, so the sidecar moves such text to the end. That applies to a command in the
    first text, and to text that names a file right before an attachment. History shows the new order."""
    mode: Mode | None
    literal: bool | None
    """Turns slash commands and `@file` off, for text that the user did not type."""
    turn_id: str | None
    """An unused UUID. Default: a new one."""


class Submitted(TypedDict):
    turn_id: str
    """The id in each frame of this turn."""


class _SuggestFiles(TypedDict):
    query: str
    """What follows the `@`. An empty one lists the session's folder, ignored files included."""


class SuggestFiles(_SuggestFiles, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class SuggestedFiles(TypedDict):
    paths: list[str]
    """Best first, and relative to the session's folder where they lie in it. A folder's ends in a
    separator."""


class TagParams(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""
    tag: str | None
    """It replaces the session's tag. With none, or a blank one, the tag is removed."""
    profile: str | None
    """The profile of a stored session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""


class Target(TypedDict, total=False):
    session_id: str | None
    """Default: the one open session. It is required once the host has had two open at once."""


class _TaskUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    task_id: str
    """What `task.stop` takes."""
    type: TaskKind
    """What kind of work it is."""
    status: TaskStatus
    """Whether it runs, or how it ended."""
    description: str
    """A short name for it, for people."""


class TaskUpdated(_TaskUpdated, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    tool_id: str
    """The tool call that launched it."""
    summary: str
    """What the CLI says of its outcome, once it has ended."""
    activity: str
    """What a running task is doing now, as one line for people."""
    tokens: int
    """The tokens that it has used, as the CLI counts them. A shell has none."""
    tool_calls: int
    """How many tools it has called."""


class _TimelinePage(TypedDict):
    session_id: str
    """The id that the session's events carry."""
    items: list[Item]
    """Sorted by `order`."""


class TimelinePage(_TimelinePage, total=False):
    """The newest items before the cursor."""

    next_cursor: str
    """Leads to older items. Absent on the oldest page."""


class TimelineParams(TypedDict, total=False):
    """Asks for one page of a session's timeline."""

    session_id: str | None
    """A stored or an open session. Default: the one that is open."""
    cwd: str | None
    """The session's directory, which is looked at first."""
    profile: str | None
    """The profile that holds the session."""
    config_dir: str | None
    """A config directory in place of a `profile`, as in the option of that name."""
    limit: int | None
    """The most items on the page. A subagent's items come with their call and don't count. Default 100."""
    cursor: str | None
    """The `next_cursor` of the previous page."""
    follow: bool | None
    """Send `item.updated`, `item.delta` and `item.removed` from this page on, until `timeline.unfollow`."""
    only: bool | None
    """With `follow`: leave out the events that the items repeat, which are `message.*`, `thinking.*`,
    `tool.*` and `shell.output`."""


class _ToolCall(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""
    arguments: dict[str, Any]
    """As the model wrote them: nothing has checked them against the tool's schema."""


class ToolCall(_ToolCall, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    redelivered: bool
    """A daemon sent this call before, to a host that has left. It may have run there."""


class _ToolCompleted(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""
    content: list[Block]
    """What the model gets as the result."""
    is_error: bool
    """The call failed, was denied or did not finish."""


class ToolCompleted(_ToolCompleted, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""
    denied: bool
    """The host, a hook or a rule refused the call."""
    patch: str
    """For an edit, a unified diff that turns the file's old bytes into the new, line ends included. It is
    absent for a file that has mixed line ends or is not UTF-8, for a diff over 1 MiB, and in a session
    with hooks turned off."""
    result: Any
    """The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool.
    An edit's `originalFile` is left out."""
    result_truncated: bool
    """The largest members of `result` were left out, to keep it within 64 KiB."""
    truncated: bool
    """Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out."""


class _ToolDelta(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""
    partial_json: str
    """The next piece of the input's JSON text."""


class ToolDelta(_ToolDelta, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""


ToolOutput: TypeAlias = str | list[OutputBlock]
"""A tool's result, as plain text or as blocks."""


class _ToolRef(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""


class ToolRef(_ToolRef, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""


class ToolResult(TypedDict, total=False):
    content: ToolOutput | None
    """What the model gets."""
    structured_content: Any
    """Data, as in an MCP result, where it is spelt `structuredContent`. The model gets it as JSON after
    `content`, unless a text there says the same."""
    is_error: bool | None
    """The call failed, and `content` says why."""


class _ToolStarted(TypedDict):
    session_id: str
    """The session that it belongs to."""
    tool_id: str
    """The id of the call, which is also its id in history."""
    tool_name: str
    """The tool's name. A host tool's is as the host declared it."""
    input: dict[str, Any]
    """The tool's input, as the model wrote it."""


class ToolStarted(_ToolStarted, total=False):
    """Whose a frame is."""

    turn_id: str
    """Absent outside any turn. For a subagent, the turn that launched it."""
    parent_tool_id: str
    """For a subagent, the tool call that launched it."""


class _TurnCompleted(TypedDict):
    session_id: str
    """The session that it belongs to."""
    turn_id: str
    """The id that `input.submit` returned, or a new one for a turn that the host did not begin."""
    status: TurnStatus
    text: str
    """The final answer, else the text so far."""
    usage: Usage
    """What the session used since the previous `turn.completed`, subagents and side questions included.
    Nothing is counted twice, across resumes too. What a killed CLI never reported is missing."""
    cost_usd: float
    """What that usage cost."""
    duration_ms: int
    """How long the turn ran."""
    tool_calls: int
    """How many tools the turn called, its subagents' aside."""
    tasks_running: list[str]
    """The ids of the tasks that go on."""


class TurnCompleted(_TurnCompleted, total=False):
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    model_usage: dict[str, ModelUsage]
    """The same usage and cost by each model's full id. It is absent if nothing was used, or the CLI did
    not tell."""
    context_tokens: int
    """The size of the conversation at the model's last reply."""
    stop_reason: str
    """Why the model's last reply ended, as the API names it: `end_turn`, `tool_use`, `max_tokens`,
    `refusal` or another. It is absent if the model was not called, or if its last reply was
    interrupted."""
    error: TurnError
    """Why the turn failed. An API error is never a message and never a success, and an interrupt is never
    an error."""
    merged_into: str
    """The turn that took this steer in."""
    caused_by: str
    """As in `turn.started`."""
    deferred: DeferredCall
    """The call that waits, if the status is `deferred`."""
    structured_output: Any
    """The answer that `output_schema` asks for, as the CLI validated it. The CLI's StructuredOutput tool
    raises no tool events and no permission request."""
    salvaged: bool
    """The CLI did not confirm `structured_output`: it is the last value that the model offered and was not
    refused."""
    changes: list[FileChange]
    """With `track_changes`: the first 1,000 files that the turn changed. `changes.read` gives all, with
    their patches, what its tasks change later, and what is not covered."""
    turn_ids: list[str]
    """Only in `work.completed`: the turns that did the work, oldest first."""


class _TurnStarted(TypedDict):
    session_id: str
    """The session that it belongs to."""
    turn_id: str
    """The id that `input.submit` returned, or a new one for a turn that the host did not begin."""
    origin: Origin


class TurnStarted(_TurnStarted, total=False):
    caused_by: str
    """For a turn that background work started: the turn that launched that work."""
    text: str
    """What a peer said."""


class _UsageUpdated(TypedDict):
    session_id: str
    """The session that it belongs to."""
    cost_usd: float
    """Spent since this start or resume. Unlike the state's `cost_usd`, it includes the running turn, and
    what a CLI had told of a turn before it was killed."""
    total_cost_usd: float
    """The same, with what the conversation had cost before this resume."""
    context_tokens: int
    """The size of the conversation at the model's last reply, or after the last compaction. It is 0 after
    `/clear`."""


class UsageUpdated(_UsageUpdated, total=False):
    max_context_tokens: int
    """The size of the model's context window. It is absent until the CLI has told it."""
    cost_guessed: bool
    """The CLI has no price for a model that was used, so it took that of another."""
    max_context_guessed: bool
    """The CLI does not know the model, so the size of its window is a guess."""


class SessionReadyEvent(TypedDict):
    """The session is open. This is the very next frame after the response that started or resumed it."""

    kind: Literal["event"]
    op: Literal["session.ready"]
    params: State


class SessionUpdatedEvent(TypedDict):
    """The state changed in its status, model, effort, agent, permission mode, `cwd`, `transcript_id`,
    title, todos, `working` or set of tasks."""

    kind: Literal["event"]
    op: Literal["session.updated"]
    params: State


class SessionClosedEvent(TypedDict):
    """The session has ended. This is its last frame."""

    kind: Literal["event"]
    op: Literal["session.closed"]
    params: SessionClosed


class TurnStartedEvent(TypedDict):
    """A turn began. A steer that joined another turn has no such event, and neither has a prompt that
    never ran."""

    kind: Literal["event"]
    op: Literal["turn.started"]
    params: TurnStarted


class MessageDeltaEvent(TypedDict):
    """More text of a block. A block's deltas add up to its `message.completed`, even if the CLI streamed
    none. A subagent's text has no deltas."""

    kind: Literal["event"]
    op: Literal["message.delta"]
    params: BlockText


class MessageCompletedEvent(TypedDict):
    """The whole text of a block, or what arrived before an interrupt."""

    kind: Literal["event"]
    op: Literal["message.completed"]
    params: BlockText


class MessageDiscardedEvent(TypedDict):
    """Drop the deltas of this text or thinking block: the CLI gave them up. Every block with deltas is
    either completed or discarded, once."""

    kind: Literal["event"]
    op: Literal["message.discarded"]
    params: BlockDiscarded


class MessageRetractedEvent(TypedDict):
    """Remove this completed text or thinking block. The CLI took the reply back, as it does with a
    malformed tool call or a refusal that another model answers in its place. The block is in neither
    history nor the turn's `text`."""

    kind: Literal["event"]
    op: Literal["message.retracted"]
    params: BlockDiscarded


class ThinkingDeltaEvent(TypedDict):
    """More of the model's thinking."""

    kind: Literal["event"]
    op: Literal["thinking.delta"]
    params: BlockText


class ThinkingCompletedEvent(TypedDict):
    """A whole block of thinking."""

    kind: Literal["event"]
    op: Literal["thinking.completed"]
    params: BlockText


class ToolDeltaEvent(TypedDict):
    """More of a tool call's input. A call's deltas end in `tool.started` or `tool.discarded`."""

    kind: Literal["event"]
    op: Literal["tool.delta"]
    params: ToolDelta


class ToolDiscardedEvent(TypedDict):
    """Drop the deltas of this tool call: it will not be made."""

    kind: Literal["event"]
    op: Literal["tool.discarded"]
    params: ToolRef


class ToolStartedEvent(TypedDict):
    """The model called a tool. It comes before any request about the call."""

    kind: Literal["event"]
    op: Literal["tool.started"]
    params: ToolStarted


class ToolCompletedEvent(TypedDict):
    """A tool call ended. There is exactly one per `tool.started`."""

    kind: Literal["event"]
    op: Literal["tool.completed"]
    params: ToolCompleted


class TaskUpdatedEvent(TypedDict):
    """A task began, made progress or ended. Progress changes `activity`, `tokens` or `tool_calls`, and
    raises no `session.updated`."""

    kind: Literal["event"]
    op: Literal["task.updated"]
    params: TaskUpdated


class McpUpdatedEvent(TypedDict):
    """An MCP server's status, error or tools changed. The status `pending` raises no event, and neither
    does a wake after which all is as before.
    The CLI announces no change, so the sidecar has to ask it. It does that while a server connects,
    while a login is open, and when a turn starts with statuses that differ. Servers from settings files
    are first seen at a turn or an `mcp.list`."""

    kind: Literal["event"]
    op: Literal["mcp.updated"]
    params: McpUpdated


class ShellOutputEvent(TypedDict):
    """More output of a running command, with the `live_output` option. It comes for foreground, background
    and subagent commands, with stdout and stderr merged and escape sequences kept. Pieces are in order,
    never repeat and never end inside a character.
    It is a preview: a foreground command's last lines, and all of a quick one, may be only in
    `tool.completed`. A background command's output goes on after its turn, and its last piece may
    follow its last `task.updated`."""

    kind: Literal["event"]
    op: Literal["shell.output"]
    params: ShellOutput


class UsageUpdatedEvent(TypedDict):
    """The cost and the size of the context. It comes after each reply of the model, before that turn's
    `turn.completed`, and when a subagent, a compaction or `/clear` has changed a figure.
    With a subscription, each look at the cost within a turn asks the account's server. So the sidecar
    looks at most once a minute. The figure at the turn's end is exact."""

    kind: Literal["event"]
    op: Literal["usage.updated"]
    params: UsageUpdated


class QuotaUpdatedEvent(TypedDict):
    """The use of a subscription's limits changed. The CLI learns it from the model's replies. It never
    comes with an API key."""

    kind: Literal["event"]
    op: Literal["quota.updated"]
    params: QuotaUpdated


class CommandsUpdatedEvent(TypedDict):
    """The slash commands changed, as when a skill was added. It has the whole new list."""

    kind: Literal["event"]
    op: Literal["commands.updated"]
    params: CommandsUpdated


class NoticeEvent(TypedDict):
    """Something worth showing that needs no answer."""

    kind: Literal["event"]
    op: Literal["notice"]
    params: Notice


class ErrorEvent(TypedDict):
    """Why the turn failed. Its `turn.completed` follows."""

    kind: Literal["event"]
    op: Literal["error"]
    params: Failure


class TurnCompletedEvent(TypedDict):
    """The end of a turn. There is exactly one per accepted `input.submit`."""

    kind: Literal["event"]
    op: Literal["turn.completed"]
    params: TurnCompleted


class WorkCompletedEvent(TypedDict):
    """All that a prompt set off is done: its turn, its subagents and workflows, and the turns that their
    ends started. There is exactly one per accepted `input.submit`. A turn that is part of no open work,
    such as a peer's, has one too. A command in the background is not waited for, since a server never
    ends.
    It has the members of `turn.completed`, for all those turns together: the first `turn_id`, the last
    answer, the last output, the first failure, and the sums. `changes` has a file once for each turn
    that changed it. The status is `failed` too if the CLI ended under the subagents, and `interrupted`
    if an interrupt or a close ended those. `task.stop` leaves the status as it is. A steer that was
    merged has the result of the work which it joined, and no usage of its own."""

    kind: Literal["event"]
    op: Literal["work.completed"]
    params: TurnCompleted


class ItemUpdatedEvent(TypedDict):
    """An item of a followed timeline is new or has changed. It replaces the item with its `id`."""

    kind: Literal["event"]
    op: Literal["item.updated"]
    params: ItemUpdated


class ItemDeltaEvent(TypedDict):
    """More text of an item. Ignore it if the item is on a page that you have not read."""

    kind: Literal["event"]
    op: Literal["item.delta"]
    params: ItemDelta


class ItemRemovedEvent(TypedDict):
    """An item is gone, as after a rewind."""

    kind: Literal["event"]
    op: Literal["item.removed"]
    params: ItemRemoved


class RequestCancelledEvent(TypedDict):
    """The sidecar withdraws one of its requests. Close the dialog for it; a late answer does nothing."""

    kind: Literal["event"]
    op: Literal["request.cancelled"]
    params: RequestCancelled


class CliRawEvent(TypedDict):
    """One line of the CLI, with the `raw_events` option."""

    kind: Literal["event"]
    op: Literal["cli.raw"]
    params: CliRaw


class PeerReceiptEvent(TypedDict):
    """What became of a `peer.send`: at most one `written`, then exactly one final state."""

    kind: Literal["event"]
    op: Literal["peer.receipt"]
    params: PeerReceipt


class LaterEvent(TypedDict):
    """`(later)` is never sent: it stands for the names that a later sidecar adds, since `str` would undo
    narrowing."""

    kind: Literal["event"]
    op: Literal["(later)"]
    params: Any


Event: TypeAlias = (
    SessionReadyEvent
    | SessionUpdatedEvent
    | SessionClosedEvent
    | TurnStartedEvent
    | MessageDeltaEvent
    | MessageCompletedEvent
    | MessageDiscardedEvent
    | MessageRetractedEvent
    | ThinkingDeltaEvent
    | ThinkingCompletedEvent
    | ToolDeltaEvent
    | ToolDiscardedEvent
    | ToolStartedEvent
    | ToolCompletedEvent
    | TaskUpdatedEvent
    | McpUpdatedEvent
    | ShellOutputEvent
    | UsageUpdatedEvent
    | QuotaUpdatedEvent
    | CommandsUpdatedEvent
    | NoticeEvent
    | ErrorEvent
    | TurnCompletedEvent
    | WorkCompletedEvent
    | ItemUpdatedEvent
    | ItemDeltaEvent
    | ItemRemovedEvent
    | RequestCancelledEvent
    | CliRawEvent
    | PeerReceiptEvent
    | LaterEvent
)
"""Any event. Test its `op` to narrow it."""


class _OtherEvent(TypedDict):
    """An event that a later sidecar adds."""

    kind: Literal["event"]
    op: str
    params: Any


AnyEvent: TypeAlias = Event | _OtherEvent
"""`Event` with any `op`, for a value that you write. It does not narrow."""
