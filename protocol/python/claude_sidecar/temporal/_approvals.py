"""The hook that makes a call wait for a person, and lets it through once it is decided."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import wire
from .._callbacks import invoke
from .._handlers import hook
from ._messages import TurnRequest

IN_SUBAGENT = "This tool needs an approval, which only the main agent can wait for. Leave the call to it."
BESIDE_AGENTS = "This tool needs an approval, which can't wait while agents run. Call it again once they have ended."


def with_approvals(options: Mapping[str, Any], request: TurnRequest, has_agents: Callable[[], bool]) -> dict[str, Any]:
    """The options, with the hook and the permission callback added to the worker's own."""
    matcher = request.needs_approval or (request.approval.tool_name if request.approval else None)
    if not matcher:
        return dict(options)
    # By its id, since the CLI and other hooks may change a call's input.
    decision, unused = request.decision, {request.approval.tool_id} if request.approval else set()

    async def before_call(call: Mapping[str, Any]) -> dict[str, Any]:
        if "agent_id" in call:
            return verdict("deny", IN_SUBAGENT)
        # `ask` leaves a denial by any rule or other hook standing, where `allow` could override it.
        if call["tool_use_id"] in unused:
            return verdict("ask")
        # An agent's end starts a turn, and that would give the deferred call up.
        return verdict("deny", BESIDE_AGENTS) if has_agents() else verdict("defer")

    async def on_permission(call: wire.PermissionRequest) -> Any:
        if decision and call["tool_id"] in unused:
            unused.clear()
            return {"behavior": "allow"} if decision.allow else {"behavior": "deny", "message": decision.message}
        return await invoke(options["on_permission"], call) if options.get("on_permission") else False

    hooks = dict(options.get("hooks") or {})
    own = hooks.get("PreToolUse", [])
    hooks["PreToolUse"] = [*(own if isinstance(own, Sequence) else [own]), hook(before_call, matcher=matcher)]
    return {**options, "hooks": hooks, "on_permission": on_permission}


def verdict(decision: str, reason: str | None = None) -> dict[str, Any]:
    output = {"hookEventName": "PreToolUse", "permissionDecision": decision}
    return {"hookSpecificOutput": {**output, "permissionDecisionReason": reason} if reason else output}
