"""Gives each file to an agent of its own, and prints one line of JSON per file as the answers come."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from claude_sidecar import RequestError, Sidecar, wire

AGENTS_AT_ONCE = 4
OPTIONS: wire.Start = {
    "output_schema": {
        "type": "object",
        "properties": {"summary": {"type": "string"}, "risk": {"enum": ["low", "high"]}},
        "required": ["summary", "risk"],
    },
    # With no permission callback, whatever asks is denied, such as a read outside the working directory.
    "builtin_tools": ["Read", "Grep"],
    "max_budget_usd": 0.5,
    "persist": False,
}


async def review(sidecar: Sidecar, slots: asyncio.Semaphore, file: Path) -> dict[str, object]:
    async with slots:
        try:
            session = await sidecar.request("session.start", {**OPTIONS, "cwd": str(file.resolve().parent)})
        except RequestError as error:
            return {"file": str(file), "error": error.message}
        text = f"Review the file {file.name}: what does it do, and how risky is a change to it?"
        async for event in sidecar.turn({"session_id": session["session_id"], "text": text, "literal": True}):
            if event["op"] == "turn.completed":
                end = event["params"]
        await sidecar.request("session.close", {"session_id": session["session_id"]})
    if "structured_output" in end:
        return {"file": str(file), "review": end["structured_output"], "cost_usd": end["cost_usd"]}
    return {"file": str(file), "error": end["error"]["message"] if "error" in end else end["status"]}


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags, as --flag=value, go to the sidecar.")
    parser.add_argument("files", nargs="+", type=Path)
    arguments, flags = parser.parse_known_args()
    slots = asyncio.Semaphore(AGENTS_AT_ONCE)
    failed = False
    async with await Sidecar.spawn(args=flags) as sidecar:
        for next_done in asyncio.as_completed([review(sidecar, slots, file) for file in arguments.files]):
            outcome = await next_done
            print(json.dumps(outcome), flush=True)
            failed |= "error" in outcome
    return int(failed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
