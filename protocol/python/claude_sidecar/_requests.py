# Generated from protocol/schema.json by scripts/generate. Do not edit.
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, overload

from . import wire


class Requests(ABC):
    @overload
    async def request(
        self, op: Literal["hello"], params: wire.Hello
    ) -> wire.Greeting:
        """Greets the sidecar. It must be the first frame."""

    @overload
    async def request(
        self, op: Literal["session.start"], params: wire.Start | None = None
    ) -> wire.State:
        """Starts a new conversation."""

    @overload
    async def request(
        self, op: Literal["session.resume"], params: wire.Resume
    ) -> wire.State:
        """Continues or forks a stored conversation."""

    @overload
    async def request(
        self, op: Literal["session.history"], params: wire.HistoryParams | None = None
    ) -> wire.HistoryPage:
        """Reads a page of a conversation, open or stored."""

    @overload
    async def request(
        self, op: Literal["session.list"], params: wire.ListParams | None = None
    ) -> wire.SessionPage:
        """Lists or searches the stored sessions, newest first."""

    @overload
    async def request(
        self, op: Literal["request.cancel"], params: wire.Cancel
    ) -> wire.Cancellation:
        """Cancels one of the host's own requests."""

    @overload
    async def request(
        self, op: Literal["profile.list"], params: wire.ProfileListParams | None = None
    ) -> wire.ProfileListResult:
        """Lists this user's config directories."""

    @overload
    async def request(
        self, op: Literal["peer.list"], params: wire.PeerListParams | None = None
    ) -> wire.PeerListResult:
        """Lists the Claude Code sessions that run on this machine, terminals included."""

    @overload
    async def request(
        self, op: Literal["peer.send"], params: wire.PeerSendParams
    ) -> wire.PeerSendResult:
        """Sends a message to a running session. It ends in exactly one final `peer.receipt`."""

    @overload
    async def request(
        self, op: Literal["peer.rename"], params: wire.PeerRenameParams
    ) -> wire.PeerRenameResult:
        """Asks a running session to take a name."""

    @overload
    async def request(
        self, op: Literal["session.read"], params: wire.Target | None = None
    ) -> wire.SessionDetails:
        """Reads a session's state, what it offers, and its open requests to the host."""

    @overload
    async def request(
        self, op: Literal["session.close"], params: wire.Target | None = None
    ) -> wire.Done:
        """Ends a session. The response comes once its processes are gone and its transcript is whole."""

    @overload
    async def request(
        self, op: Literal["session.rename"], params: wire.Rename
    ) -> wire.Done:
        """Sets the title of a session, open or stored."""

    @overload
    async def request(
        self, op: Literal["session.rewind"], params: wire.Rewind
    ) -> wire.Rewound:
        """Removes a turn and all after it."""

    @overload
    async def request(
        self, op: Literal["session.context"], params: wire.Target | None = None
    ) -> wire.ContextUsage:
        """Tells how full the model's context is."""

    @overload
    async def request(
        self, op: Literal["input.submit"], params: wire.Submit | None = None
    ) -> wire.Submitted:
        """Sends a prompt. It ends in exactly one `turn.completed`."""

    @overload
    async def request(
        self, op: Literal["turn.interrupt"], params: wire.Interrupt | None = None
    ) -> wire.Interrupted:
        """Ends the named turn, or else the running one and all queued ones."""

    @overload
    async def request(
        self, op: Literal["model.set"], params: wire.SetModel | None = None
    ) -> wire.ModelSet:
        """Changes the model, for queued turns too."""

    @overload
    async def request(
        self, op: Literal["permission.set"], params: wire.SetPermission
    ) -> wire.PermissionSet:
        """Changes the permission mode, for queued turns too."""

    @overload
    async def request(
        self, op: Literal["tools.set"], params: wire.SetTools
    ) -> wire.Done:
        """Replaces the host's tools, for queued turns too."""

    @overload
    async def request(
        self, op: Literal["task.stop"], params: wire.StopTask
    ) -> wire.Done:
        """Stops one background task."""

    @overload
    async def request(
        self, op: Literal["side.ask"], params: wire.SideAsk
    ) -> wire.SideAnswer:
        """Answers a question from the conversation, and leaves no trace in it."""

    @overload
    async def request(
        self, op: Literal["cli.control"], params: wire.Control
    ) -> dict[str, Any]:
        """Sends a raw control request to the CLI. The result is the CLI's answer."""

    async def request(self, op: str, params: Mapping[str, Any] | None = None) -> Any:
        """Sends a request and returns its result. If the caller is cancelled, so is the request."""
        return await self._request(op, params)

    @abstractmethod
    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any: ...
