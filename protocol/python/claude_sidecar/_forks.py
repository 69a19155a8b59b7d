"""Keeps the sidecar's pipes out of forked children, such as those of a process pool.

The end of its stdin is what ends the sidecar, and a pipe has no end while any process holds it.
"""

import asyncio
import os
import sys
from contextlib import suppress

_pipes: dict[int, os.stat_result] = {}
"""By descriptor. A number is used again after a close, and the `stat` tells whether it still is that pipe."""


def keep_from_forks(pipe: asyncio.BaseTransport | None) -> None:
    # A command that ends at once may have closed it already.
    if sys.platform != "win32" and pipe and not pipe.is_closing():
        # The pipes of uvloop are sockets.
        descriptor = (pipe.get_extra_info("pipe") or pipe.get_extra_info("socket")).fileno()
        _pipes[descriptor] = os.fstat(descriptor)


def _let_go() -> None:
    """The descriptors stay taken, since the child's copies of their objects will close them."""
    for descriptor, pipe in _pipes.items():
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), pipe):
                nothing = os.open(os.devnull, os.O_RDWR)
                os.dup2(nothing, descriptor, inheritable=False)
                os.close(nothing)
    _pipes.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)
