from collections.abc import AsyncIterator, Mapping
from typing import Any

from . import wire
from ._connection import Caller, ask, present


async def pages(caller: Caller, op: str, params: Mapping[str, Any]) -> AsyncIterator[Any]:
    """From the newest page to the oldest, each fetched when it is needed."""
    page = await ask(caller, op, present(params))
    yield page
    while "next_cursor" in page:
        page = await ask(caller, op, present({**params, "cursor": page["next_cursor"]}))
        yield page


async def history(caller: Caller, params: Mapping[str, Any], newest_first: bool) -> AsyncIterator[wire.HistoryMessage]:
    held = []
    async for page in pages(caller, "session.history", params):
        for message in reversed(page["messages"]):
            if newest_first:
                yield message
            else:
                held.append(message)
    for message in reversed(held):
        yield message
