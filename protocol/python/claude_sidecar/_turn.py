import asyncio
from collections.abc import AsyncIterator

from . import wire


class Turn:
    """The events of one turn, kept until the host reads them."""

    def __init__(self) -> None:
        self._unread: asyncio.Queue[wire.Event | Exception] = asyncio.Queue()
        self._abandoned = False

    def push(self, item: wire.Event | Exception) -> None:
        if not self._abandoned:
            self._unread.put_nowait(item)

    async def events(self) -> AsyncIterator[wire.Event]:
        try:
            while True:
                item = await self._unread.get()
                if isinstance(item, Exception):
                    raise item
                yield item
                if item["op"] == "turn.completed":
                    return
        finally:
            self._abandoned = True
