"""A Temporal server, an S3 server and workers, each a process of the test's own on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import s3fs
from sandbox import DEADLINE, Sandbox
from temporalio.testing import WorkflowEnvironment

QUEUE = "agents"
BUCKET = "sessions"
PREFIX = f"{BUCKET}/fleet"


async def start_temporal(test, long_history=None):
    """At `long_history` events, the server suggests that a workflow continues as new."""
    flags = (
        ["--dynamic-config-value", f"limit.historyCount.suggestContinueAsNew={long_history}"] if long_history else []
    )
    program = os.environ["SIDECAR_TEST_TEMPORAL"]
    server = await WorkflowEnvironment.start_local(dev_server_existing_path=program, dev_server_extra_args=flags)
    test.addAsyncCleanup(server.shutdown)
    return server.client


async def eventually(read):
    """The first true value of `read`, for what a server tells only when it is asked."""

    async def poll():
        while not (value := await read()):
            await asyncio.sleep(0.1)
        return value

    return await asyncio.wait_for(poll(), DEADLINE)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


async def start_s3(test):
    """Gives the `storage_options` of a worker, which has rights on one prefix of the bucket and on nothing else."""
    sandbox = Sandbox(test)
    names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = [f"{name}={port}" for name, port in ports.items()]
    flags += ["-s3", "-s3.port.iceberg=0", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={sandbox.work}"]
    flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=16", "-volume.minFreeSpace=0"]
    rights = {"admin": ["Admin"], "worker": [f"{action}:{PREFIX}/*" for action in ("Read", "Write", "List")]}
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": "made-up"}], "actions": actions}
        for name, actions in rights.items()
    ]
    (sandbox.root / "s3.json").write_text(json.dumps({"identities": identities}))
    command = [os.environ["SIDECAR_TEST_WEED"], "server", *flags, f"-s3.config={sandbox.root}/s3.json"]
    server = subprocess.Popen(command, env=sandbox.env, cwd=sandbox.work, stderr=subprocess.DEVNULL)
    test.addCleanup(server.wait)
    test.addCleanup(server.kill)
    options = {"key": "admin", "secret": "made-up", "endpoint_url": f"http://127.0.0.1:{ports['-s3.port']}"}

    def takes_files():
        test.assertIsNone(server.poll(), "the S3 server ended")
        try:
            socket.create_connection(("127.0.0.1", ports["-s3.port"])).close()
            files = s3fs.S3FileSystem(**options)
            files.makedirs(BUCKET, exist_ok=True)
            files.pipe_file(f"{BUCKET}/ready", b"ready")
        except OSError:
            return False
        return True

    await eventually(lambda: asyncio.to_thread(takes_files))
    options["key"] = "worker"
    with test.assertRaises(PermissionError):
        s3fs.S3FileSystem(**options).pipe_file(f"{BUCKET}/outside", b"outside")
    return options


class Worker:
    """A worker process with a home and folders of its own."""

    def __init__(self, test, client, storage_options):
        self.test, self.sandbox = test, Sandbox(test)
        self.requests = self.sandbox.root / "requests.jsonl"
        self.config = {
            "address": client.service_client.config.target_host,
            "store": f"s3://{PREFIX}",
            "storage_options": storage_options,
            "args": [f"--offline-dir={self.sandbox.root}/offline", f"--offline-requests={self.requests}"],
        }

    async def start(self):
        env = {**self.sandbox.env, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, Path(__file__).with_name("worker.py"), json.dumps(self.config)]
        self.process = await asyncio.create_subprocess_exec(
            *command, env=env, cwd=self.sandbox.work, stdout=subprocess.PIPE
        )
        self.test.addAsyncCleanup(self.kill)
        self.test.assertEqual(await self.next_event(), "ready")

    async def next_event(self):
        return (await asyncio.wait_for(self.process.stdout.readline(), DEADLINE)).decode().strip()

    async def kill(self):
        """SIGKILL for the worker alone. What it started has to end by itself."""
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

        async def is_clear():
            return not self.processes()

        await eventually(is_clear)

    def processes(self):
        """All that runs in this worker's folders."""
        running = psutil.process_iter(["cwd", "name"])
        return [each.info["name"] for each in running if (each.info["cwd"] or "").startswith(str(self.sandbox.root))]

    def model_requests(self):
        return self.requests.read_text().splitlines()
