"""Sends a prompt to a running conversation."""

import asyncio
from typing import Any

from temporalio.client import WorkflowHandle, WorkflowUpdateFailedError
from temporalio.exceptions import ApplicationError

from ._messages import ASK_AGAIN, TurnOutcome
from ._workflow import Conversation

LONGEST_PAUSE_S = 5


async def ask(handle: WorkflowHandle[Any, Any], prompt: str) -> TurnOutcome:
    """The update `Conversation.ask`, sent again while the workflow turns prompts away in order to continue as new."""
    pause_s = 0.1
    while True:
        try:
            return await handle.execute_update(Conversation.ask, prompt)
        except WorkflowUpdateFailedError as error:
            if not isinstance(error.cause, ApplicationError) or error.cause.type != ASK_AGAIN:
                raise
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
