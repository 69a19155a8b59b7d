"""A store on an SFTP server of the test's own."""

import asyncio
import unittest
import uuid

import asyncssh
from claude_sidecar.temporal import TurnRequest, TurnRunner
from sandbox import BINARY, DEADLINE, Sandbox
from temporalio.testing import ActivityEnvironment


class Sftp(unittest.IsolatedAsyncioTestCase):
    async def test_conversations_at_once_store_their_turns_and_outlive_a_lost_connection(self):
        asyncio.get_running_loop().set_debug(False)
        sandbox, connections = Sandbox(self), []

        class Login(asyncssh.SSHServer):
            def connection_made(self, connection):
                connections.append(connection)

            def password_auth_supported(self):
                return True

            def validate_password(self, username, password):
                return (username, password) == ("worker", "made-up")

        server = await asyncssh.listen(
            "127.0.0.1",
            server_factory=Login,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(sandbox.root)),
            config=None,
        )
        self.addCleanup(server.close)
        runner = await asyncio.to_thread(
            TurnRunner,
            f"sftp://worker@127.0.0.1:{server.get_port()}/fleet/store",
            storage_options={"password": "made-up", "allow_agent": False, "look_for_keys": False},
            workspaces=sandbox.work,
            offline=True,
            command=[BINARY],
            env=sandbox.env,
        )

        async def converse(session_id, steps, snapshot=None):
            for step in steps:
                request = TurnRequest(session_id, step, snapshot, prompt=f"Turn {step}")
                outcome = await asyncio.wait_for(ActivityEnvironment().run(runner.run_turn, request), DEADLINE)
                self.assertEqual(outcome.text, f"You said: Turn {step}")
                snapshot = outcome.snapshot
            return snapshot

        async with runner:
            ids = [str(uuid.uuid4()) for _ in range(3)]
            snapshots = await asyncio.gather(*(converse(each, [1, 2]) for each in ids))
            for connection in connections:
                connection.abort()
                await connection.wait_closed()
            await converse(ids[0], [3], snapshots[0])

        exports = (sandbox.root / "fleet/store" / ids[0]).rglob("*.tar")
        self.assertEqual(sorted(export.parent.name for export in exports), ["2", "3"])
        for connection in connections:
            connection.abort()
