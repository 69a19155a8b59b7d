"""From `turn.completed` to a result, or to the error that stands for it."""

import json
import uuid
from typing import Any, cast

from . import wire
from ._errors import TurnError, TurnTimeoutError
from ._result import Result
from ._types import adapter_for

NOT_FAILED = ("completed", "interrupted", "merged", "deferred")


class Outcomes:
    """Reads the turns of one session, whose answers have the type `output`."""

    def __init__(self, output: Any) -> None:
        self._adapter = None if output is None else adapter_for(output)

    def options(self) -> dict[str, Any]:
        return {"output_schema": self._adapter.json_schema()} if self._adapter else {}

    def result(self, end: wire.TurnCompleted, *, needs_output: bool = False, timed_out: bool = False) -> Result[Any]:
        """Raises `TurnError` unless the turn went well."""
        output, invalid = end.get("structured_output"), None
        if self._adapter and "structured_output" in end:
            try:
                # As JSON, so that a strict model too takes a string for a date.
                output = self._adapter.validate_json(json.dumps(output))
            except ValueError as error:
                output, invalid = None, error
        result = Result(
            end["text"], output, end["status"], end["cost_usd"], end["usage"], end["session_id"], end["turn_id"], end
        )
        if timed_out:
            raise TurnTimeoutError("timeout", "the turn was interrupted, since its timeout had passed", result)
        if end["status"] not in NOT_FAILED:
            failure = end.get("error") or {"code": "internal", "message": f"it ended as {end['status']}"}
            raise TurnError(failure["code"], failure["message"], result)
        if invalid:
            raise TurnError("invalidOutput", str(invalid), result) from invalid
        if needs_output and self._adapter and "structured_output" not in end:
            raise TurnError("noStructuredOutput", f"the turn was {end['status']} before it gave its output", result)
        return result


def timeout_before_start() -> TurnTimeoutError:
    """No session began and nothing was spent, so the result has the nil UUID for its ids."""
    nil, usage = str(uuid.UUID(int=0)), cast(wire.Usage, dict.fromkeys(wire.Usage.__annotations__, 0))
    spent = {"usage": usage, "cost_usd": 0.0, "duration_ms": 0, "tool_calls": 0, "tasks_running": []}
    end = cast(wire.TurnCompleted, {"session_id": nil, "turn_id": nil, "status": "interrupted", "text": "", **spent})
    message = "the timeout passed while the session waited for a CLI"
    return TurnTimeoutError("timeout", message, Outcomes(None).result(end))
