"""Plays one scenario on the Python client, and prints what it saw. test_scenarios.py describes both."""

import asyncio
import json
import os
import signal
import sys
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from claude_sidecar import ExitError, RequestError, Sidecar, ToolError, TurnError, hook, run, tool
from pydantic import BaseModel, field_validator

scenario = json.loads(sys.argv[1])
seen = {"calls": [], "pieces": [], "seqs": [], "origins": [], "turns": 0}


class Report(BaseModel):
    city: str
    degrees: int

    @field_validator("city")
    @classmethod
    def exists(cls, city):
        assert city != "Atlantis"
        return city


def kill_link():
    os.kill(int(Path("link.pid").read_text()), signal.SIGKILL)
    Path("link-killed").touch()


def get_weather(city: str) -> str:
    """Today's weather."""
    seen["calls"].append(f"get_weather {city}")
    if city == "Atlantis":
        raise ToolError("no such city")
    if city == "Cutoff":
        kill_link()
    return f"Sunny in {city}"


async def forecast(city: str) -> Report:
    return Report(city=city, degrees=3)


def broken(city: str):
    return {}["nope"]


@tool(ask=True)
def book(city: str) -> str:
    seen["calls"].append(f"book {city}")
    return "Booked"


def on_permission(request):
    seen["calls"].append(f"permission {request['tool_name']}")
    if scenario["permission"] == "throw":
        raise KeyError("nope")
    return scenario["permission"] == "allow"


async def never_answer(_):
    await asyncio.Event().wait()


def guard(call):
    seen["calls"].append(f"guard {call['tool_name']}")
    return {"decision": "block", "reason": "No forecasts"}


def after(call):
    seen["calls"].append(f"after {call['tool_name']}")


def defer(_):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer"}}


def on_elicitation(request):
    seen["calls"].append(f"form {request['message']}")
    return {"action": "accept", "content": {"name": "Ada"}}


@contextmanager
def noting_error(name):
    try:
        yield
    except TurnError as error:
        note(error.result)
        seen[name] = error.code
    except RequestError as error:
        seen[name] = error.code
    except ExitError:
        seen[name] = "exit"


def on_event(event):
    seen["seqs"].append(event["params"].get("seq"))
    if event["op"] == "turn.started":
        seen["origins"].append(event["params"]["origin"])
    if event["op"] == "turn.completed":
        seen["turns"] += 1
        Path("first-turn-ended").touch()


prompt = scenario["prompt"]
spawning = {"offline": True, "command": scenario["command"], "daemon": scenario.get("daemon")}
options = {
    "tools": [get_weather, forecast, broken, book],
    "hooks": {"PreToolUse": hook(guard, matcher="forecast"), "PostToolUse": after} if "hooks" in scenario else None,
    "on_permission": on_permission if "permission" in scenario else None,
    "on_elicitation": on_elicitation if "mcp_servers" in scenario else None,
    "on_event": on_event,
    "mcp_servers": scenario.get("mcp_servers"),
    "output": Report if "output" in scenario else None,
}


async def drive_run():
    timeout = scenario["timeout_ms"] / 1000 if "timeout_ms" in scenario else None
    return await run(prompt, timeout=timeout, cwd=scenario.get("cwd"), **spawning, **options)


async def drive_stream():
    async with await Sidecar.spawn(**spawning) as sidecar, await sidecar.start(**options) as session:
        turn = session.send(prompt)
        async for piece in turn.text():
            seen["pieces"].append(piece)
            if "kill" in scenario and len(seen["pieces"]) == 1:
                kill_link()
        await session.settled()
        seen["state"] = session.state["status"]
        return await turn


async def drive_plain_turn():
    async with await Sidecar.spawn(**spawning) as sidecar, await sidecar.start(**options) as session:
        async for event in sidecar.turn({"text": prompt, "turn_id": uuid.uuid4().hex}):
            if event["op"] == "message.delta":
                seen["pieces"].append(event["params"]["text"])
        return await session.turn


async def drive_cancel():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(**options)
        turn = session.send(prompt)

        async def read():
            async for _ in turn.text():
                reader.cancel()

        reader = asyncio.create_task(read())
        with suppress(asyncio.CancelledError):
            await reader
        seen["cancelled"] = (await turn).status
        return await session.send("Next")


async def drive_stored():
    async with await Sidecar.spawn(**spawning) as sidecar:
        for title in "Older", "Newer":
            async with await sidecar.start() as session:
                await session.send(prompt)
                await session.rename(title)
        seen["titles"] = [stored["title"] async for stored in sidecar.sessions(limit=1)]
        session = await sidecar.resume(session.id)
        await session.set_permission_mode("plan")
        result = await session.send("Next")
        seen["state"] = session.state["permission_mode"]
        seen["history"] = [message["role"] async for message in session.history()]
        return result


async def drive_open():
    session_id = str(uuid.uuid4())
    async with await Sidecar.spawn(**spawning) as sidecar:
        started = await sidecar.open(session_id)
        await started.send("First")
        await started.close()
        resumed = await sidecar.open(session_id, tools=[forecast])
        attached = await sidecar.open(session_id, **options)
        await sidecar.open(session_id)
        seen["hows"] = [session.how for session in (started, resumed, attached)]
        return await resumed.send(prompt)


