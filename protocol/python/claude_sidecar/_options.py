"""The keyword arguments that open a session: the protocol's options, with functions for tools and hooks."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from . import wire
from ._callbacks import Callback
from ._handlers import Hooks
from ._methods import WireOptions, WireResumeOptions


class HandlerOptions(TypedDict, total=False):
    tools: Sequence[Callable[..., Any]] | None
    """Functions that the model can call. They are approved, unless marked with `tool(ask=True)`."""
    hooks: Hooks | None
    """For each event of Claude Code, such as `PreToolUse`: a function, a `hook(...)`, or a list of those."""
    on_permission: Callback[wire.PermissionRequest, bool | wire.PermissionResult] | None
    """Decides each call that asks. Default: the sidecar's callback, or else a denial."""
    on_elicitation: Callback[wire.Elicitation, wire.ElicitationResult] | None
    """Fills the forms of MCP servers."""
    on_event: Callable[[wire.Event], object] | None
    """A plain function that sees every event of the session, from the first."""


class SessionOptions(WireOptions, HandlerOptions, total=False):
    pass


class StartOptions(SessionOptions, total=False):
    session_id: str | None
    """An unused UUID. Default: a random one."""


class OpenOptions(SessionOptions, total=False):
    continue_turn: bool | None
    """Go on with the turn that was cut, and then with the prompts that were queued."""


class ResumeOptions(SessionOptions, WireResumeOptions, total=False):
    pass
