"""One prompt, one answer."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ._link import StrPath
from ._options import StartOptions
from ._result import Output, Result
from ._session import Prompt
from ._sidecar import Sidecar

if TYPE_CHECKING:
    from typing_extensions import Unpack

SPAWN_OPTIONS = ("offline", "daemon", "command", "args", "on_stderr", "on_error")


class RunOptions(StartOptions, total=False):
    """The options of a session, and these of `Session.run` and `Sidecar.spawn`."""

    timeout: float | None
    literal: bool | None
    offline: bool | StrPath
    daemon: str | None
    command: Sequence[StrPath] | None
    args: Sequence[StrPath]
    on_stderr: Callable[[str], object] | None
    on_error: Callable[[Exception], object] | None


async def run(prompt: Prompt, *, output: type[Output] | None = None, **options: "Unpack[RunOptions]") -> Result[Output]:
    """Runs a prompt to its end, background agents included, on a sidecar of its own. Raises `TurnError` if it fails."""
    rest: dict[str, Any] = dict(options)
    async with await Sidecar.spawn(**{name: rest.pop(name) for name in SPAWN_OPTIONS if name in rest}) as sidecar:
        return await sidecar.run(prompt, output=output, **rest)


def run_sync(prompt: Prompt, *, output: type[Output] | None = None, **options: "Unpack[RunOptions]") -> Result[Output]:
    """`run`, for code with no event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise RuntimeError("run_sync would block the running event loop; use `await run(...)`")
    return asyncio.run(run(prompt, output=output, **options))
