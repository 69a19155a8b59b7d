"""What passes between a client, the workflow and the activity. Temporal keeps it as JSON, so only add members."""

from dataclasses import dataclass, field
from typing import Any

RUN_TURN = "claude_sidecar.run_turn"
"""The name of the activity."""


@dataclass(frozen=True)
class Snapshot:
    """Names one export of a session in the store."""

    step: int
    attempt: int
    transcript_id: str | None = None
    """The id that the export has. After `/clear` it is no longer the conversation's."""


@dataclass(frozen=True)
class Approval:
    """A tool call that has not run, and waits for a `Decision`."""

    tool_id: str
    tool_name: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Decision:
    tool_id: str
    allow: bool
    message: str | None = None
    """What the model is told about a denial."""


@dataclass(frozen=True)
class TurnRequest:
    """One run of the activity: either a prompt, or the decision on the approval that the previous step ended with."""

    session_id: str
    """A UUID, which also names the conversation's folder in the store."""
    step: int
    """It grows with each request of a conversation, and stays the same in a retry."""
    snapshot: Snapshot | None = None
    """The state to go on from, as the previous outcome gave it. With none, the session is new."""
    prompt: str | None = None
    approval: Approval | None = None
    decision: Decision | None = None
    needs_approval: str | None = None
    """A hook matcher for the tools whose calls wait for a decision, such as `Bash|Write`."""
    max_budget_usd: float | None = None
    """The most that all attempts together may spend."""
    options: dict[str, Any] = field(default_factory=dict)
    """Session options. The worker's own win over them."""
    cut_steps: list[int] = field(default_factory=list)
    """The steps since the last outcome that ended with none. This one takes over their cost and their newest export."""


@dataclass(frozen=True)
class TurnOutcome:
    status: str
    """`completed`, `deferred` if there is an `approval`, or `failed` in the details of an error."""
    text: str
    cost_usd: float
    """What all attempts spent, those of the request's `cut_steps` too."""
    snapshot: Snapshot | None
    output: Any = None
    """The answer that the option `output_schema` asks for."""
    approval: Approval | None = None


@dataclass
class Progress:
    """Where a conversation stands. The query `progress` gives it, and so does the workflow's end."""

    session_id: str
    step: int = 0
    snapshot: Snapshot | None = None
    cost_usd: float = 0.0
    answers: list[TurnOutcome] = field(default_factory=list)
    """One for each of the plan's prompts that is done."""
    approval: Approval | None = None
    """The call that the conversation waits at."""
    cut_steps: list[int] = field(default_factory=list)
    """The steps with no outcome, as after a cancellation or the last attempt. `cost_usd` lacks their cost."""


@dataclass(frozen=True)
class Plan:
    """The input of the workflow."""

    prompts: list[str] = field(default_factory=list)
    keep_open: bool = False
    """After the prompts, take further ones through the update `ask`, until the signal `finish`."""
    needs_approval: str | None = None
    """A hook matcher for the tools whose calls wait for the signal `decide`, such as `Bash|Write`."""
    max_budget_usd: float | None = None
    """The most that the whole conversation may spend."""
    options: dict[str, Any] = field(default_factory=dict)
    """Session options. Temporal stores them, so give secrets to the worker instead."""
    turn_timeout_s: float = 3600
    heartbeat_timeout_s: float = 30
    """How long a dead worker goes unnoticed. A cancellation takes up to as long to arrive."""
    max_attempts: int = 10
    progress: Progress | None = None
    """An earlier workflow's result, to go on where it ended. Prompts that have an answer there are skipped."""
