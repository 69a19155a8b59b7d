"""One session's tools, hooks and callbacks."""

import contextvars
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import wire
from ._callbacks import Callback, invoke, require_plain
from ._link import Frame
from ._tools import Tool

HookFunction: TypeAlias = Callback[Any, Mapping[str, Any] | None]
"""Takes Claude Code's hook input, and gives its hook output or `None`."""


@dataclass(frozen=True)
class Hook:
    function: HookFunction
    matcher: str | None = None
    timeout_ms: int | None = None


Hooks: TypeAlias = Mapping[str, HookFunction | Hook | Sequence[HookFunction | Hook]]


def hook(function: HookFunction, *, matcher: str | None = None, timeout_ms: int | None = None) -> Hook:
    """Gives a hook options, as in `hooks={"PreToolUse": hook(guard, matcher="Bash")}`."""
    return Hook(function, matcher, timeout_ms)


class Handlers:
    def __init__(self, options: dict[str, Any]) -> None:
        """Takes what is a function out of `options`."""
        self.context = contextvars.copy_context()
        """That of the caller who opened the session, in which its functions run."""
        self._given = {name for name, value in options.items() if value is not None}
        self.tools: dict[str, Tool[..., Any]] = by_name(options.pop("tools", None) or ())
        self.on_event: Callable[[wire.Event], object] | None = options.pop("on_event", None)
        self._hooks: list[tuple[str, Hook]] = _listed(options.pop("hooks", None) or {})
        self._on_permission: Any = options.pop("on_permission", None)
        self._on_elicitation: Any = options.pop("on_elicitation", None)
        require_plain(on_event=self.on_event)

    def inherit(self, earlier: "Handlers") -> None:
        """Takes over what was not given again."""
        if "tools" not in self._given:
            self.tools = earlier.tools
        if "hooks" not in self._given:
            self._hooks = earlier._hooks
        self.on_event = self.on_event or earlier.on_event
        self._on_permission = self._on_permission or earlier._on_permission
        self._on_elicitation = self._on_elicitation or earlier._on_elicitation

    def options(self) -> dict[str, Any]:
        """What tells the sidecar of these."""
        options: dict[str, Any] = {}
        if "tools" in self._given:
            options["tools"] = [tool.definition for tool in self.tools.values()]
        if "hooks" in self._given:
            options["hooks"] = [
                {"event": event, "matcher": hook.matcher, "timeout_ms": hook.timeout_ms} for event, hook in self._hooks
            ]
        if self._on_elicitation:
            options["elicitation"] = True
        return options

    def declaration(self, fallbacks: Mapping[str, object]) -> dict[str, Any]:
        """What tells a daemon which requests this host can answer."""
        kinds = {
            "permission": self._on_permission or fallbacks["permission.request"],
            "tool": self.tools or fallbacks["tool.call"],
            "hook": self._hooks or fallbacks["hook.call"],
            "elicitation": self._on_elicitation or fallbacks["elicitation.request"],
        }
        served = {name: value for name, value in self.options().items() if name in ("tools", "hooks")}
        return {**served, "callbacks": [kind for kind, callback in kinds.items() if callback]}

    def callback(self, op: str, params: Frame) -> Callback[Any, Any] | None:
        if op == "tool.call" and params["tool_name"] in self.tools:
            return self.tools[params["tool_name"]].answer
        if op == "hook.call" and self._hooks:
            return self._call_hook
        if op == "permission.request" and self._on_permission:
            return self._ask_permission
        if op == "elicitation.request" and self._on_elicitation:
            return lambda request: invoke(self._on_elicitation, request)
        return None

    async def _call_hook(self, call: wire.HookCall) -> Any:
        if [event for event, _ in self._hooks[call["hook"] : call["hook"] + 1]] != [call["event"]]:
            raise LookupError("to attach, give the hooks that the session was started with, in the same order")
        output = await invoke(self._hooks[call["hook"]][1].function, call["input"])
        if output is not None and not isinstance(output, Mapping):
            raise TypeError(f"a hook must return its output as a dict, or None, not {output!r}")
        return dict(output or {})

    async def _ask_permission(self, request: wire.PermissionRequest) -> Any:
        answer = await invoke(self._on_permission, request)
        if isinstance(answer, bool):
            return {"behavior": "allow" if answer else "deny"}
        if not isinstance(answer, dict) or answer.get("behavior") not in ("allow", "deny"):
            raise TypeError(f"on_permission must return True, False or a dict with a `behavior`, not {answer!r}")
        return answer


def by_name(functions: Iterable[Callable[..., Any]]) -> dict[str, Tool[..., Any]]:
    tools: dict[str, Tool[..., Any]] = {}
    for function in functions:
        tool = function if isinstance(function, Tool) else Tool(function, {})
        if tool.name in tools:
            raise ValueError(f"two tools are named {tool.name}; rename one with tool(function, name=...)")
        tools[tool.name] = tool
    return tools


def _listed(hooks: Hooks) -> list[tuple[str, Hook]]:
    if not isinstance(hooks, Mapping):
        raise TypeError('`hooks` must map events to functions, as in {"PreToolUse": guard}')
    return [
        (event, each if isinstance(each, Hook) else Hook(each))
        for event, given in hooks.items()
        for each in (given if isinstance(given, Sequence) else [given])
    ]
