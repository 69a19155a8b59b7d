# Generated from protocol/schema.json by scripts/generate. Do not edit.
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, overload

from . import wire


class Requests(ABC):
    @overload
    async def request(
        self, op: Literal["hello"], params: wire.Hello
    ) -> wire.Greeting:
        """Greets the sidecar. It must be the first frame.
        Errors:
        - `unsupportedVersion`: `protocol` is not 1. The sidecar exits.
        - `daemonMismatch`: The running daemon was started with other flags. The process that the host
          spawned exits.
        - `malformedRequest`: This is a second `hello`."""

    @overload
    async def request(
        self, op: Literal["sidecar.read"], params: wire.SidecarReadParams | None = None
    ) -> wire.SidecarDetails:
        """Reads the state of every open session. A daemon's host finds its sessions again with this."""

    @overload
    async def request(
        self, op: Literal["session.open"], params: wire.Open | None = None
    ) -> wire.Opened:
        """Gives the session with this id, whatever state it is in: it attaches to one that is open, resumes
        one that is stored, and else starts one. Unless it attached, `session.ready` is the very next frame
        after the response.
        A stored session comes back asleep, with its restrictions, its choices and its rights: its mode,
        allow rules, grants, folders and `setting_sources`. `bypassPermissions` never comes back, and an
        import brings no rights. An option that is given replaces the stored one. In an open session it
        applies as by `session.configure`, if it differs. A deferred call goes on only under
        `continue_turn`, or at the next wake.
        Errors: those of `session.start`, `session.resume` and `session.configure`."""

    @overload
    async def request(
        self, op: Literal["session.start"], params: wire.Start | None = None
    ) -> wire.State:
        """Starts a new conversation. `session.ready` is the very next frame after the response.
        If the start fails, the requests that were sent behind it are refused as `unknownSession`.
        Errors:
        - `sessionInUse`: A session with that id is open or stored already.
        - `permissionModeRefused`: The mode is unknown or not permitted.
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `cliNotFound`: No CLI was found.
        - `unsupported`: The CLI is older than 2.1.285.
        - `limitReached`: 1,024 sessions are open."""

    @overload
    async def request(
        self, op: Literal["session.resume"], params: wire.Resume
    ) -> wire.State:
        """Continues or forks a stored conversation. It finds the recorded `cwd` by itself. The session's
        restrictions and choices come back, unless an option replaces them, and nothing that widens its
        rights does. A fork is a copy, which is stored at once. It can fail as `session.start` does, too.
        Errors:
        - `unknownSession`: No such session is stored.
        - `unknownTurn`: The session has no turn `before_turn`.
        - `sessionInUse`: The session is open here or in another process. It can still be forked.
        - `unsupported`: A later release wrote the session's record."""

    @overload
    async def request(
        self, op: Literal["session.attach"], params: wire.Attach
    ) -> wire.Attached:
        """Makes this connection a host of one of a daemon's sessions. A start or a resume attaches by itself.
        An attach to a session that is still starting waits for it.
        After the response come the events that the host missed, then the open requests under their old ids,
        and then the live events.
        Errors:
        - `unknownSession`: No such session is open.
        - `malformedRequest`: One of `tools` or `hooks` is not the session's. `session.open` changes them.
        - `unsupported`: The sidecar runs without `--daemon`."""

    @overload
    async def request(
        self, op: Literal["session.detach"], params: wire.Target | None = None
    ) -> wire.Done:
        """Stops a session's events and requests for this connection. The session goes on.
        Errors:
        - `unknownSession`: No such session is open.
        - `unsupported`: The sidecar runs without `--daemon`."""

    @overload
    async def request(
        self, op: Literal["session.history"], params: wire.HistoryParams | None = None
    ) -> wire.HistoryPage:
        """Reads a page of a conversation, open or stored, and starts no CLI. History is what the user saw,
        also before a compaction. A page holds the newest `limit` messages, or fewer once it passes 16 MiB.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `internal`: The transcript can't be read."""

    @overload
    async def request(
        self, op: Literal["timeline.read"], params: wire.TimelineParams | None = None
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

    @overload
    async def request(
        self, op: Literal["timeline.unfollow"], params: wire.Target | None = None
    ) -> wire.Done:
        """Ends the `item.*` events of a session for this connection. It also succeeds if there were none."""

    @overload
    async def request(
        self, op: Literal["session.list"], params: wire.ListParams | None = None
    ) -> wire.SessionPage:
        """Lists or searches the stored sessions, newest first. It starts no CLI.
        Errors:
        - `unknownProfile`: No profile has that name, or the profiles file is broken.
        - `internal`: A folder can't be read."""

    @overload
    async def request(
        self, op: Literal["session.import"], params: wire.ImportParams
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

    @overload
    async def request(
        self, op: Literal["request.cancel"], params: wire.Cancel
    ) -> wire.Cancellation:
        """Cancels one of the host's own requests, which is then refused as `cancelled`.
        A request that changes something, such as `model.set` or `task.stop`, can be cancelled only until it
        has gone to the CLI. A `cli.control` can be cancelled at any time, though the CLI may have acted on
        it."""

    @overload
    async def request(
        self, op: Literal["profile.list"], params: wire.ProfileListParams | None = None
    ) -> wire.ProfileListResult:
        """Lists this user's profiles. A profile is a config directory of Claude Code.
        Errors:
        - `unknownProfile`: The profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["account.read"], params: wire.AccountReadParams | None = None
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

    @overload
    async def request(
        self, op: Literal["peer.list"], params: wire.PeerListParams | None = None
    ) -> wire.PeerListResult:
        """Lists the Claude Code sessions that run on this machine, terminals included.
        Errors:
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["peer.send"], params: wire.PeerSendParams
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

    @overload
    async def request(
        self, op: Literal["peer.rename"], params: wire.PeerRenameParams
    ) -> wire.PeerRenameResult:
        """Asks a running session to take a name.
        Errors: those of `peer.send`."""

    @overload
    async def request(
        self, op: Literal["session.read"], params: wire.Target | None = None
    ) -> wire.SessionDetails:
        """Reads a session's state, what it offers, and its open requests to the host."""

    @overload
    async def request(
        self, op: Literal["session.wake"], params: wire.Target | None = None
    ) -> wire.State:
        """Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user
        starts to type, and the answer to their prompt begins sooner. For a session that is awake,
        `--sleep-after` counts anew.
        Errors: those of `session.resume`. The session then stays asleep."""

    @overload
    async def request(
        self, op: Literal["session.close"], params: wire.Target | None = None
    ) -> wire.Done:
        """Ends a session. The response comes once its processes are gone and its transcript is whole.
        Open work ends in this order: a `request.cancelled` for each open request, a `tool.completed` for
        each open call, a `turn.completed` for each turn, `session.closed`, and then the response."""

    @overload
    async def request(
        self, op: Literal["session.rename"], params: wire.Rename
    ) -> wire.Done:
        """Sets the title of a session, open or stored.
        Errors:
        - `unknownSession`: No such session is open or stored.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["session.tag"], params: wire.TagParams | None = None
    ) -> wire.Done:
        """Sets or removes the tag of a session, open or stored.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["session.archive"], params: wire.ArchiveParams
    ) -> wire.Done:
        """Marks a session, open or stored, as archived or not. It stays in the list.
        Errors:
        - `unknownSession`: There is no such session, or it has had no prompt yet.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["session.delete"], params: wire.DeleteParams | None = None
    ) -> wire.Done:
        """Removes a stored session: all its transcripts, its record, subagents, large tool results, task
        lists, checkpoints and plans.
        Errors:
        - `unknownSession`: No such session is stored.
        - `sessionInUse`: It is open here or in another process.
        - `unknownProfile`: No profile has that name, or the profiles file is broken."""

    @overload
    async def request(
        self, op: Literal["session.export"], params: wire.ExportParams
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

    @overload
    async def request(
        self, op: Literal["session.rewind"], params: wire.Rewind
    ) -> wire.Rewound:
        """Removes a turn and all after it. The session goes on in the same transcript, unless the rewind
        undoes a compaction: then `transcript_id` changes.
        Errors:
        - `unknownTurn`: The session has no turn `before_turn`.
        - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
        - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
        - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer."""

    @overload
    async def request(
        self, op: Literal["changes.read"], params: wire.ReadChanges | None = None
    ) -> wire.ChangedFiles:
        """Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does
        not wake the session.
        Errors:
        - `unknownTurn`: The session has had no such turn.
        - `unsupported`: The session lacks the option `track_changes`."""

    @overload
    async def request(
        self, op: Literal["changes.revert"], params: wire.RevertChanges | None = None
    ) -> wire.Reverted:
        """Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What
        others have written since is kept: a file is merged, or else stays as it is. The model is told
        before its next turn.
        Errors:
        - `unknownTurn`: The session has had no such turn.
        - `malformedRequest`: No revert of this session gave that `undo_id`.
        - `sessionBusy`: A turn runs, or a call of the session may be writing.
        - `unsupported`: The session lacks the option `track_changes`."""

    @overload
    async def request(
        self, op: Literal["session.context"], params: wire.Target | None = None
    ) -> wire.ContextUsage:
        """Tells how full the model's context is."""

    @overload
    async def request(
        self, op: Literal["input.submit"], params: wire.Submit | None = None
    ) -> wire.Submitted:
        """Sends a prompt, and answers at once. The prompt ends in exactly one `turn.completed`, whatever
        fails.
        The prompt may name a file as `@file`, or be one of the slash commands that `session.read` lists. A
        command's output is the turn's text, and its effects show in the state.
        Errors:
        - `malformedRequest`: The prompt is blank, or this session has used the `turn_id`. An id that is
          only in the stored transcript fails the turn instead.
        - `limitReached`: The queue is full."""

    @overload
    async def request(
        self, op: Literal["turn.interrupt"], params: wire.Interrupt | None = None
    ) -> wire.Interrupted:
        """Ends the named turn, or else the running one and all queued ones. The response follows their
        `turn.completed`. Background tasks go on unless `stop_tasks` is set.
        A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was
        not reading does not count.
        Errors:
        - `unknownTurn`: The session has had no such turn."""

    @overload
    async def request(
        self, op: Literal["session.configure"], params: wire.Configure | None = None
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

    @overload
    async def request(
        self, op: Literal["model.set"], params: wire.SetModel | None = None
    ) -> wire.ModelSet:
        """Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the
        model is put back.
        Errors:
        - `cliFailed`: There is no such model, or the CLI refused the `effort`."""

    @overload
    async def request(
        self, op: Literal["permission.set"], params: wire.SetPermission
    ) -> wire.PermissionSet:
        """Changes the permission mode. It applies at once, so also to queued turns.
        Errors:
        - `permissionModeRefused`: The mode is unknown or not permitted."""

    @overload
    async def request(
        self, op: Literal["tools.set"], params: wire.SetTools
    ) -> wire.Done:
        """Replaces the host's tools. It applies at once, so also to queued turns.
        The CLI limits the change, to keep its prompt cache:
        - The model still sees a removed tool until the next wake. A call to it fails without reaching the
          host.
        - A tool that is added mid-conversation keeps its first definition, and older models have to search
          for it. The option `\"env\": {\"ENABLE_TOOL_SEARCH\": \"false\"}` lifts both of these limits.
        Errors:
        - `timeout`: The CLI has not fetched the tools after 10 s. The old tools stay.
        - `sessionBusy`: A tool that was `approved` at the CLI's start is to ask. That takes a new CLI, so
          no work may run."""

    @overload
    async def request(
        self, op: Literal["mcp.list"], params: wire.Target | None = None
    ) -> wire.McpServerList:
        """Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes
        a session that sleeps. A server that is still `pending` gets an `mcp.updated` later."""

    @overload
    async def request(
        self, op: Literal["mcp.reconnect"], params: wire.McpReconnect
    ) -> wire.McpServerDetails:
        """Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a
        result too, with the status `failed` or `needs-auth`.
        Errors:
        - `malformedRequest`: No server has that `name`."""

    @overload
    async def request(
        self, op: Literal["mcp.login"], params: wire.McpLogin
    ) -> wire.McpLoginStep:
        """Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a
        browser. Once the user has agreed, the server connects and `mcp.updated` says so. The session stays
        awake for that, for up to 5 minutes. The CLI stores the token, so later sessions need no login.
        Errors:
        - `malformedRequest`: No server has that `name`.
        - `cliFailed`: The server has no such login, or `callback_url` was not accepted."""

    @overload
    async def request(
        self, op: Literal["task.stop"], params: wire.StopTask
    ) -> wire.Done:
        """Stops one background task. It also succeeds for a task that is over or unknown."""

    @overload
    async def request(
        self, op: Literal["tool.background"], params: wire.Background
    ) -> wire.Backgrounded:
        """Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its
        call then completes, and the turn goes on. The CLI can move a command only from its third second on,
        so the response may take that long."""

    @overload
    async def request(
        self, op: Literal["files.suggest"], params: wire.SuggestFiles
    ) -> wire.SuggestedFiles:
        """Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours
        `.gitignore`.
        Errors:
        - `malformedRequest`: `query` is over 4,096 bytes."""

    @overload
    async def request(
        self, op: Literal["side.ask"], params: wire.SideAsk
    ) -> wire.SideAnswer:
        """Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no
        tools, and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels
        this one question and nothing else.
        Errors:
        - `timeout`: `timeout_ms` has passed.
        - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
          provider's text is not passed on."""

    @overload
    async def request(
        self, op: Literal["cli.control"], params: wire.Control
    ) -> dict[str, Any]:
        """Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both
        follow the CLI's version.
        Errors:
        - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when
          the session wakes."""

    async def request(self, op: str, params: Mapping[str, Any] | None = None) -> Any:
        """Sends a request and returns its result. If the caller is cancelled, so is the request."""
        return await self._request(op, params)

    @abstractmethod
    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any: ...
