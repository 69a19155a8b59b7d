"""Files in a folder or at any URL of fsspec, for many tasks at once."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec

T = TypeVar("T")
LOG = logging.getLogger(__name__)
REFUSALS = (FileNotFoundError, PermissionError)
"""A connection that gives one of these still works."""


class Files:
    """All names are relative to the URL."""

    def __init__(self, url: str, storage_options: dict[str, Any]) -> None:
        self._url, self._options = url, storage_options
        system, self._root = self._connect()
        self._idle = [system]
        self._is_bucket = system.async_impl
        """fsspec's asynchronous systems are its object stores, which write a file whole and can't rename one."""

    async def names(self, folder: str) -> list[str]:
        try:
            paths = await self._run(lambda system: system.ls(f"{self._root}/{folder}", detail=False))
        except FileNotFoundError:
            return []
        return [Path(path).name for path in paths]

    async def read(self, name: str) -> bytes:
        return await self._run(lambda system: bytes(system.cat_file(f"{self._root}/{name}")))

    async def write(self, name: str, data: bytes) -> None:
        """A worker that is killed while it writes leaves the previous file whole."""
        if self._is_bucket:
            return await self._create(name, lambda system, path: system.pipe_file(path, data))
        await self._create(f"{name}.part", lambda system, path: system.pipe_file(path, data))
        await self._run(lambda system: system.mv(f"{self._root}/{name}.part", f"{self._root}/{name}"))

    async def upload(self, name: str, file: Path) -> None:
        await self._create(name, lambda system, path: system.put_file(str(file), path))

    async def download(self, name: str, file: Path) -> None:
        await self._run(lambda system: system.get_file(f"{self._root}/{name}", str(file)))

    async def remove(self, folder: str) -> None:
        await self._run(lambda system: remove_folder(system, f"{self._root}/{folder}"))

    async def _create(self, name: str, write: Callable[[Any, str], None]) -> None:
        """Makes folders only once a write misses them. On S3 that makes the bucket, which few workers may do."""
        path = f"{self._root}/{name}"
        try:
            await self._run(lambda system: write(system, path))
        except FileNotFoundError:
            await self._run(lambda system: make_folder(system, path.rpartition("/")[0]))
            await self._run(lambda system: write(system, path))

    async def _run(self, job: Callable[[Any], T]) -> T:
        """Each job has a connection to itself, since one to SFTP can't be shared."""
        if self._idle:
            try:
                return await self._run_on(self._idle.pop(), job)
            except REFUSALS:
                raise
            except Exception as error:  # The server may have closed it meanwhile, and then the others too.
                LOG.debug("connecting to the store again after %r", error)
                self._idle.clear()
        system, _ = await asyncio.to_thread(self._connect)
        return await self._run_on(system, job)

    async def _run_on(self, system: Any, job: Callable[[Any], T]) -> T:
        try:
            result = await asyncio.to_thread(job, system)
        except REFUSALS:
            self._idle.append(system)
            raise
        self._idle.append(system)
        return result

    def _connect(self) -> tuple[Any, str]:
        system, root = fsspec.core.url_to_fs(self._url, **{**self._options, "skip_instance_cache": True})
        # Other workers write here too, so a cached listing would hide their files. SFTP refuses this as an option.
        system.dircache.use_listings_cache = False
        return system, root


def remove_folder(system: Any, path: str) -> None:
    """File by file, since some S3 servers take a bulk delete only with rights on the whole bucket."""
    with suppress(FileNotFoundError):
        for file in system.find(path):
            system.rm_file(file)
        if not system.async_impl:
            system.rm(path, recursive=True)


def make_folder(system: Any, path: str) -> None:
    """On SFTP, `makedirs` fails if another task makes one of the same folders meanwhile."""
    parent = path.rpartition("/")[0]
    if parent and not system.isdir(parent):
        make_folder(system, parent)
    try:
        system.makedirs(path, exist_ok=True)
    except OSError:
        if not system.isdir(path):
            raise
