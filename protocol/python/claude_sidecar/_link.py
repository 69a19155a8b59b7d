"""The sidecar's process, as frames in and out."""

import asyncio
import codecs
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, cast

from ._errors import ExitError
from ._forks import keep_from_forks

Frame = dict[str, Any]
StrPath: TypeAlias = str | os.PathLike[str]

STDIN, STDOUT, STDERR = 0, 1, 2
STDERR_TAIL_CHARS = 16_384
PIPE_GRACE_SECONDS = 1.0
"""After the exit, how long a process that the command left behind may hold its pipes open."""


class Link(asyncio.SubprocessProtocol):
    def __init__(
        self,
        on_frame: Callable[[Frame], None],
        on_end: Callable[[ExitError], None],
        on_stderr: Callable[[str], object] | None,
    ) -> None:
        self._on_frame = on_frame
        self._on_end = on_end
        self._on_stderr = on_stderr
        self._ended = asyncio.Event()
        self._unfinished_line = bytearray()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._stderr = ""
        self._fault: str | None = None

    async def start(self, argv: Sequence[StrPath], cwd: StrPath | None, env: Mapping[str, str] | None) -> None:
        # Out of the terminal's reach, so that Ctrl-C is the host's to handle. End of stdin still ends it with the host.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
        loop = asyncio.get_running_loop()
        try:
            await loop.subprocess_exec(lambda: self, *argv, cwd=cwd, env=env, **apart)
        except OSError as error:
            reason = f"the sidecar could not be started ({error}); install it, or give its path as `command`"
            raise ExitError(reason, None, "") from error
        except NotImplementedError as error:
            reason = (
                f"the sidecar could not be started, since this event loop ({type(loop).__name__}) can't run "
                "subprocesses; use one that can, which on Windows is asyncio.ProactorEventLoop"
            )
            raise ExitError(reason, None, "") from error

    def send(self, frame: Frame) -> None:
        """Raises if the frame is not JSON."""
        line = encode(frame) + "\n"
        if not self._stdin.is_closing():
            # A lone surrogate, as from a file name, becomes its JSON escape.
            self._stdin.write(line.encode("utf-8", "backslashreplace"))

    def close(self) -> None:
        self._stdin.close()

    def terminate(self) -> None:
        self.close()
        with suppress(ProcessLookupError):
            self._process.terminate()

    async def wait(self) -> int:
        await self._ended.wait()
        return cast(int, self._process.get_returncode())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(STDIN))
        for pipe in STDIN, STDOUT, STDERR:
            keep_from_forks(self._process.get_pipe_transport(pipe))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == STDOUT:
            self._unfinished_line += data
            if b"\n" in data:
                *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
                for line in lines:
                    self._read(line)
        else:
            text = self._decoder.decode(data)
            self._stderr = (self._stderr + text)[-STDERR_TAIL_CHARS:]
            if self._on_stderr:
                self._on_stderr(text)

    def _read(self, line: bytearray) -> None:
        if self._fault or not line or line.isspace():
            return
        try:
            frame = json.loads(line)
        except ValueError:
            frame = None
        if isinstance(frame, dict) and "kind" in frame:
            self._on_frame(frame)
        else:
            self._fault = f"command wrote a line that is no frame: {line[:200].decode('utf-8', 'replace')}"
            self.terminate()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDOUT:
            self.close()

    def process_exited(self) -> None:
        asyncio.get_running_loop().call_later(PIPE_GRACE_SECONDS, self._process.close)

    def connection_lost(self, exc: Exception | None) -> None:
        """Comes once the process has exited and its pipes are closed."""
        code = cast(int, self._process.get_returncode())
        self._process.close()
        reason = self._fault or (f"was ended by signal {-code}" if code < 0 else f"exited with code {code}")
        self._ended.set()
        self._on_end(ExitError(f"the sidecar {reason}", code, self._stderr))


def encode(value: object) -> str:
    return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=_path)


def _path(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
