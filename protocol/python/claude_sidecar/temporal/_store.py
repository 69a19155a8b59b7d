"""The exports of sessions, and a record of each attempt, in a folder or a bucket.

    SESSION_ID/STEP/ATTEMPT.tar             the session as that attempt left it
    SESSION_ID/STEP/ATTEMPT.json            what it has spent, and where it was cut
    SESSION_ID/outcomes/STEP/ATTEMPT.json   the same once its turn is over, with the outcome

Only one attempt writes each name. A worker that was given up for dead, and comes back, can't overwrite another's.
Release 0.1 wrote its outcomes beside the exports, and they are read there too.
"""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ._files import Files
from ._messages import Snapshot, TurnOutcome, TurnRequest


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True)
class Attempt:
    fingerprint: str
    """Of what was asked, so that an outcome is never taken for the answer to something else."""
    cost_usd: float = 0.0
    checkpoint: Snapshot | None = None
    """The turn was cut, and this is how it left the session."""
    called_a_tool: bool = False
    """The next attempt goes on from the checkpoint. Otherwise nothing was done, and it sends the prompt afresh."""
    outcome: TurnOutcome | None = None
    """The turn is over, and must not run again."""
    failure: Failure | None = None
    run_id: str | None = None
    """The run of the workflow that made the attempt. A reset begins another."""


ATTEMPT = TypeAdapter(Attempt)


def fingerprint(request: TurnRequest) -> str:
    return hashlib.sha256(repr((request.prompt, request.decision)).encode()).hexdigest()


def last_finished(attempts: dict[int, Attempt]) -> Attempt | None:
    return next((attempt for attempt in reversed(attempts.values()) if attempt.outcome), None)


class Store:
    def __init__(self, url: str, storage_options: dict[str, Any]) -> None:
        self._files = Files(url, storage_options)

    async def attempts(self, session_id: str, step: int) -> dict[int, Attempt]:
        """By their numbers, oldest first."""
        paths = {
            int(Path(name).stem): f"{folder}/{name}"
            for folder in (f"{session_id}/{step}", f"{session_id}/outcomes/{step}")
            for name in await self._files.names(folder)
            if name.endswith(".json")
        }
        return {number: ATTEMPT.validate_json(await self._files.read(paths[number])) for number in sorted(paths)}

    async def kept_steps(self, session_id: str) -> list[int]:
        """The steps that have begun, and whose exports have not been removed."""
        return await self._steps(session_id)

    async def finished_steps(self, session_id: str) -> list[int]:
        return await self._steps(f"{session_id}/outcomes")

    async def record(self, session_id: str, at: Snapshot, attempt: Attempt) -> None:
        folder = f"{session_id}/outcomes" if attempt.outcome else session_id
        await self._files.write(name_of(folder, at, "json"), json.dumps(dataclasses.asdict(attempt)).encode())

    async def upload(self, session_id: str, at: Snapshot, file: Path) -> None:
        await self._files.upload(name_of(session_id, at, "tar"), file)

    async def download(self, session_id: str, at: Snapshot, file: Path) -> None:
        await self._files.download(name_of(session_id, at, "tar"), file)

    async def remove_exports(self, session_id: str, step: int) -> None:
        await self._files.remove(f"{session_id}/{step}")

    async def _steps(self, folder: str) -> list[int]:
        return sorted(int(name) for name in await self._files.names(folder) if name.isdecimal())


def name_of(folder: str, at: Snapshot, kind: str) -> str:
    return f"{folder}/{at.step}/{at.attempt}.{kind}"
