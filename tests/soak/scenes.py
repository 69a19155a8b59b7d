"""What one session does. Each input has an answer that no other has, so a mix-up shows."""

import asyncio
import contextlib
import json
import os
import random
import signal
from dataclasses import dataclass

from conversation import Conversation
from host import DENIAL, Host, Json, require

# The scripted model lives in the sidecar and reads each conversation whole, so a long one would look like a leak.
CONVERSATION_TURNS = 15


def script(*replies: object) -> str:
    return f"go @@{json.dumps(replies)}@@"


def bash(command: str, **more: object) -> Json:
    return {"tool": "Bash", "input": {"command": command, **more}}


@dataclass
class Turn:
    id: str
    answer: str


class Actor:
    def __init__(self, host: Host, session: str, name: str, seed: int) -> None:
        self.host, self.session, self.name = host, session, name
        self.random = random.Random(f"{seed}/{name}")
        self.submitted = 0

    async def play(self, turns: int) -> None:
        scenes = {
            self.queue: 30,
            self.approval: 20,
            self.steer: 18,
            self.interrupt: 18,
            self.background_task: 8,
            self.kill: 6,
            self.subagent: 8,
            self.rewind: 8,
            self.fork: 4,
            self.rough_replies: 4,
        }
        cleared_at = 0
        await self.join_timeline()
        while self.submitted < turns:
            scene = self.random.choices(list(scenes), list(scenes.values()))[0]
            await asyncio.gather(scene(), self.join_timeline(self.random.uniform(0, 0.3)))
            if self.submitted - cleared_at >= CONVERSATION_TURNS:
                cleared_at = self.submitted
                await self.check_history()
                await self.expect(Turn((await self.call("input.submit", text="/clear"))["turn_id"], ""))
                self.live.items.clear()
                # The sidecar remembers a little of each item that a follower has, which would look like a leak.
                await self.call("timeline.unfollow")
                del self.host.screens[self.session]
        # The last turn reports what is left of the cost, and shows that the session still works.
        await self.expect(await self.submit())
        await self.check_history()
        spent = (await self.call("session.read"))["cost_usd"]
        reported = self.host.reported_usd[self.session]
        require(abs(spent - reported) < 1e-6, f"the turns cost {reported}, and the session {spent}")

    async def call(self, op: str, **params: object) -> Json:
        return await self.host.call(op, session_id=self.session, **params)

    @property
    def live(self) -> Conversation:
        return self.host.conversations[self.session]

    async def join_timeline(self, after_seconds: float = 0) -> None:
        """The host holds each page against what it has followed."""
        await asyncio.sleep(after_seconds)
        await self.call("timeline.read", follow=True, limit=40)
        self.host.counts["timelines joined"] += 1

    async def check_history(self, tool_id: str | None = None) -> None:
        messages = (await self.call("session.history", limit=10_000, tool_id=tool_id))["messages"]
        difference = self.live.difference(messages, tool_id)
        require(not difference, f"history is not what was live: {difference}")
        self.host.counts["histories checked"] += 1

    def next_answer(self) -> str:
        self.submitted += 1
        return f"answer-{self.name}-{self.submitted}"

    async def submit(self, *before: object, echo: str = "") -> Turn:
        """The model gives the replies `before`, and then the answer. That ends in a tool's result with `echo`."""
        answer = self.next_answer()
        text = script(*before, answer + (" {{tool_result}}" if echo else ""))
        return Turn((await self.call("input.submit", text=text))["turn_id"], f"{answer} {echo}".strip())

    async def submit_slow(self) -> Turn:
        slow_text = {"text": "word ", "repeat": 10, "delay_ms": 30}
        return await self.submit(
            self.random.choice([[bash("sleep 0.3")], [slow_text, bash("echo hi")], [bash("touch x")]])
        )

    async def dawdle(self) -> None:
        await asyncio.sleep(self.random.choice([0, 0.05, 0.5, 3]) * self.random.random())

    async def expect(self, turn: Turn, *other_endings: str) -> str:
        """Returns the status, or the error's code."""
        end = await self.host.end_of(turn.id)
        ending: str = end.get("error", {}).get("code", end["status"])
        require(ending in ("completed", *other_endings), f"{turn} ended as {end}")
        is_own = end["text"] == turn.answer or (ending != "completed" and "answer-" not in end["text"])
        require(is_own, f"{turn} has another's answer: {end}")
        return ending

    async def queue(self) -> None:
        for turn in [await self.submit() for _ in range(self.random.randint(1, 3))]:
            await self.expect(turn)

    async def approval(self) -> None:
        verdict, result = self.random.choice([("allow", "ran"), ("deny", DENIAL)])
        await self.expect(await self.submit(bash(f"touch {verdict} && echo ran"), echo=result))

    async def steer(self) -> None:
        turn = await self.submit_slow()
        await self.dawdle()
        hint = self.next_answer()
        steer = Turn((await self.call("input.submit", text=hint, mode="steer"))["turn_id"], f"You said: {hint}")
        await self.expect(turn)
        if await self.expect(steer, "merged") == "merged":
            require((await self.host.end_of(steer.id))["merged_into"] == turn.id, f"{steer} joined another turn")

    async def interrupt(self) -> None:
        turns = [await self.submit_slow() for _ in range(self.random.randint(1, 2))]
        named = self.random.choice([None, *turns])
        await self.dawdle()
        self.host.counts["interrupts"] += 1
        listed = (await self.call("turn.interrupt", turn_id=named and named.id))["interrupted"]
        for turn in turns:
            ending = await self.expect(turn, *(["interrupted"] if named in (None, turn) else []))
            require((ending == "interrupted") == (turn.id in listed), f"{turn} is {ending}, and the list is {listed}")

    async def background_task(self) -> None:
        subagent = {"tool": "Agent", "input": {"description": "helps", "prompt": script(bash("sleep 0.3"), "found")}}
        shell = bash("sleep 0.5", run_in_background=True)
        await self.expect(await self.submit(self.random.choice([subagent, shell])))
        await self.dawdle()
        if self.random.random() < 0.3:
            self.host.counts["interrupts"] += 1
            await self.call("turn.interrupt", stop_tasks=True)
        await self.expect(await self.submit())
        await self.host.work_done(self.session)
        # A shell's own turn may still be to come, and the next scene must not take it for its own.
        await self.expect(await self.submit())

    async def kill(self) -> None:
        first = await self.submit(bash("touch x; setsid sleep 3600 >/dev/null 2>&1 &"))
        await self.expect(first)
        cli = (await self.call("session.read"))["cli_pid"]
        turns = [await self.submit_slow(), await self.submit()]
        await self.dawdle()
        with contextlib.suppress(ProcessLookupError):
            os.kill(cli, signal.SIGKILL)
            self.host.counts["CLI kills"] += 1
        turns.append(await self.submit())
        endings = [await self.expect(turn, "cliExited") for turn in turns]
        require(endings.count("cliExited") <= 1, f"one death failed several turns: {turns}")
        # The CLI writes its transcript with a delay.
        self.live.allow_loss_from(first.id)

    async def subagent(self) -> None:
        task = {"description": "helps", "prompt": script(bash("touch y"), "found"), "run_in_background": False}
        await self.expect(await self.submit({"tool": "Agent", "input": task}))
        self.host.counts["subagents"] += 1
        launcher = [item.parent for item in self.live.items if item.parent][-1]
        await self.check_history(launcher)

    async def rough_replies(self) -> None:
        """A gateway's counted tool ids, and a reply that the CLI takes back."""
        call = {**bash("touch z"), "id": f"call_{self.submitted}"}
        await self.expect(await self.submit({"attempts": [[{"text": "<broken"}, {"stop": "tool_use"}], call]}))

    async def rewind(self) -> None:
        await self.queue()
        turn = self.random.choice(self.live.sure_turns())
        await self.call("session.rewind", before_turn=turn)
        self.host.counts["rewinds"] += 1
        self.live.items = self.live.before(turn).items
        await self.check_history()
        await self.expect(await self.submit())
        await self.check_history()

    async def fork(self) -> None:
        await self.queue()
        turn = self.random.choice([None, *self.live.sure_turns()[1:]])
        source = (await self.call("session.read"))["transcript_id"]
        state = await self.host.call("session.resume", session_id=source, fork=True, before_turn=turn)
        self.host.counts["forks"] += 1
        fork = Actor(self.host, state["session_id"], f"{self.name}-fork{self.submitted}", 0)
        fork.live.items = list((self.live.before(turn) if turn else self.live).items)
        for actor, own_turn in [(actor, await actor.submit()) for actor in (fork, self)]:
            await actor.expect(own_turn)
            await actor.check_history()
        await fork.call("session.close")
