"""Peer baseline: the benchmarked subset of our protocol on the official Python SDK."""

import argparse
import asyncio
import contextlib
import itertools
import json
import sys
import uuid
from subprocess import DEVNULL, PIPE

import claude_agent_sdk as sdk
from claude_agent_sdk._errors import MessageParseError

encode = json.JSONEncoder(separators=(",", ":")).encode


class Host:
    """The host's end of the pipe. Writes are batched for as long as every loop pass brings more."""

    def __init__(self, writer):
        self.writer, self.lines, self.pending, self.ids = writer, [], {}, itertools.count(1)

    def send(self, frame):
        if not self.lines:
            asyncio.get_running_loop().call_soon(self.settle, 0)
        self.lines.append(encode(frame))

    def settle(self, seen):
        if seen < len(self.lines) < 256:
            asyncio.get_running_loop().call_soon(self.settle, len(self.lines))
        else:
            self.flush()

    def flush(self):
        if self.lines:
            self.writer.write(("\n".join(self.lines) + "\n").encode())
            self.lines.clear()

    def event(self, op, params):
        self.send({"kind": "event", "op": op, "params": params})

    async def ask(self, op, params):
        id = next(self.ids)
        self.pending[id] = asyncio.get_running_loop().create_future()
        self.send({"kind": "request", "id": id, "op": op, "params": params})
        self.flush()
        try:
            return await self.pending[id]
        finally:
            del self.pending[id]


class Session:
    def __init__(self, host, args, cwd, resume):
        self.host, self.id, self.turns = host, resume or str(uuid.uuid4()), []
        self.settled = asyncio.Event()
        self.client = sdk.ClaudeSDKClient(
            sdk.ClaudeAgentOptions(
                cli_path=args.claude,
                cwd=cwd,
                resume=resume,
                session_id=None if resume else self.id,
                system_prompt={"type": "preset", "preset": "claude_code"},
                permission_mode="default",
                include_partial_messages=True,
                can_use_tool=self.permit,
                max_buffer_size=256 << 20,
            )
        )
        self.task = asyncio.create_task(self.run())

    def params(self, **fields):
        return {"session_id": self.id, "turn_id": self.turns[0] if self.turns else None, **fields}

    def complete(self, **fields):
        if self.turns:
            self.host.event("turn.completed", self.params(**fields))
            self.turns.pop(0)

    async def permit(self, name, input, context):
        answer = await self.host.ask("permission.request", self.params(tool_name=name, input=input))
        if answer.get("behavior") == "allow":
            return sdk.PermissionResultAllow()
        return sdk.PermissionResultDeny(message=answer.get("message", "denied"))

    async def submit(self, text):
        await self.settled.wait()
        if self.task.done():
            raise RuntimeError("session ended")
        self.turns.append(turn := str(uuid.uuid4()))
        await self.client.query(text)
        return turn

    async def forward(self):
        host = self.host
        async for message in self.client.receive_messages():
            if isinstance(message, sdk.StreamEvent):
                delta = message.event.get("delta")
                if delta and delta.get("type") == "text_delta":
                    host.event("message.delta", self.params(text=delta["text"]))
            elif isinstance(message, sdk.AssistantMessage):
                for block in message.content:
                    if isinstance(block, sdk.ToolUseBlock):
                        host.event("tool.started", self.params(tool_name=block.name, input=block.input))
            elif isinstance(message, sdk.ResultMessage):
                self.complete(status="failed" if message.is_error else "completed")
            if host.writer.transport.get_write_buffer_size():
                await host.writer.drain()

    async def run(self):
        host, error = self.host, None
        try:
            async with self.client:
                self.settled.set()
                host.event("session.ready", {"session_id": self.id})
                while True:
                    with contextlib.suppress(MessageParseError):  # One unreadable frame; the stream goes on.
                        return await self.forward()
        except Exception as failure:
            error = f"{type(failure).__name__}: {failure}"[:300]
        finally:
            self.settled.set()
            while self.turns:
                self.complete(status="failed", error=error)
            host.event("session.closed", {"session_id": self.id, "error": error})

    async def close(self):
        self.task.cancel()
        await asyncio.wait([self.task])


async def main(args):
    loop, reader, sessions, tasks = asyncio.get_running_loop(), asyncio.StreamReader(256 << 20), {}, set()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    host = Host(
        asyncio.StreamWriter(*await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sys.stdout), None, loop)
    )

    async def call(op, p):
        if op == "hello":
            cli = await asyncio.create_subprocess_exec(args.claude, "--version", stdin=DEVNULL, stdout=PIPE)
            return {"protocol": 1, "cli_version": (await cli.communicate())[0].decode().strip()}
        if op == "session.start":
            session = Session(host, args, p["cwd"], p.get("resume"))
            sessions[session.id] = session
            return {"session_id": session.id}
        if op == "input.submit":
            return {"turn_id": await sessions[p["session_id"]].submit(p["text"])}
        if op == "session.close":
            await sessions.pop(p["session_id"]).close()
            return {}
        if op == "session.history":  # The SDK's own limit counts from the oldest message.
            found = await asyncio.to_thread(sdk.get_session_messages, p["session_id"], p.get("cwd"))
            return {"messages": [vars(m) for m in found[-p["limit"] :]]}
        if op == "session.list":
            return {"sessions": [vars(s) for s in await asyncio.to_thread(sdk.list_sessions, p.get("cwd"), p["limit"])]}
        raise ValueError(f"unknown op {op}")

    async def respond(frame):
        try:
            reply = {"result": await call(frame["op"], frame.get("params", {}))}
        except Exception as failure:
            reply = {"error": {"message": f"{type(failure).__name__}: {failure}"}}
        host.send({"kind": "response", "id": frame["id"], **reply})

    async for line in reader:
        frame = json.loads(line)
        if frame["kind"] == "request":
            tasks.add(task := asyncio.create_task(respond(frame)))
            task.add_done_callback(tasks.discard)
        elif frame["id"] in host.pending:
            host.pending[frame["id"]].set_result(frame.get("result", {}))
    await asyncio.gather(*tasks, *(s.close() for s in sessions.values()))
    host.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--claude", default="claude")
    asyncio.run(main(parser.parse_args()))
