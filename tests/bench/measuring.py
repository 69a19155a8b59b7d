"""What a measure is. Each file in measures/ is loaded, and marks its measures with `compared` or `alone`.

A measure's name on the command line is its function's.
"""

import importlib
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
from children import FLOOD, Sidecar, clock

DELTAS = 200_000


class Comparison(NamedTuple):
    prepare: Callable
    rounds: int
    warm_ups: int
    targets: dict[str, tuple[str, float]]


COMPARED: dict[str, Comparison] = {}
ALONE: dict[str, Callable] = {}


def compared(*, rounds: int, warm_ups: int = 0, targets: dict[str, tuple[str, float]]) -> Callable:
    """Marks a measure that runs on every sidecar, and on the floor.

    It takes the environment, prepares it, and returns sample(command) -> {row: value}. No command means the floor.
    `targets` gives, for a row, what ours is compared with and the highest ratio.
    """

    def register(prepare: Callable) -> Callable:
        COMPARED[unused_name(prepare)] = Comparison(prepare, rounds, warm_ups, targets)
        return prepare

    return register


def alone(measure: Callable) -> Callable:
    """Marks a measure of our sidecar alone.

    It takes the command and the environment, and yields (what, value, limit). A limit of None is no target.
    """
    ALONE[unused_name(measure)] = measure
    return measure


def unused_name(measure: Callable) -> str:
    if measure.__name__ in COMPARED | ALONE:
        raise ValueError(f"two measures are named {measure.__name__}")
    return measure.__name__


def load_measures() -> None:
    for file in sorted((Path(__file__).parent / "measures").glob("*.py")):
        importlib.import_module(f"measures.{file.stem}")


def median_of(count, sample):
    return [statistics.median(column) for column in zip(*(sample() for _ in range(count)), strict=True)]


def cost(label, child, cpu, start):
    return {
        f"{label}, ms": (clock() - start) * 1e3,
        f"{label}, own CPU ms": (child.cpu() - cpu) * 1e3,
        f"{label}, own peak RSS MiB": child.memory("VmHWM"),
    }


def timed_call(label, command, env, op, **params):
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        # What `hello` started must be gone, or its end would lower the CPU count.
        psutil.wait_procs(child.process.children(), timeout=5)
        cpu, start = child.cpu(), clock()
        return child.call(op, **params), cost(label, child, cpu, start)
