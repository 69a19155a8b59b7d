"""What is kept of answers that outgrow a payload, at sizes that would take a real conversation too long."""

import unittest

from claude_sidecar.temporal import Approval, Plan, Progress, Snapshot, TurnOutcome
from claude_sidecar.temporal._fitting import fit_outcome
from temporalio.converter import DataConverter

LIMIT = 2 * 1024 * 1024


def payload_bytes(value):
    return DataConverter.default.payload_converter.to_payload(value).ByteSize()


def answer(step, text, **more):
    return TurnOutcome("completed", text, 0.1, Snapshot(step, 1), step=step, **more)


class Fitting(unittest.TestCase):
    def test_a_plan_fits_and_counts_every_answer(self):
        for count, text, prompt in (120, "x" * 20_000, ""), (20_000, "Yes.", ""), (9, "語" * 90_000, "p" * 1_000_000):
            with self.subTest(count):
                answers = [answer(step, text) for step in range(1, count + 1)]
                plan = Plan([prompt], progress=Progress("id", answers=answers))
                self.assertLess(payload_bytes(plan), LIMIT)
                self.assertEqual(plan.progress.left_out + len(plan.progress.answers), count)
                self.assertEqual(plan.progress.answers[-1], answers[-1])

    def test_a_huge_output_or_call_is_marked_as_cut(self):
        huge = {"content": "x" * LIMIT}
        outcome = fit_outcome(answer(1, "Done.", output=huge, approval=Approval("id", "Write", huge)))
        self.assertLess(payload_bytes(outcome), LIMIT)
        self.assertEqual((outcome.is_cut, outcome.approval), (True, Approval("id", "Write", {}, is_cut=True)))
