"""Gives each file to an agent of its own, and prints one line of JSON per file as the answers come."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from claude_sidecar import RequestError, SessionOptions, Sidecar, TurnError

AGENTS_AT_ONCE = 4
OPTIONS: SessionOptions = {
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
    text = f"Review the file {file.name}: what does it do, and how risky is a change to it?"
    options: SessionOptions = {**OPTIONS, "cwd": file.resolve().parent}
    try:
        async with slots:
            result = await sidecar.run(text, literal=True, **options)
    except (RequestError, TurnError) as error:
        return {"file": str(file), "error": error.message}
    return {"file": str(file), "review": result.output, "cost_usd": result.cost_usd}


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
