# Generated from protocol/schema.json by scripts/generate. Do not edit.
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, cast

from . import wire
from ._link import StrPath

STORED_OPS = ("session.history", "timeline.read", "session.list", "session.import", "account.read", "peer.list", "session.rename", "session.tag", "session.archive", "session.delete", "session.export")
"""They need to be told where a closed session is stored."""


class WireOptions(TypedDict, total=False):
    cwd: StrPath | None
    """An existing directory. Default: the recorded one on resume, else the sidecar's own. Other relative
    paths start at it, and `~` is not expanded."""
    add_dirs: Sequence[StrPath] | None
    """Further existing directories that the tools may use."""
    model: str | None
    """An alias or a full model id."""
    fallback_model: str | None
    """The model to use when the first is overloaded."""
    effort: wire.Effort | None
    thinking: wire.Thinking | None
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
    permission_mode: wire.PermissionMode | None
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
    system_prompt: str | None
    """Replaces Claude Code's own prompt. It may have any length."""
    append_system_prompt: str | None
    """Follows the system prompt."""
    setting_sources: list[wire.SettingSource] | None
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
    settings: wire.Settings | None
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
    plugin_dirs: Sequence[StrPath] | None
    """Folders of plugins to load."""
    env: Mapping[str, str | None] | None
    """Variables for the CLI and its shells, where `null` removes one. They win over settings files. A
    session that brings its own credential or gateway gets no credential of the sidecar's."""
    inherit_env: bool | None
    """With `false`, the session gets its own `env` and only a minimum of the sidecar's variables: `PATH`,
    the home, temp and config folders, the user's name, the shell, the locale, the time zone and the
    CLI's opt-outs. A resume keeps this. Default: true."""
    trace_context: wire.TraceContext | None
    """The span under which the CLI's OpenTelemetry spans go. It holds from the next start of a CLI, and
    restarts none. The Python and TypeScript clients fill it in from the caller's span."""
    profile: str | None
    """A name from `profile.list`."""
    config_dir: StrPath | None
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


class WireResumeOptions(TypedDict, total=False):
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


class _Methods(ABC):
    @abstractmethod
    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any: ...