async def drive_kept_rules():
    async with await Sidecar.spawn(**spawning) as sidecar:
        async with await sidecar.open(allowed_tools=["Bash"]) as first:
            await first.send("First")
        session = await sidecar.open(first.id, **options)
        await session.set_tools([get_weather])
        return await session.send(prompt)


async def drive_unasked():
    async with await Sidecar.spawn(**{**spawning, "offline": "script.json"}) as sidecar:
        session = await sidecar.open(**options, allowed_tools=["Bash"])
        events = session.events()
        session.send(prompt)
        async for event in events:
            if event["op"] == "turn.completed" and "caused_by" in event["params"]:
                break
        Path("settling").touch()
        await session.settled()
        return await session.turn


async def drive_own_folder():
    async with await Sidecar.spawn(**spawning) as sidecar:
        async with await sidecar.start(config_dir="../user") as session:
            result = await session.run(prompt)
            await session.rename("Open")
        await session.rename("Closed")
        seen["history"] = [message["role"] async for message in session.history()]
        return result


async def drive_timed():
    async with await Sidecar.spawn(**spawning) as sidecar:
        return await (await sidecar.start(**options)).run(prompt, timeout=scenario["timeout_ms"] / 1000)


async def drive_two_runs():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(**options)
        first, second = await asyncio.gather(session.run(prompt), session.run("Next"))
        seen["second"] = second.text
        return first


async def drive_crowded():
    async with await Sidecar.spawn(**spawning, args=["--max-awake=1"]) as sidecar:
        async with await sidecar.start() as older:
            await older.send("First")
        asleep = await sidecar.open(older.id)
        await anext((await sidecar.start()).send(prompt).text())
        timeout = scenario["timeout_ms"] / 1000
        with noting_error("send"):
            await asleep.send("Next", timeout=timeout)
        with noting_error("run"):
            await asleep.run("Next", timeout=timeout)
        return await sidecar.run("Next", timeout=timeout)


async def drive_timeline():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(**options)
        await session.send("First")
        timeline = await session.timeline(limit=1)
        (await sidecar.timeline(session.id)).close()
        while timeline.has_older:
            await timeline.load_older()
        turn = session.send(prompt)
        async for items in timeline:
            if items[-1]["text"] == "So far":
                Path("seen").touch()
            if items[-1]["role"] == "turn" and items[-1]["turn_id"] == turn.id:
                break
        seen["items"] = [f"{item['role']} {item['text'][:10]}".strip() for item in timeline.items]
        return await turn


async def drive_undo():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(track_changes=True, allowed_tools=["Bash"])
        result = await session.send(prompt)
        seen["changed"] = [file["path"] for file in (await session.read_changes(turn_id=result.turn_id))["files"]]
        seen["restored"] = (await session.revert_changes(turn_id=result.turn_id))["restored"]
        return result


async def drive_set_tools():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(tools=[forecast])
        await session.set_tools([get_weather])
        return await session.send(prompt)


async def drive_attach():
    async with await Sidecar.spawn(**spawning) as first:
        session = await first.start(**{**options, "on_permission": never_answer})
        async for event in session.send(prompt):
            if event["op"] == "tool.started":
                break
    async with await Sidecar.spawn(**spawning) as second, await second.attach(session.id, **options) as session:
        return await session.turn


async def drive_continue_turn():
    async def kill_sidecar(request):
        os.kill(first.hello["sidecar"]["pid"], signal.SIGKILL)
        await never_answer(request)

    async with await Sidecar.spawn(**spawning) as first:
        session = await first.start(on_permission=kill_sidecar)
        with noting_error("setback"):
            await session.send(prompt)
    async with await Sidecar.spawn(**spawning) as second:
        return await (await second.resume(session.id, continue_turn=True, **options)).turn


async def drive_defer():
    result = await run(prompt, **spawning, **{**options, "hooks": {"PreToolUse": defer}})
    seen["deferred"] = [result.status, result.deferred["tool_name"], result.deferred["input"]]
    async with await Sidecar.spawn(**spawning) as sidecar:
        return await (await sidecar.resume(result.session_id, **options)).turn


async def drive_go_on():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(**options)
        with noting_error("setback"):
            await session.send(prompt)
        await session.settled()
        return await session.send("Next")


async def drive_plain_go_on():
    async with await Sidecar.spawn(**spawning) as sidecar:
        session = await sidecar.start(**options)
        with noting_error("setback"):
            async for _ in sidecar.turn({"text": prompt}):
                pass
        return await session.send("Next")


async def drive_close():
    asked = asyncio.Event()

    async def hesitate(request):
        asked.set()
        try:
            await never_answer(request)
        finally:
            asked.clear()

    async with await Sidecar.spawn(**spawning) as sidecar:
        async with await sidecar.start(on_permission=hesitate) as session:
            session.send(prompt)
            await asked.wait()
        result = await sidecar.run("Next")
        seen["withdrawn"] = not asked.is_set()
        return result


def note(result):
    seen.update(text=result.text, status=result.status, tokens=result.usage["total_tokens"])
    seen["output"] = result.output and result.output.model_dump()


with noting_error("error"):
    note(asyncio.run(globals()[f"drive_{scenario['drive']}"]()))
print(json.dumps(seen))
