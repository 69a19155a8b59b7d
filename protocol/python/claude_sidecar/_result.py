from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic

from . import wire

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Output = TypeVar("Output", covariant=True, default=Any)
else:
    from typing import TypeVar

    Output = TypeVar("Output", covariant=True)


@dataclass(frozen=True)
class Result(Generic[Output]):
    """How a turn ended. From `run`, it covers the turns that background agents caused too."""

    text: str
    """The final answer, or else the text so far."""
    output: Output
    """The structured answer, as the type given as `output`."""
    status: wire.TurnStatus
    cost_usd: float
    usage: wire.Usage
    session_id: str
    turn_id: str
    details: wire.TurnCompleted = field(repr=False)
    """All that `turn.completed` told."""

    @property
    def deferred(self) -> wire.DeferredCall | None:
        """The call that a hook put off, if `status` is `deferred`."""
        return self.details.get("deferred")