class SessionMethods(_Methods):
    async def read_timeline(
        self,
        *,
        cwd: StrPath | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        follow: bool | None = None,
        only: bool | None = None,
    ) -> wire.TimelinePage:
        """Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
        stored, or running in another process. A page holds the newest `limit` items, or fewer once it
        passes 16 MiB.
        With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
        delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
        the connection.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `limitReached`: 1,024 sessions are followed.
        - `internal`: The transcript can't be read."""
        return cast("wire.TimelinePage", await self._request("timeline.read", {
            "cwd": cwd,
            "limit": limit,
            "cursor": cursor,
            "follow": follow,
            "only": only,
        }))

    async def unfollow_timeline(
        self,
    ) -> None:
        """Ends the `item.*` events of a session for this connection. It also succeeds if there were none."""
        await self._request("timeline.unfollow", {})

    async def read(
        self,
    ) -> wire.SessionDetails:
        """Reads a session's state, what it offers, and its open requests to the host."""
        return cast("wire.SessionDetails", await self._request("session.read", {}))

    async def wake(
        self,
    ) -> wire.State:
        """Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user
        starts to type, and the answer to their prompt begins sooner. For a session that is awake,
        `--sleep-after` counts anew.
        Errors: those of `session.resume`. The session then stays asleep."""
        return cast("wire.State", await self._request("session.wake", {}))

    async def rename(
        self,
        title: str,
    ) -> None:
        """Sets the title of a session, open or stored.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.rename", {
            "title": title,
        })

    async def tag(
        self,
        tag: str | None = None,
    ) -> None:
        """Sets or removes the tag of a session, open or stored.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.tag", {
            "tag": tag,
        })

    async def archive(
        self,
        archived: bool,
    ) -> None:
        """Marks a session, open or stored, as archived or not. It stays in the list.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.archive", {
            "archived": archived,
        })

    async def delete(
        self,
    ) -> None:
        """Removes a stored session: all its transcripts, its record, subagents, large tool results, task
        lists, checkpoints and plans.
        Errors:
        - `unknownSession`: No such session is stored.
        - `sessionInUse`: It is open here or in another process.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.delete", {})

    async def export(
        self,
        path: StrPath,
    ) -> wire.Exported:
        """Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
        restrictions and choices, and no credential and nothing that widens its rights.
        Errors:
        - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
        - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
          the export.
        - `limitReached`: The session has over 16 GiB or over 20,000 files.
        - `malformedRequest`: `path` can't be written.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        return cast("wire.Exported", await self._request("session.export", {
            "path": path,
        }))

    async def rewind(
        self,
        before_turn: str,
        *,
        files: bool | None = None,
        dry_run: bool | None = None,
    ) -> wire.Rewound:
        """Removes a turn and all after it. The session goes on in the same transcript, unless the rewind
        undoes a compaction: then `transcript_id` changes.
        Errors:
        - `unknownTurn`: The session has no turn `before_turn`.
        - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
        - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
        - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer."""
        return cast("wire.Rewound", await self._request("session.rewind", {
            "before_turn": before_turn,
            "files": files,
            "dry_run": dry_run,
        }))

    async def read_changes(
        self,
        *,
        turn_id: str | None = None,
        path: StrPath | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> wire.ChangedFiles:
        """Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does
        not wake the session.
        Errors:
        - `unknownTurn`: The session has had no such turn.
        - `unsupported`: The session lacks the option `track_changes`."""
        return cast("wire.ChangedFiles", await self._request("changes.read", {
            "turn_id": turn_id,
            "path": path,
            "limit": limit,
            "cursor": cursor,
        }))

    async def revert_changes(
        self,
        *,
        turn_id: str | None = None,
        undo_id: str | None = None,
        paths: list[str] | None = None,
        dry_run: bool | None = None,
    ) -> wire.Reverted:
        """Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What
        others have written since is kept: a file is merged, or else stays as it is. The model is told
        before its next turn.
        Errors:
        - `unknownTurn`: The session has had no such turn.
        - `malformedRequest`: No revert of this session gave that `undo_id`.
        - `sessionBusy`: A turn runs, or a call of the session may be writing.
        - `unsupported`: The session lacks the option `track_changes`."""
        return cast("wire.Reverted", await self._request("changes.revert", {
            "turn_id": turn_id,
            "undo_id": undo_id,
            "paths": paths,
            "dry_run": dry_run,
        }))

    async def context(
        self,
    ) -> wire.ContextUsage:
        """Tells how full the model's context is."""
        return cast("wire.ContextUsage", await self._request("session.context", {}))

    async def interrupt(
        self,
        *,
        turn_id: str | None = None,
        stop_tasks: bool | None = None,
    ) -> wire.Interrupted:
        """Ends the named turn, or else the running one and all queued ones. The response follows their
        `turn.completed`. Background tasks go on unless `stop_tasks` is set.
        A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was
        not reading does not count.
        Errors:
        - `unknownTurn`: The session has had no such turn."""
        return cast("wire.Interrupted", await self._request("turn.interrupt", {
            "turn_id": turn_id,
            "stop_tasks": stop_tasks,
        }))

    async def configure(
        self,
        *,
        effort: wire.Effort | None = None,
        thinking: wire.Thinking | None = None,
        add_dirs: Sequence[StrPath] | None = None,
        allowed_tools: list[str] | None = None,
        disallowed_tools: list[str] | None = None,
        mcp_servers: dict[str, dict[str, Any]] | None = None,
        settings: wire.Settings | None = None,
        agent: str | None = None,
        setting_sources: list[wire.SettingSource] | None = None,
        env: Mapping[str, str | None] | None = None,
    ) -> wire.State:
        """Changes options of an open session, and gives its state. Each param replaces the option of that name
        as a whole, and is checked as at a start. Either all of them change or none does. The change applies
        at once, also to a running turn, and lasts when the session sleeps.
        A CLI can't drop a rule, a folder or a setting that it started with. For such a change the sidecar
        starts a new CLI.
        Errors:
        - `sessionBusy`: The change needs a new CLI, and a turn or a task runs.
        - `unsupported`: The change needs a new CLI, and the session has `persist: false`.
        - `permissionModeRefused`: The settings name a mode that is not permitted."""
        return cast("wire.State", await self._request("session.configure", {
            "effort": effort,
            "thinking": thinking,
            "add_dirs": add_dirs,
            "allowed_tools": allowed_tools,
            "disallowed_tools": disallowed_tools,
            "mcp_servers": mcp_servers,
            "settings": settings,
            "agent": agent,
            "setting_sources": setting_sources,
            "env": env,
        }))

    async def set_model(
        self,
        model: str | None = None,
        *,
        effort: wire.Effort | None = None,
    ) -> wire.ModelSet:
        """Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the
        model is put back.
        Errors:
        - `cliFailed`: There is no such model, or the CLI refused the `effort`."""
        return cast("wire.ModelSet", await self._request("model.set", {
            "model": model,
            "effort": effort,
        }))

    async def set_permission_mode(
        self,
        permission_mode: wire.PermissionMode,
    ) -> wire.PermissionSet:
        """Changes the permission mode. It applies at once, so also to queued turns.
        Errors:
        - `permissionModeRefused`: The mode is unknown or not permitted."""
        return cast("wire.PermissionSet", await self._request("permission.set", {
            "permission_mode": permission_mode,
        }))

    async def list_mcp_servers(
        self,
    ) -> wire.McpServerList:
        """Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes
        a session that sleeps. A server that is still `pending` gets an `mcp.updated` later."""
        return cast("wire.McpServerList", await self._request("mcp.list", {}))

    async def reconnect_mcp(
        self,
        name: str,
    ) -> wire.McpServerDetails:
        """Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a
        result too, with the status `failed` or `needs-auth`.
        Errors:
        - `malformedRequest`: No server has that `name`."""
        return cast("wire.McpServerDetails", await self._request("mcp.reconnect", {
            "name": name,
        }))

    async def login_mcp(
        self,
        name: str,
        *,
        callback_url: str | None = None,
    ) -> wire.McpLoginStep:
        """Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a
        browser. Once the user has agreed, the server connects and `mcp.updated` says so. The session stays
        awake for that, for up to 5 minutes. The CLI stores the token, so later sessions need no login.
        Errors:
        - `malformedRequest`: No server has that `name`.
        - `cliFailed`: The server has no such login, or `callback_url` was not accepted."""
        return cast("wire.McpLoginStep", await self._request("mcp.login", {
            "name": name,
            "callback_url": callback_url,
        }))

    async def stop_task(
        self,
        task_id: str,
    ) -> None:
        """Stops one background task. It also succeeds for a task that is over or unknown."""
        await self._request("task.stop", {
            "task_id": task_id,
        })

    async def background_tool(
        self,
        tool_id: str,
    ) -> wire.Backgrounded:
        """Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its
        call then completes, and the turn goes on. The CLI can move a command only from its third second on,
        so the response may take that long."""
        return cast("wire.Backgrounded", await self._request("tool.background", {
            "tool_id": tool_id,
        }))

    async def suggest_files(
        self,
        query: str,
    ) -> wire.SuggestedFiles:
        """Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours
        `.gitignore`.
        Errors:
        - `malformedRequest`: `query` is over 4,096 bytes."""
        return cast("wire.SuggestedFiles", await self._request("files.suggest", {
            "query": query,
        }))

    async def ask_aside(
        self,
        question: str,
        *,
        history: list[wire.SideExchange] | None = None,
        timeout_ms: int | None = None,
    ) -> wire.SideAnswer:
        """Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no
        tools, and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels
        this one question and nothing else.
        Errors:
        - `timeout`: `timeout_ms` has passed.
        - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
          provider's text is not passed on."""
        return cast("wire.SideAnswer", await self._request("side.ask", {
            "question": question,
            "history": history,
            "timeout_ms": timeout_ms,
        }))

    async def control_cli(
        self,
        request: dict[str, Any],
    ) -> dict[str, Any]:
        """Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both
        follow the CLI's version.
        Errors:
        - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when
          the session wakes."""
        return cast("dict[str, Any]", await self._request("cli.control", {
            "request": request,
        }))


