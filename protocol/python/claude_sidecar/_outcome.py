"""From `turn.completed` to a result, or to the error that stands for it."""

import json
from collections.abc import Sequence
from typing import Any, cast

from . import wire
from ._errors import TurnError, TurnTimeoutError
from ._result import Result

NOT_FAILED = ("completed", "interrupted", "merged", "deferred")
NO_OUTPUT = "noStructuredOutput"


class Outcomes:
    """Reads the turns of one session, whose answers have the type `output`."""

    def __init__(self, output: Any) -> None:
        self._adapter = None
        if output is not None:
            from pydantic import TypeAdapter  # Slow to import, and a host with no tools or output never needs it.

            self._adapter = TypeAdapter(output)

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
        if code := error_code(end):
            raise TurnError(code, end["error"]["message"] if "error" in end else f"it ended as {end['status']}", result)
        if invalid:
            raise TurnError("invalidOutput", str(invalid), result) from invalid
        if needs_output and self._adapter and "structured_output" not in end:
            raise TurnError(NO_OUTPUT, f"the turn was {end['status']} before it gave its output", result)
        return result


def error_code(end: wire.TurnCompleted) -> str | None:
    if end["status"] in NOT_FAILED:
        return None
    return end["error"]["code"] if "error" in end else "internal"


def combine(ends: Sequence[wire.TurnCompleted]) -> wire.TurnCompleted:
    """A turn and its follow-ups as one: the last answer, the last output, the first failure, and the sums."""
    outputs = [end for end in ends if "structured_output" in end]
    # A turn that only starts an agent, or only notes its end, need not give the output as well.
    failures = [end for end in ends if error_code(end) and not (outputs and error_code(end) == NO_OUTPUT)]
    whole = (failures[0] if failures else ends[-1]).copy()
    if error_code(whole) and not failures:
        whole["status"] = "completed"
        del whole["error"]
    if outputs:
        whole["structured_output"] = outputs[-1]["structured_output"]
    whole["turn_id"] = ends[0]["turn_id"]
    whole["text"] = next((end["text"] for end in reversed(ends) if end["text"]), "")
    whole["cost_usd"] = sum(end["cost_usd"] for end in ends)
    whole["duration_ms"] = sum(end["duration_ms"] for end in ends)
    whole["tool_calls"] = sum(end["tool_calls"] for end in ends)
    usages = [cast(dict[str, int], end["usage"]) for end in ends]
    whole["usage"] = cast(wire.Usage, {name: sum(usage[name] for usage in usages) for name in usages[0]})
    return whole
