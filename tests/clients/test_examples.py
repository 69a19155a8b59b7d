"""The hosts in docs/examples, run as a user would."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import unittest

from sandbox import DEADLINE, ROOT, Sandbox, script

EXAMPLES = ROOT / "docs/examples"
CHAT = ["node", EXAMPLES / "build/chat.js", "--offline"]


class Example(unittest.TestCase):
    def setUp(self):
        self.sandbox = Sandbox(self)

    def run_host(self, *command, **env):
        env = {**self.sandbox.env, **env}
        return subprocess.run(command, cwd=self.sandbox.work, env=env, capture_output=True, text=True, timeout=DEADLINE)


class Chat(Example):
    def start(self, stdin, stdout):
        self.unread = b""
        self.chat = subprocess.Popen(
            CHAT, cwd=self.sandbox.work, env=self.sandbox.env, stdin=stdin, stdout=stdout, start_new_session=True
        )
        self.addCleanup(self.chat.wait)
        self.addCleanup(self.chat.kill)
        for end in {stdin, stdout}:
            os.close(end)
        for end in {self.keys, self.screen}:
            self.addCleanup(os.close, end)

    def type_and_see(self, keys, *texts):
        os.write(self.keys, keys.encode())
        for text in texts:
            while text.encode() not in self.unread:
                more = select.select([self.screen], [], [], DEADLINE)[0] and os.read(self.screen, 4096)
                self.assertTrue(more, f"{text!r} never came after {self.unread!r}")
                self.unread += more
            self.unread = self.unread.partition(text.encode())[2]

    def converse(self, ctrl_c):
        made = self.sandbox.work / "offline-demo.txt"
        self.type_and_see("", "> ")
        self.type_and_see("create a file\n", "[y/N] ")
        self.type_and_see("\n", "Bash was refused", "> ")
        self.type_and_see("create a file\n", "[y/N] ")
        ctrl_c()
        self.type_and_see("", "[withdrawn]", "[interrupted]", "> ")
        self.assertFalse(made.exists())
        self.type_and_see(script([{"text": "ha", "repeat": 2}, {"hang": True}]) + "\n", "haha")
        ctrl_c()
        self.type_and_see("", "[interrupted]", "> ")
        self.type_and_see("create a file\n", "[y/N] ")
        self.type_and_see("y\n", "The tool said", "> ")
        self.assertTrue(made.exists())
        ctrl_c()
        self.assertEqual(self.chat.wait(DEADLINE), 0)

    def test_in_a_terminal_ctrl_c_is_a_key(self):
        self.keys, terminal = pty.openpty()
        self.screen = self.keys
        self.start(terminal, terminal)
        self.converse(lambda: os.write(self.keys, b"\x03"))

    def test_on_pipes_ctrl_c_is_a_signal_to_the_whole_group(self):
        (stdin, self.keys), (self.screen, stdout) = os.pipe(), os.pipe()
        self.start(stdin, stdout)
        self.converse(lambda: os.killpg(self.chat.pid, signal.SIGINT))


class FanOut(Example):
    def test_each_file_gets_its_own_answer_and_a_failure_stops_no_other(self):
        files = ["Cargo.toml", "README.md", "unscripted.txt", "nowhere/x"]
        flag = f"--offline={EXAMPLES}/fan_out.script.json"
        ran = self.run_host(sys.executable, EXAMPLES / "fan_out.py", *files, flag, PYTHONPATH=f"{ROOT}/protocol/python")
        self.assertEqual((ran.returncode, ran.stderr), (1, ""))
        outcomes = {outcome["file"]: outcome for outcome in map(json.loads, ran.stdout.splitlines())}
        self.assertEqual([outcomes[file]["review"]["risk"] for file in files[:2]], ["high", "low"])
        self.assertEqual([sorted(outcomes[file]) for file in files[2:]], [["error", "file"]] * 2)


class ManyUsers(Example):
    def serve(self, *requests):
        command = [
            sys.executable,
            EXAMPLES / "many_users.py",
            "--offline",
            f"--offline-dir={self.sandbox.root}/offline",
        ]
        lines = "".join(json.dumps({"key": f"made-up-{request['user']}", **request}) + "\n" for request in requests)
        env = {**self.sandbox.env, "PYTHONPATH": f"{ROOT}/protocol/python"}
        ran = subprocess.run(
            command, cwd=self.sandbox.work, env=env, input=lines, capture_output=True, text=True, timeout=DEADLINE
        )
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        return {answer["user"]: answer for answer in map(json.loads, ran.stdout.splitlines())}

    def test_two_users_at_once_get_only_their_own_chats_and_files(self):
        write = script({"tool": "Write", "input": {"file_path": "diary", "content": "HUSH"}}, "noted")
        first = self.serve({"user": "a", "text": write}, {"user": "../b", "text": "hello"})
        self.assertEqual([first["a"]["chats"], first["../b"]["chats"]], [[write], ["hello"]])
        [diary] = self.sandbox.work.glob("users/*/work/diary")

        read = script({"tool": "Read", "input": {"file_path": str(diary)}}, "{{tool_result}}")
        second = self.serve(
            {"user": "a", "text": read, "session_id": first["a"]["session_id"]},
            {"user": "../b", "text": read},
            {"user": "c", "text": "hello", "session_id": first["a"]["session_id"]},
        )
        self.assertEqual(["HUSH" in second[user]["text"] for user in ("a", "../b")], [True, False])
        self.assertEqual((second["a"]["chats"], second["c"]), ([write], {"user": "c", "error": "unknownSession"}))

    def test_the_recipe_is_short(self):
        self.assertLess(len((EXAMPLES / "many_users.py").read_text().splitlines()), 50)


class Go(Example):
    def test_the_wire_is_enough(self):
        host = self.sandbox.root / "host"
        subprocess.run(["go", "build", "-o", host, EXAMPLES / "host.go"], check=True)
        ran = self.run_host(host, "Call a tool.", "--offline")
        self.assertEqual((ran.returncode, ran.stderr), (0, ""))
        self.assertRegex(ran.stdout, r"The tool said: \d{4}-\d\d-\d\dT")
        self.assertIn("allows nothing that asks", self.run_host(host, "Create a file.", "--offline").stdout)
        failed = self.run_host(host, script({"status": 400}), "--offline")
        self.assertEqual((failed.returncode, "ended as failed" in failed.stderr), (1, True))
