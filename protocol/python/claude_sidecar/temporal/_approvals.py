"""The hook that makes a call wait for a person, and lets it through once it is decided."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import wire
from .._callbacks import invoke
from .._handlers import hook
from ._messages import TurnRequest

IN_SUBAGENT = "This tool needs an approval, which only the main agent can wait for. Leave the call to it."


def with_approvals(options: Mapping[str, Any], request: TurnRequest) -> dict[str, Any]:
    """The options, with the hook and the permission callback added to the worker's own."""
    if not request.needs_approval and not request.approval:
        return dict(options)
    decision, unused = request.decision, [request.approval] if request.approval else []

    async def before_call(call: Mapping[str, Any]) -> dict[str, Any]:
        if "agent_id" in call:
            return verdict("deny", IN_SUBAGENT)
        # `ask` leaves a denial by any rule or other hook standing, where `allow` could override it.
        return verdict("ask" if is_decided(call["tool_name"], call["tool_input"]) else "defer")

    async def on_permission(call: wire.PermissionRequest) -> Any:
        if decision and is_decided(call["tool_name"], call["input"]) and unused.pop():
            return {"behavior": "allow"} if decision.allow else {"behavior": "deny", "message": decision.message}
        return await invoke(options["on_permission"], call) if options.get("on_permission") else False

    def is_decided(tool_name: str, tool_input: Any) -> bool:
        return any((approval.tool_name, approval.input) == (tool_name, tool_input) for approval in unused)

    hooks = dict(options.get("hooks") or {})
    own = hooks.get("PreToolUse", [])
    matcher = request.needs_approval or unused[0].tool_name
    hooks["PreToolUse"] = [*(own if isinstance(own, Sequence) else [own]), hook(before_call, matcher=matcher)]
    return {**options, "hooks": hooks, "on_permission": on_permission}


def verdict(decision: str, reason: str | None = None) -> dict[str, Any]:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision}
    return {"hookSpecificOutput": {**output, "permissionDecisionReason": reason} if reason else output}
