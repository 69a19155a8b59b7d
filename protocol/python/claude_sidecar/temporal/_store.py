"""The exports of sessions, and a record of each attempt, in a folder or a bucket.

    SESSION_ID/STEP/ATTEMPT.tar     the session as that attempt left it
    SESSION_ID/STEP/ATTEMPT.json    what it spent, and how it ended

Only one attempt writes each name. A worker that was given up for dead, and comes back, can't overwrite another's.
"""

import asyncio
import dataclasses
import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
from pydantic import TypeAdapter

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


ATTEMPT = TypeAdapter(Attempt)


def fingerprint(request: TurnRequest) -> str:
    return hashlib.sha256(repr((request.prompt, request.decision)).encode()).hexdigest()


class Store:
    def __init__(self, url: str, storage_options: dict[str, Any]) -> None:
        # Other workers write here too, so a cached listing would hide their attempts.
        self._files, self._root = fsspec.core.url_to_fs(url, **{**storage_options, "use_listings_cache": False})

    async def attempts(self, session_id: str, step: int) -> list[Attempt]:
        """Oldest first."""

        def read() -> list[Attempt]:
            names = [name for name in self._list(f"{self._root}/{session_id}/{step}") if name.endswith(".json")]
            return [ATTEMPT.validate_json(self._files.cat_file(name)) for name in sorted(names, key=number)]

        return await asyncio.to_thread(read)

    async def record(self, session_id: str, at: Snapshot, attempt: Attempt) -> None:
        def write() -> None:
            path = self._place(session_id, at, "json")
            # A worker that is killed while it writes must leave the previous record whole.
            self._files.pipe_file(f"{path}.part", json.dumps(dataclasses.asdict(attempt)).encode())
            self._files.mv(f"{path}.part", path)

        await asyncio.to_thread(write)

    async def upload(self, session_id: str, at: Snapshot, file: Path) -> None:
        await asyncio.to_thread(lambda: self._files.put_file(str(file), self._place(session_id, at, "tar")))

    async def download(self, session_id: str, at: Snapshot, file: Path) -> None:
        await asyncio.to_thread(self._files.get_file, self._path(session_id, at, "tar"), str(file))

    async def remove_before(self, session_id: str, step: int) -> None:
        """Each export is whole, so the store would otherwise grow with the square of a conversation's length."""

        def remove() -> None:
            for folder in self._list(f"{self._root}/{session_id}"):
                if Path(folder).name.isdigit() and number(folder) < step:
                    with suppress(FileNotFoundError):
                        self._files.rm(folder, recursive=True)

        await asyncio.to_thread(remove)

    def _list(self, folder: str) -> list[str]:
        try:
            return list(self._files.ls(folder, detail=False))
        except FileNotFoundError:
            return []

    def _path(self, session_id: str, at: Snapshot, kind: str) -> str:
        return f"{self._root}/{session_id}/{at.step}/{at.attempt}.{kind}"

    def _place(self, session_id: str, at: Snapshot, kind: str) -> str:
        """A path that can be written."""
        path = self._path(session_id, at, kind)
        self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
        return path


def number(path: str) -> int:
    return int(Path(path).stem)
