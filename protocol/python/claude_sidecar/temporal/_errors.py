"""Which errors are worth another attempt."""

from temporalio.exceptions import ApplicationError

from .. import wire
from .._errors import RequestError

PASSING_TURN_ERRORS = ("rateLimited", "overloaded", "apiError", "cliExited", "cliFailed")
PASSING_REFUSALS = ("cliNotFound", "cliFailed", "timeout", "cancelled", "limitReached", "internal", "sessionInUse")
"""Another worker, or the same one a moment later, may not have these."""
PASSING_CLIENT_STATUSES = (408, 409, 429)


def may_pass(error: wire.TurnError) -> bool:
    status = error.get("http_status", 500)
    return error["code"] in PASSING_TURN_ERRORS and (status >= 500 or status in PASSING_CLIENT_STATUSES)


def from_refusal(error: RequestError) -> ApplicationError:
    return ApplicationError(error.message, type=error.code, non_retryable=error.code not in PASSING_REFUSALS)


def final(code: str, message: str, *details: object) -> ApplicationError:
    return ApplicationError(message, *details, type=code, non_retryable=True)
