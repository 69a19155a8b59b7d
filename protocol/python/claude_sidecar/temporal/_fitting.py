"""Cuts answers down to what Temporal carries. A larger payload would hang the workflow. The store has them whole."""

import json
from dataclasses import is_dataclass, replace

from ._messages import Approval, Progress, TurnOutcome

PAYLOAD_BYTES = 1_800_000
"""Temporal takes 2 MiB. The rest is for what surrounds the answers, and for a codec."""
KEPT_CHARACTERS = 100
CUT_MARK = " [cut; claude_sidecar.temporal.Archive has the whole answer]"


def size(value: object) -> int:
    return len(json.dumps(value, default=lambda each: vars(each) if is_dataclass(each) else str(each)))


def fit_outcome(outcome: TurnOutcome) -> TurnOutcome:
    if size(outcome) <= PAYLOAD_BYTES:
        return outcome
    outcome = cut(outcome)
    return replace(outcome, approval=fit_approval(outcome.approval, PAYLOAD_BYTES))


def fit_progress(progress: Progress, room: int = PAYLOAD_BYTES) -> Progress:
    """Keeps an entry for as many answers as half the room holds, and then as many of them whole as fit."""
    if size(progress) <= room:
        return progress
    approval = fit_approval(progress.approval, room)
    room -= size(approval)
    kept: list[TurnOutcome] = []
    used = 0
    for answer in map(cut, reversed(progress.answers)):
        if kept and used + size(answer) > room / 2:
            break
        kept.append(answer)
        used += size(answer)
    whole = progress.answers[::-1]
    # The last answer matters most. Release 0.1 archived none of its answers, which have no step, so those come next.
    for index in sorted(range(len(kept)), key=lambda index: index > 0 and whole[index].step is not None):
        more = size(whole[index]) - size(kept[index])
        if used + more <= room:
            kept[index] = whole[index]
            used += more
    left_out = progress.left_out + len(whole) - len(kept)
    return replace(progress, approval=approval, answers=kept[::-1], left_out=left_out)


def fit_approval(approval: Approval | None, room: int) -> Approval | None:
    return replace(approval, input={}, is_cut=True) if approval and size(approval) > room else approval


def cut(outcome: TurnOutcome) -> TurnOutcome:
    shorter = replace(outcome, text=outcome.text[:KEPT_CHARACTERS] + CUT_MARK, output=None, is_cut=True)
    return min(outcome, shorter, key=size)
