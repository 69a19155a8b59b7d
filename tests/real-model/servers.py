"""llama-server on loopback, and a proxy before it that notes what it reports."""

import http.client
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sandbox import DEADLINE, Sandbox

CONTEXT_TOKENS = 1024


def start_llama(owner):
    """Gives its port. `owner` has an `addCleanup`."""
    sandbox = Sandbox(owner)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["SIDECAR_TEST_LLAMA"], "--model", os.environ["SIDECAR_TEST_MODEL"], "--alias", "smol"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--offline", "--no-ui", "--ctx-size", str(CONTEXT_TOKENS)]
    command += ["--threads", "1", "--parallel", "1", "--temp", "0", "--seed", "1", "--cache-ram", "0"]
    # The template leaves out the CLI's note on its environment, which so small a model only repeats.
    command += ["--chat-template-file", Path(__file__).with_name("tools.jinja")]
    log = sandbox.root / "llama.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=sandbox.env, cwd=sandbox.work, stdout=output, stderr=output)
    owner.addCleanup(server.wait)
    owner.addCleanup(server.kill)
    deadline = time.monotonic() + DEADLINE
    while not is_ready(port):
        assert server.poll() is None and time.monotonic() < deadline, f"llama-server did not start:\n{log.read_text()}"
        time.sleep(0.1)
    return port


def is_ready(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


class Proxy(ThreadingHTTPServer):
    """The answers pass unchanged."""

    def __init__(self, test, llama_port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.llama_port, self.url = llama_port, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.usages = [], []
        self.forces_a_call = False
        """Makes the next reply a tool call. So small a model never picks one by itself."""
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy, usage = self.server, {}
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.partition("?")[0] == "/v1/messages":
            if proxy.forces_a_call:
                request["tool_choice"], proxy.forces_a_call = {"type": "any"}, False
            proxy.requests.append(request)
            proxy.usages.append(usage)
        llama = http.client.HTTPConnection("127.0.0.1", proxy.llama_port, timeout=DEADLINE)
        with closing(llama), suppress(ConnectionError):  # An interrupt drops the connection.
            llama.request("POST", self.path, json.dumps(request), {"content-type": "application/json"})
            with llama.getresponse() as response:
                self.send_response(response.status)
                self.send_header("content-type", response.headers["content-type"])
                self.end_headers()
                for line in response:
                    if line.startswith(b"data: {"):
                        event = json.loads(line.removeprefix(b"data: "))
                        usage.update(event.get("message", event).get("usage", {}))
                    self.wfile.write(line)

    def log_message(self, *_):
        pass
