"""The input of the workflow. Temporal keeps it as JSON, so only add members."""

from dataclasses import dataclass, field
from typing import Any

from ._fitting import PAYLOAD_BYTES, fit_progress, size
from ._messages import Progress


@dataclass(frozen=True)
class Plan:
    """What a conversation is to do, and within which limits."""

    prompts: list[str] = field(default_factory=list)
    keep_open: bool = False
    """After the prompts, take further ones through the update `ask`, until the signal `finish`."""
    needs_approval: str | None = None
    """A hook matcher for the tools whose calls wait for the signal `decide`, such as `Bash|Write`.

    Default: that of `progress`. An empty one matches no tool.
    """
    max_budget_usd: float | None = None
    """The most that the whole conversation may spend. Default: that of `progress`."""
    options: dict[str, Any] = field(default_factory=dict)
    """Session options. Temporal stores them, so give secrets to the worker instead."""
    turn_timeout_s: float = 3600
    """After this long a turn is stopped and exported, and fails as `timeout`."""
    heartbeat_timeout_s: float = 30
    """How long a dead worker goes unnoticed. A cancellation takes up to as long to arrive."""
    max_attempts: int = 10
    progress: Progress | None = None
    """An earlier workflow's result, to go on where it ended. Prompts that have an answer there are skipped."""

    def __post_init__(self) -> None:
        if self.progress:
            room = PAYLOAD_BYTES - size([self.prompts, self.options])
            object.__setattr__(self, "progress", fit_progress(self.progress, room))
