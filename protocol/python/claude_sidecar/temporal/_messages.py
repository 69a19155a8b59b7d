"""What passes between a client, the workflow and the activity. Temporal keeps it as JSON, so only add members."""

from dataclasses import dataclass, field
from typing import Any

RUN_TURN = "claude_sidecar.run_turn"
"""The name of the activity."""
ASK_AGAIN = "askAgain"
"""The type of the error for an `ask` that did not run, and that the workflow's next run will take."""


@dataclass(frozen=True)
class Snapshot:
    """Names one export of a session in the store."""

    step: int
    attempt: int
    transcript_id: str | None = None
    """The id that the export has. It is the conversation's, unless release 0.1 exported it after a `/clear`."""


@dataclass(frozen=True)
class Approval:
    """A tool call that has not run, and waits for a `Decision`."""

    tool_id: str
    tool_name: str
    input: dict[str, Any]
    is_cut: bool = False
    """The input was too large for Temporal, and is empty here. `Archive.outcome` has it, under the progress's step."""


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
    timeout_s: float | None = None
    """When an attempt stops its turn. Temporal's own timeout stops nothing, so make that one longer."""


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
    step: int | None = None
    """The step that gave it."""
    is_cut: bool = False
    """It was too large for Temporal, so `text` is only the start and `output` is missing. `Archive` has the whole."""


@dataclass(frozen=True)
class OpenPrompt:
    """A prompt that has begun, and has no answer yet."""

    digest: str
    """Tells whether a later plan goes on with this prompt or brings another."""
    cost_before_usd: float


@dataclass
class Progress:
    """Where a conversation stands. The query `progress` gives it, and so does the workflow's end."""

    session_id: str
    step: int = 0
    snapshot: Snapshot | None = None
    cost_usd: float = 0.0
    answers: list[TurnOutcome] = field(default_factory=list)
    """One for each prompt that is done, planned or asked. Once they outgrow a payload, the older ones are cut."""
    approval: Approval | None = None
    """The call that the conversation waits at."""
    cut_steps: list[int] = field(default_factory=list)
    """The steps with no outcome, as after a cancellation or the last attempt. `cost_usd` lacks their cost."""
    left_out: int = 0
    """How many of the oldest answers no longer fit into `answers` at all. `Archive` has them."""
    asked: int = 0
    """How many of all the answers belong to no prompt of the plan."""
    open_prompt: OpenPrompt | None = None
    needs_approval: str | None = None
    """As in the plan. A plan that goes on from here keeps this and the budget, unless it gives its own."""
    max_budget_usd: float | None = None
