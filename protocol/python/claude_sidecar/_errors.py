from typing import Any

from . import wire
from ._result import Result


class RequestError(Exception):
    """The sidecar refused a request, and goes on."""

    def __init__(self, code: wire.ErrorCode, message: str, data: Any = None) -> None:
        super().__init__(code, message, data)
        self.code = code
        self.message = message
        self.data = data
        """Details for programs, such as the `path` of a bad param."""

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class ExitError(Exception):
    """The sidecar has ended, or could not be started."""

    def __init__(self, reason: str, exit_code: int | None, stderr: str) -> None:
        super().__init__(reason, exit_code, stderr)
        self.exit_code = exit_code
        """Negative if a signal ended it, and `None` if it never ran."""
        self.stderr = stderr
        """The end of its stderr."""

    def __str__(self) -> str:
        reason: str = self.args[0]
        return f"{reason}; its stderr:\n{self.stderr.rstrip()}" if self.stderr.strip() else reason


class TurnError(Exception):
    """A turn failed. The session goes on."""

    def __init__(self, code: wire.TurnErrorCode, message: str, result: Result[Any]) -> None:
        self.args = (code, message, result)
        self.code = code
        """A turn error of the protocol, `timeout`, or `invalidOutput` if the output does not fit its type."""
        self.message = message
        self.result = result
        """What the turn had done, and what that cost."""

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class TurnTimeoutError(TurnError, TimeoutError):
    """A turn was interrupted because its `timeout` had passed."""


class ToolError(Exception):
    """Raise it in a tool to tell the model of a failure that you expect. It is not reported as a mistake."""
