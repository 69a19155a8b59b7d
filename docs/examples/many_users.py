"""A back end for many users on one sidecar. It serves each line of JSON on stdin, as a web server would a request."""

import asyncio
import hashlib
import json
import sys
from pathlib import Path

from claude_sidecar import RequestError, Sidecar


async def serve(sidecar: Sidecar, user: str, key: str, text: str, session_id: str | None = None) -> dict[str, object]:
    home = Path("users", hashlib.sha256(user.encode()).hexdigest()[:32]).resolve()  # A name never becomes a path.
    (home / "work").mkdir(mode=0o700, parents=True, exist_ok=True)
    config = home / "config"
    try:
        if session_id:  # An id is found only in its owner's folder, so this refuses another user's.
            await sidecar.request("session.history", {"session_id": session_id, "config_dir": str(config), "limit": 1})
        session = await sidecar.open(
            session_id,
            cwd=home / "work",
            config_dir=config,
            inherit_env=False,
            env={"ANTHROPIC_API_KEY": key},
            builtin_tools=["Read", "Write", "Edit"],  # No shell, which could read every user's files.
            permission_mode="acceptEdits",  # With no permission callback, all outside `cwd` is denied.
        )
        result = await session.run(text, literal=True)  # `literal` turns off slash commands and @files.
    except RequestError as error:
        return {"user": user, "error": error.code}
    chats = [chat["first_prompt"] async for chat in sidecar.sessions(config_dir=str(config))]
    return {"user": user, "session_id": result.session_id, "text": result.text, "chats": chats}


async def main() -> None:
    async with await Sidecar.spawn(args=["--sleep-after=60", *sys.argv[1:]]) as sidecar:
        for answer in asyncio.as_completed([serve(sidecar, **json.loads(line)) for line in sys.stdin]):
            print(json.dumps(await answer), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
