"""Never run: mypy checks that the types accept what a later sidecar adds, and refuse a host's mistakes."""

from dataclasses import dataclass
from pathlib import Path

from claude_sidecar import Sidecar, run, run_sync, tool, wire


class Longer(wire.SessionClosed):
    later: int


later_event: wire.AnyEvent = {"kind": "event", "op": "later.event", "params": {"later": 1}}
later_member: wire.SessionClosed = Longer(session_id="s", reason="later", later=1)
later_code: wire.Refusal = {"code": "later", "message": ""}
later_status: wire.TurnStatus = "later"
later_message: wire.AnyHistoryMessage = {"id": "1", "timestamp": "", "role": "later"}


async def host(sidecar: Sidecar) -> list[str]:
    texts = [(await sidecar.request("session.start"))["session_id"]]
    async for event in sidecar.turn({"text": "Hi"}):
        if event["op"] == "message.delta":
            texts.append(event["params"]["text"])
            texts.append(event["params"]["status"])  # type: ignore[typeddict-item]
    for message in (await sidecar.request("session.history"))["messages"]:
        if message["role"] == "tool":
            texts.append(message["tool_name"])
    await sidecar.request("session.start", {"disalowed_tools": []})  # type: ignore[call-overload]
    await sidecar.request("side.ask")  # type: ignore[call-overload]
    sidecar.turn({"text": "Hi", "mode": "later"})  # type: ignore[typeddict-item]
    return texts


@dataclass
class Report:
    degrees: int


@tool(ask=True)
def book(city: str) -> bool:
    return bool(city)


async def typed(sidecar: Sidecar) -> list[int]:
    session = await sidecar.start(cwd=Path(), tools=[book], output=Report, on_permission=lambda _: book("Oslo"))
    degrees = [(await run("Hi", output=Report)).output.degrees, (await session.context())["tokens"]]
    degrees.append((await session.send("Hi")).output.degrees)  # type: ignore[union-attr]
    degrees.append(run_sync("Hi", output=list[str]).output[0])  # type: ignore[arg-type]
    book(1)  # type: ignore[arg-type]
    await run("Hi", disalowed_tools=[])  # type: ignore[call-arg]
    await session.set_permission_mode("later")  # type: ignore[arg-type]
    return degrees
