"""Runs conversations on Temporal, with their sessions in a store that all workers share.

It needs the extra: `pip install 'claude-sidecar[temporal]'`.
"""

from ._messages import Approval, Decision, Plan, Progress, Snapshot, TurnOutcome, TurnRequest
from ._runner import TurnRunner
from ._workflow import Conversation

__all__ = [
    "Approval",
    "Conversation",
    "Decision",
    "Plan",
    "Progress",
    "Snapshot",
    "TurnOutcome",
    "TurnRequest",
    "TurnRunner",
]
