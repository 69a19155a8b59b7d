"""Live lists of what a screen shows."""

import asyncio
import copy
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from . import wire
from ._connection import Caller, ask, ignore, present
from ._link import Frame

LARGEST_PAGE = 10_000


class Timeline:
    """The items of one session, kept up to date until you close it. `async for` gives them now and after changes."""

    def __init__(self, caller: Caller, followed: list["Timeline"], params: Mapping[str, Any]) -> None:
        self.session_id: str = params["session_id"]
        self._caller = caller
        self._followed = followed
        self._params = params
        self._by_id: dict[str, wire.Item] = {}
        self._cursor: str | None = None
        self._changed = asyncio.Event()
        self._failure: Exception | None = None

    @property
    def items(self) -> list[wire.Item]:
        """In their order. An item that changes becomes a new object, and the others stay the same ones."""
        return sorted(self._by_id.values(), key=lambda item: item["order"])

    @property
    def has_older(self) -> bool:
        return self._cursor is not None

    async def load_older(self) -> None:
        """Adds the page before the oldest item, if there is one."""

        def add(page: wire.TimelinePage) -> None:
            if self._cursor == cursor:
                self._hold(page, self._by_id)

        if cursor := self._cursor:
            params = present({**self._params, "only": None, "cursor": cursor})
            await ask(self._caller, "timeline.read", params, add)

    def close(self) -> None:
        """Stops following. The items stay."""
        if self in self._followed:
            self._end(None)
            if all(other.session_id != self.session_id for other in self._followed):
                self._caller.call("timeline.unfollow", {"session_id": self.session_id}, ignore)

    async def __aiter__(self) -> AsyncGenerator[list[wire.Item], None]:
        """A slow reader skips to the newest list. It ends at `close`, and raises if the sidecar has ended."""
        while self in self._followed:
            changed = self._changed
            yield self.items
            await changed.wait()
        if self._failure:
            raise copy.copy(self._failure)

    async def __aenter__(self) -> "Timeline":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _read_again(self) -> None:
        def settle(outcome: wire.TimelinePage | Exception) -> None:
            if isinstance(outcome, Exception):
                self._end(outcome)
            else:
                self._hold(outcome, {})

        limit = min(max(len(self._by_id), self._params.get("limit", 100)), LARGEST_PAGE)
        self._caller.call("timeline.read", {**self._params, "limit": limit, "follow": True}, settle)

    def _hold(self, page: wire.TimelinePage, newer: Mapping[str, wire.Item]) -> None:
        self.session_id, self._cursor = page["session_id"], page.get("next_cursor")
        self._by_id = {**{item["id"]: item for item in page["items"]}, **newer}
        self._announce()

    def _apply(self, op: str, params: Frame) -> None:
        if op == "item.updated":
            self._by_id[params["item"]["id"]] = params["item"]
        elif op == "item.removed":
            self._by_id.pop(params["id"], None)
        elif op == "item.delta" and (item := self._by_id.get(params["id"])):
            self._by_id[params["id"]] = {**item, "text": item["text"] + params["text"]}
        self._announce()

    def _end(self, failure: Exception | None) -> None:
        if self in self._followed:
            self._followed.remove(self)
            self._failure = failure
            self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


class Timelines:
    """The timelines that one sidecar's host follows."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._followed: list[Timeline] = []

    async def follow(self, params: Mapping[str, Any]) -> Timeline:
        timeline = Timeline(self._caller, self._followed, params)
        # Listed before it asks, so that another one's `close` does not end the following meanwhile.
        self._followed.append(timeline)
        try:
            await ask(self._caller, "timeline.read", {**params, "follow": True}, lambda page: timeline._hold(page, {}))
        except BaseException:
            timeline.close()
            raise
        return timeline

    def deliver(self, op: str, params: Frame) -> None:
        if op.startswith("item."):
            for timeline in self._followed:
                if timeline.session_id == params["session_id"]:
                    timeline._apply(op, params)

    def read_again(self) -> None:
        """Following ends with a link, so a new link needs this."""
        for timeline in list(self._followed):
            timeline._read_again()

    def end(self, error: Exception) -> None:
        for timeline in list(self._followed):
            timeline._end(error)
