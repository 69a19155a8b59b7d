"""The end of an attempt's work. A deferred call that is resumed has no `work.completed` to tell it."""

from collections.abc import Sequence
from typing import cast

from .. import wire
from .._outcome import NO_OUTPUT, error_code

AGENT_TASKS = ("agent", "workflow")
"""The tasks that end by themselves. A shell may run for ever, as a dev server does."""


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
