"""Embeds Claude Code in your app. Begin with `run` for one answer, or `Sidecar` for conversations."""

from . import wire
from ._errors import ExitError, RequestError, ToolError, TurnError, TurnTimeoutError
from ._handlers import Hook, hook
from ._options import OpenOptions, ResumeOptions, SessionOptions, StartOptions
from ._result import Result
from ._run import run, run_sync
from ._session import Session
from ._sidecar import Sidecar
from ._timeline import Timeline
from ._tools import Content, Tool, tool
from ._turn import Turn

__all__ = [
    "Content",
    "ExitError",
    "Hook",
    "OpenOptions",
    "RequestError",
    "Result",
    "ResumeOptions",
    "Session",
    "SessionOptions",
    "Sidecar",
    "StartOptions",
    "Timeline",
    "Tool",
    "ToolError",
    "Turn",
    "TurnError",
    "TurnTimeoutError",
    "hook",
    "run",
    "run_sync",
    "tool",
    "wire",
]