class SidecarMethods(_Methods):
    async def read(
        self,
    ) -> wire.SidecarDetails:
        """Reads the state of every open session. A daemon's host finds its sessions again with this."""
        return cast("wire.SidecarDetails", await self._request("sidecar.read", {}))

    async def read_timeline(
        self,
        session_id: str,
        *,
        cwd: StrPath | None = None,
        profile: str | None = None,
        config_dir: StrPath | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        follow: bool | None = None,
        only: bool | None = None,
    ) -> wire.TimelinePage:
        """Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
        stored, or running in another process. A page holds the newest `limit` items, or fewer once it
        passes 16 MiB.
        With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
        delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
        the connection.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `limitReached`: 1,024 sessions are followed.
        - `internal`: The transcript can't be read."""
        return cast("wire.TimelinePage", await self._request("timeline.read", {
            "session_id": session_id,
            "cwd": cwd,
            "profile": profile,
            "config_dir": config_dir,
            "limit": limit,
            "cursor": cursor,
            "follow": follow,
            "only": only,
        }))

    async def import_session(
        self,
        path: StrPath,
        *,
        cwd: StrPath | None = None,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> wire.Imported:
        """Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file
        again, or a later export of the same session, replaces what is stored.
        Errors:
        - `malformedRequest`: The file is missing, cut short or damaged, or `cwd` is no directory.
        - `unsupported`: The file has a newer format.
        - `limitReached`: The session has over 16 GiB or over 20,000 files.
        - `importConflict`: The stored session has a turn, a rewind, a title or a tag that the file lacks.
        - `sessionInUse`: The session is open here or in another process.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        return cast("wire.Imported", await self._request("session.import", {
            "path": path,
            "cwd": cwd,
            "profile": profile,
            "config_dir": config_dir,
        }))

    async def list_profiles(
        self,
    ) -> wire.ProfileListResult:
        """Lists this user's profiles. A profile is a config directory of Claude Code.
        Errors:
        - `unknownProfile`: The profiles file is broken."""
        return cast("wire.ProfileListResult", await self._request("profile.list", {}))

    async def read_account(
        self,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> wire.LoginStatus:
        """Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model.
        The user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a
        terminal.
        Errors:
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `cliNotFound`: No CLI was found.
        - `cliFailed`: The CLI gave no usable answer.
        - `timeout`: The CLI took over 30 s.
        - `unsupported`: The CLI has no `auth status`."""
        return cast("wire.LoginStatus", await self._request("account.read", {
            "profile": profile,
            "config_dir": config_dir,
        }))

    async def list_peers(
        self,
        *,
        profile: str | None = None,
        query: str | None = None,
    ) -> wire.PeerListResult:
        """Lists the Claude Code sessions that run on this machine, terminals included.
        Errors:
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        return cast("wire.PeerListResult", await self._request("peer.list", {
            "profile": profile,
            "query": query,
        }))

    async def send_to_peer(
        self,
        to: str,
        text: str,
        from_: str,
        *,
        from_name: str | None = None,
        priority: wire.PeerPriority | None = None,
        timeout_ms: int | None = None,
    ) -> wire.PeerSendResult:
        """Sends a message to a running session, and answers at once. The message ends in exactly one final
        `peer.receipt`.
        Errors:
        - `unknownPeer`: No running session fits `to`.
        - `ambiguousPeer`: Several fit, and `data.candidates` lists them.
        - `peerUnreachable`: That session takes no messages.
        - `limitReached`: The message is too long, or too many are on their way.
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `unsupported`: The sidecar runs on Windows."""
        return cast("wire.PeerSendResult", await self._request("peer.send", {
            "to": to,
            "text": text,
            "from": from_,
            "from_name": from_name,
            "priority": priority,
            "timeout_ms": timeout_ms,
        }))

    async def rename_peer(
        self,
        to: str,
        name: str,
    ) -> wire.PeerRenameResult:
        """Asks a running session to take a name.
        Errors: those of `peer.send`."""
        return cast("wire.PeerRenameResult", await self._request("peer.rename", {
            "to": to,
            "name": name,
        }))

    async def rename_session(
        self,
        session_id: str,
        title: str,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> None:
        """Sets the title of a session, open or stored.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.rename", {
            "session_id": session_id,
            "title": title,
            "profile": profile,
            "config_dir": config_dir,
        })

    async def tag_session(
        self,
        session_id: str,
        tag: str | None = None,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> None:
        """Sets or removes the tag of a session, open or stored.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.tag", {
            "session_id": session_id,
            "tag": tag,
            "profile": profile,
            "config_dir": config_dir,
        })

    async def archive_session(
        self,
        session_id: str,
        archived: bool,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> None:
        """Marks a session, open or stored, as archived or not. It stays in the list.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.archive", {
            "session_id": session_id,
            "archived": archived,
            "profile": profile,
            "config_dir": config_dir,
        })

    async def delete_session(
        self,
        session_id: str,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> None:
        """Removes a stored session: all its transcripts, its record, subagents, large tool results, task
        lists, checkpoints and plans.
        Errors:
        - `unknownSession`: No such session is stored.
        - `sessionInUse`: It is open here or in another process.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        await self._request("session.delete", {
            "session_id": session_id,
            "profile": profile,
            "config_dir": config_dir,
        })

    async def export_session(
        self,
        session_id: str,
        path: StrPath,
        *,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> wire.Exported:
        """Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
        restrictions and choices, and no credential and nothing that widens its rights.
        Errors:
        - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
        - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
          the export.
        - `limitReached`: The session has over 16 GiB or over 20,000 files.
        - `malformedRequest`: `path` can't be written.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""
        return cast("wire.Exported", await self._request("session.export", {
            "session_id": session_id,
            "path": path,
            "profile": profile,
            "config_dir": config_dir,
        }))
