"""A thin asyncio client of claude-sidecar, which embeds Claude Code in your app."""

from . import wire
from ._errors import ExitError, RequestError
from ._sidecar import Sidecar

__all__ = ["ExitError", "RequestError", "Sidecar", "wire"]
