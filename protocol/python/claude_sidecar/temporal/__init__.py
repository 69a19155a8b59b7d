"""Runs conversations on Temporal, with their sessions in a store that all workers share.

It needs the extra: `pip install 'claude-sidecar[temporal]'`.
"""

from ._archive import Archive
from ._asking import ask
from ._messages import Approval, Decision, Progress, Snapshot, TurnOutcome, TurnRequest
from ._plan import Plan
from ._runner import TurnRunner
from ._workflow import Conversation

__all__ = [
    "Approval",
    "Archive",
    "Conversation",
    "Decision",
    "Plan",
    "Progress",
    "Snapshot",
    "TurnOutcome",
    "TurnRequest",
    "TurnRunner",
    "ask",
]
