"""What the host saw of a conversation, to hold history against."""

import json
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
# An id, and the text or the tool's input that goes with it.
Entry = tuple[str, str]


@dataclass
class Item:
    entry: Entry
    turn: str
    parent: str | None
    # History may lack it, as after a kill of the CLI.
    may_be_lost: bool = False


@dataclass
class Conversation:
    items: list[Item] = field(default_factory=list)

    def take_event(self, op: str, params: Json) -> None:
        def add(key: str, content: str) -> None:
            self.items.append(Item((params[key], content), params.get("turn_id", ""), params.get("parent_tool_id")))

        if op == "turn.started" and params["origin"] == "host":
            add("turn_id", "")
        elif op == "message.completed":
            add("message_id", params["text"])
        elif op == "tool.started":
            add("tool_id", json.dumps(params["input"]))
        elif op == "message.retracted":
            self.items = [item for item in self.items if item.entry[0] != params["message_id"]]
        elif op == "turn.completed" and params["status"] != "completed":
            # An interrupt can come before the CLI has stored the prompt.
            for item in self.items:
                item.may_be_lost |= item.entry[0] == params["turn_id"]

    def sure_turns(self) -> list[str]:
        return [item.turn for item in self.items if item.entry[0] == item.turn and not item.may_be_lost]

    def before(self, turn: str) -> "Conversation":
        return Conversation(self.items[: [item.entry[0] for item in self.items].index(turn)])

    def allow_loss_from(self, turn: str) -> None:
        for item in self.items[len(self.before(turn).items) :]:
            item.may_be_lost = True

    def difference(self, messages: list[Json], parent: str | None = None) -> str:
        """Empty if the stored messages are those that were live, in their order."""
        items = [item for item in self.items if item.parent == parent]
        optional = {item.entry[0] for item in items if item.may_be_lost}
        turns = {item.turn for item in items}
        stored: list[Entry] = []
        for message in messages:
            if message["role"] == "assistant":
                stored.append((message["id"], message["text"]))
            elif message["role"] == "tool":
                stored.append((message["tool_id"], json.dumps(message["input"])))
            elif message["role"] == "user" and message["origin"] == "host" and message["turn_id"] in turns:
                stored.append((message["turn_id"], ""))
        live = [item.entry for item in items]
        live, stored = ([entry for entry in side if entry[0] not in optional] for side in (live, stored))
        if live == stored:
            return ""
        only_live, only_stored = set(live) - set(stored), set(stored) - set(live)
        return f"only live: {only_live}; only stored: {only_stored}" if only_live or only_stored else "another order"
