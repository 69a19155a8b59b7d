"""Searching many sessions beside ripgrep, and paging through all of them."""

import shutil
import subprocess

import transcripts
from children import FLOOD, Sidecar, check, clock
from measuring import alone, median_of

ABSENT = "a phrase nobody wrote"
IN_TOOL_OUTPUT = "let frame = parse"


@alone
def searching(command, env, count=2000):
    ripgrep = shutil.which("rg")
    check(ripgrep, "this measure needs ripgrep on PATH")
    transcripts.many_sessions(env["HOME"], count)
    check(IN_TOOL_OUTPUT in transcripts.ROW, "the phrase is not in the tool output")

    def search(phrase: str) -> float:
        with Sidecar(command, env, FLOOD) as child:
            child.hello()
            start = clock()
            check(child.call("session.list", query=phrase)["sessions"] == [], "no message has this phrase")
            return clock() - start

    def sample() -> tuple[float, float, float]:
        start = clock()
        done = subprocess.run([ripgrep, "-il", ABSENT, env["HOME"] + "/.claude/projects"], env=env, check=False)
        check(done.returncode == 1, "ripgrep failed, or found the phrase")
        return clock() - start, search(ABSENT), search(IN_TOOL_OUTPUT)

    floor, absent, in_output = median_of(9, sample)
    yield "Search 2,000 sessions for an absent phrase, as a multiple of `rg -il`", absent / floor, 1.5
    yield "The same, for a phrase that fills the tool output", in_output / floor, 3


@alone
def paging(command, env, count=1500):
    cwd = env["HOME"] + "/work"
    transcript = transcripts.Transcript(cwd, "paging")
    transcript.user("Hello")

    def add(count: int) -> None:
        for _ in range(count):
            transcripts.path(env["HOME"], cwd, transcript.uuid()).write_bytes(transcript.lines[0])

    def cpu(expected: int) -> tuple[float]:
        with Sidecar(command, env, FLOOD) as child:
            child.hello()
            start, page = child.cpu(), child.call("session.list")
            seen = len(page["sessions"])
            while "next_cursor" in page:
                page = child.call("session.list", cursor=page["next_cursor"])
                seen += len(page["sessions"])
            check(seen == expected, f"the pages hold {seen} of {expected} sessions")
            return (child.cpu() - start,)

    add(count)
    (few,) = median_of(5, lambda: cpu(count))
    add(9 * count)
    (many,) = median_of(5, lambda: cpu(10 * count))
    yield "Page through 15,000 sessions, as a multiple of the CPU for 1,500", many / few, 15
