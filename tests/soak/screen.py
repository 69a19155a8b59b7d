"""A followed timeline, to hold later pages against."""

from typing import Any

Json = dict[str, Any]


class Screen:
    def __init__(self, page: Json) -> None:
        self.items: dict[str, Json] = {item["id"]: item for item in page["items"]}
        self.lowest: int = page["items"][0]["order"] if "next_cursor" in page else 0

    def take_event(self, op: str, params: Json) -> None:
        if op == "item.updated":
            self.items[params["item"]["id"]] = params["item"]
        elif op == "item.removed":
            self.items.pop(params["id"], None)
        elif op == "item.delta" and params["id"] in self.items:
            self.items[params["id"]]["text"] += params["text"]

    def difference(self, page: Json) -> str:
        """Empty if the page is the newest end of what was followed."""
        read = Screen(page)
        late, lowest = read.items, read.lowest
        # After a rewind, a page of the same length reaches further back than any before it.
        older_calls: set[str] = set()
        for item in late.values():
            if item["order"] < self.lowest or item.get("parent_tool_id") in older_calls:
                self.items.setdefault(item["id"], item)
                older_calls.add(item.get("tool_id", ""))
        self.lowest = min(self.lowest, lowest)
        newest = [id for id, item in self.items.items() if item["order"] >= lowest and "parent_tool_id" not in item]
        differing = [id for id in {*newest, *late} if self.items.get(id) != late.get(id)]
        return "; ".join(f"followed {self.items.get(id)}, read {late.get(id)}" for id in differing)
