import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from . import wire
from ._binary import default_binary
from ._callbacks import Callback, require_plain
from ._connection import Command, ask, ignore, present
from ._errors import RequestError
from ._handlers import Handlers
from ._link import StrPath
from ._methods import SidecarMethods
from ._options import HandlerOptions, OpenOptions, ResumeOptions, StartOptions
from ._outcome import Outcomes, timeout_before_start
from ._pages import history, pages
from ._requests import Requests
from ._result import Output, Result
from ._router import Router
from ._session import Prompt, Session
from ._streams import EventStream, canonical
from ._timeline import Timeline
from ._tracing import current_trace
from ._tracker import Tracker

if TYPE_CHECKING:
    from typing_extensions import Unpack

HOW = {"session.start": "started", "session.resume": "resumed", "session.attach": "attached"}


class Sidecar(Requests, SidecarMethods):
    """One sidecar process, which holds any number of sessions. Make one with `spawn`."""

    hello: wire.Greeting
    """The result of the greeting."""

    @classmethod
    async def spawn(
        cls,
        *,
        offline: bool | StrPath = False,
        daemon: str | None = None,
        command: Sequence[StrPath] | None = None,
        args: Sequence[StrPath] = (),
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        on_permission: Callback[wire.PermissionRequest, wire.PermissionResult] | None = None,
        on_tool: Callback[wire.ToolCall, wire.ToolResult] | None = None,
        on_hook: Callback[wire.HookCall, dict[str, Any]] | None = None,
        on_elicitation: Callback[wire.Elicitation, wire.ElicitationResult] | None = None,
        on_event: Callable[[wire.Event], None] | None = None,
        on_stderr: Callable[[str], object] | None = None,
        on_error: Callable[[Exception], object] | None = None,
    ) -> "Sidecar":
        """Starts a sidecar and greets it.

        `offline` uses the scripted model, with the script at that path if it is one. With `daemon`, the sessions live
        in the background sidecar of that name, and a lost link is made again.

        `command` is the program and its first arguments: by default the packaged binary, else `claude-sidecar` on
        PATH. `args` are the sidecar's flags, and `env` is the command's whole environment.

        The four callbacks answer, in the protocol's own terms, what no session's function does. They may be async.
        Each runs in a task that is cancelled when its request is withdrawn. With no `on_permission` at all, every
        call that asks is denied.

        `on_event` sees every event in order, `on_stderr` the log, and `on_error` what any callback raises, which is
        otherwise logged with its traceback. They are plain functions.
        """
        command = [default_binary()] if command is None else command
        if not command or isinstance(command, str) or isinstance(args, str):
            raise TypeError("`command` must be a list of the program and its arguments, and `args` a list")
        require_plain(on_event=on_event, on_stderr=on_stderr, on_error=on_error)
        argv = [*command, *args]
        if offline:
            argv.append("--offline" if offline is True else f"--offline={offline}")
        if daemon is not None:
            argv.append(f"--daemon={daemon}")
        fallbacks: dict[str, Callback[Any, Any] | None] = {
            "permission.request": on_permission,
            "tool.call": on_tool,
            "hook.call": on_hook,
            "elicitation.request": on_elicitation,
        }
        sidecar = cls(Router(Command(argv, cwd, env, on_stderr), daemon is not None, fallbacks, on_event, on_error))
        sidecar.hello = await sidecar._connection.open()
        return sidecar

    def __init__(self, router: Router) -> None:
        self._router = router
        self._connection = router.connection

    async def run(
        self,
        prompt: Prompt,
        *,
        output: type[Output] | None = None,
        literal: bool | None = None,
        timeout: float | None = None,
        **options: "Unpack[StartOptions]",
    ) -> Result[Output]:
        """Gives one prompt a session of its own. See `Session.run`. The `timeout` also covers the wait for a CLI."""
        began = time.monotonic()
        try:
            session = await asyncio.wait_for(self.start(output=output, **options), timeout)
        except asyncio.TimeoutError:
            raise timeout_before_start() from None
        async with session:
            left = None if timeout is None else timeout - (time.monotonic() - began)
            return await session.run(prompt, literal=literal, timeout=left)

    async def open(
        self, session_id: str | None = None, *, output: type[Output] | None = None, **options: "Unpack[OpenOptions]"
    ) -> Session[Output]:
        """Attaches to the session if it is open, resumes it if it is stored, and else starts it. See its `how`.

        It keeps its restrictions, choices and rights. Give tools, hooks, callbacks, `env` and `mcp_servers` each time.
        """
        return await self._open("session.open", {**options, "session_id": session_id}, output)

    async def start(self, *, output: type[Output] | None = None, **options: "Unpack[StartOptions]") -> Session[Output]:
        """Starts a conversation. `output` is the type of each turn's answer: anything that pydantic can check."""
        return await self._open("session.start", dict(options), output)

    async def resume(
        self, session_id: str, *, output: type[Output] | None = None, **options: "Unpack[ResumeOptions]"
    ) -> Session[Output]:
        """Continues a stored conversation, or with `fork` a copy of it. It keeps its restrictions and choices."""
        return await self._open("session.resume", {**options, "session_id": session_id}, output)

    async def attach(
        self,
        session_id: str,
        *,
        after_seq: int | None = None,
        watch: bool | None = None,
        output: type[Output] | None = None,
        **handlers: "Unpack[HandlerOptions]",
    ) -> Session[Output]:
        """Joins a session that is open in the daemon. A tool or hook that it lacks is refused; `open` adds it."""
        params = {**handlers, "session_id": session_id, "after_seq": after_seq, "watch": watch}
        return await self._open("session.attach", params, output)

    async def sessions(self, **filters: "Unpack[wire.ListParams]") -> AsyncIterator[wire.StoredSession]:
        """The stored sessions, newest first. It fetches pages of `limit` as you read."""
        async for page in pages(self._connection, "session.list", filters):
            for session in page["sessions"]:
                yield session

    async def timeline(
        self,
        session_id: str,
        *,
        limit: int | None = None,
        only: bool | None = None,
        cwd: StrPath | None = None,
        profile: str | None = None,
        config_dir: StrPath | None = None,
    ) -> Timeline:
        """All that a screen shows of a session, kept up to date. It may be open, stored or running in a terminal.

        It begins with the newest `limit` items. With `only`, the session's turns give no text or tool events.
        """
        place = {"session_id": session_id, "cwd": cwd, "profile": profile, "config_dir": config_dir}
        return await self._router.timelines.follow(present({**place, "limit": limit, "only": only}))

    def history(
        self,
        session_id: str,
        *,
        cwd: StrPath | None = None,
        profile: str | None = None,
        config_dir: StrPath | None = None,
        tool_id: str | None = None,
        newest_first: bool = False,
    ) -> AsyncIterator[wire.HistoryMessage]:
        """A conversation, open or stored. Newest first, it fetches only the pages that you read."""
        params = {
            "session_id": session_id,
            "cwd": cwd,
            "profile": profile,
            "config_dir": config_dir,
            "tool_id": tool_id,
        }
        return history(self._connection, params, newest_first)

    def turn(self, params: wire.Submit) -> AsyncIterator[wire.Event]:
        """Submits a prompt at once, and gives the events with its `turn_id`.

        The last is `turn.completed`, whatever its status. Leaving the loop early does not interrupt the turn.
        """
        stream = EventStream()
        session_id = params.get("session_id")

        def settle(outcome: wire.Submitted | Exception) -> None:
            if isinstance(outcome, Exception):
                stream.end(outcome)
            else:
                self._router.turns.add(session_id, outcome["turn_id"], stream)

        self._connection.call("input.submit", params, settle)
        return stream.read()

    async def wait(self) -> int:
        """Waits until the sidecar has ended, for any reason. Gives its exit code, which is negative for a signal."""
        return await self._connection.wait()

    async def close(self) -> None:
        """Ends the sidecar and its sessions, and waits for that. Open turns end as `interrupted`.

        A daemon and its sessions go on.
        """
        self._connection.close()
        await self.wait()

    async def __aenter__(self) -> "Sidecar":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any:
        return await ask(self._connection, op, present(params))

    async def _open(self, op: str, options: dict[str, Any], output: Any) -> Session[Any]:
        if output is not None and options.get("output_schema"):
            raise TypeError("give either `output` or `output_schema`")
        handlers, outcomes, sessions = Handlers(options), Outcomes(output), self._router.sessions
        if op != "session.attach":
            options |= handlers.options() | outcomes.options()
            options.setdefault("trace_context", current_trace())
        if op == "session.open" and (held := sessions.get(canonical(str(options["session_id"])))):
            handlers.inherit(held.handlers)
        if "received_ids" in self.hello and not options.get("watch"):  # Only a daemon has other hosts to ask.
            options |= handlers.declaration(self._router.fallbacks)
        given_up, adopted = False, list[Tracker]()

        def adopt(state: wire.State) -> Session[Any]:
            how, tracker = cast(wire.Opened, state).get("how") or HOW[op], sessions.get(state["session_id"])
            if tracker and op == "session.open" and how == "attached":
                tracker.open_again(state, handlers, outcomes)
            else:
                if tracker:
                    tracker.end(RequestError("cancelled", "the session was attached again"))
                tracker = sessions[state["session_id"]] = Tracker(self._connection, state, handlers, outcomes)
                adopted.append(tracker)
            tracker.place |= present({name: options.get(name) for name in ("profile", "config_dir")})
            if given_up:
                undo()
            return Session(tracker, self._router.timelines, how)

        def undo() -> None:
            """The caller gave up too late for a cancel, and has nothing with which to close the session."""
            if adopted and op in ("session.start", "session.resume"):
                self._connection.call("session.close", {"session_id": adopted.pop().id}, ignore)

        try:
            return cast(Session[Any], await ask(self._connection, op, present(options), adopt))
        except asyncio.CancelledError:
            given_up = True
            undo()
            raise
