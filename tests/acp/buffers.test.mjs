// Unsaved buffers and review, with a stand-in for Zed's `fs/*`. tests/zed drives the real one.
import assert from "node:assert/strict";
import { readdirSync, utimesSync } from "node:fs";
import test from "node:test";
import { bash, Machine, script, tool } from "./editor.mjs";

const can = { fs: { readTextFile: true, writeTextFile: true } };
const read = (file_path) => tool("Read", { file_path });
const edit = (file_path, old_string, new_string) => tool("Edit", { file_path, old_string, new_string });

/** A buffer follows the disk until `unsaved` is set. `writes` has what the editor showed before and after each. */
async function zed(t, text, name = "zed") {
  const machine = new Machine(t);
  const path = machine.write("a.txt", text);
  utimesSync(path, 1e9, 1e9);
  const editor = await machine.start({ can, name });
  const buffer = { unsaved: undefined, writes: [] };
  const shown = (path) => buffer.unsaved ?? (machine.has(path) ? machine.read(path).replaceAll("\r\n", "\n") : "");
  editor.answer("allow-once");
  editor.handlers["fs/read_text_file"] = ({ path }) => ({ content: shown(path) });
  editor.handlers["fs/write_text_file"] = ({ path, content }) => {
    buffer.writes.push([shown(path), content]);
    buffer.unsaved = undefined;
    machine.write(path, content);
    return {};
  };
  return { machine, editor, path, buffer, thread: await editor.open() };
}

test("Claude reads and edits the unsaved text, and the editor makes each edit", async (t) => {
  const { machine, path, buffer, thread } = await zed(t, "a\nb\n");
  buffer.unsaved = "typed\na\nb\n";
  const create = tool("Write", { file_path: machine.path("new.txt"), content: "new\n" });
  await thread.say(script(read(path), edit(path, "a", "A"), edit(path, "b", "B"), create));
  assert.match(thread.calls()[0].rawOutput, /typed/);
  assert.deepEqual(buffer.writes.slice(1), [
    ["typed\na\nb\n", "typed\nA\nb\n"],
    ["typed\nA\nb\n", "typed\nA\nB\n"],
    ["", "new\n"],
  ]);
  assert.deepEqual([machine.read(path), machine.read("new.txt")], ["typed\nA\nB\n", "new\n"]);
});

test("where the buffer and the disk have both changed, neither is written and the user is told", async (t) => {
  for (const first of ["Read", "Bash"]) {
    const { machine, path, buffer, thread } = await zed(t, "a\nb\n");
    await thread.say(script(first === "Read" ? read(path) : "Nothing."));
    buffer.unsaved = "typed\na\nb\n";
    const said = await thread.say(script(bash("echo shell >> a.txt"), read(path), edit(path, "a", "A")));
    assert.match(said, /a.txt has unsaved changes in the editor/);
    assert.deepEqual([machine.read(path), buffer.writes, thread.calls()[2].status], ["a\nb\nshell\n", [], "failed"]);
  }
});

test("a buffer that has missed a change on disk is not saved over it", async (t) => {
  const { machine, path, buffer, thread } = await zed(t, "a\n");
  await thread.say(script(read(path)));
  buffer.unsaved = "a\n";
  await thread.say(script(bash("echo shell >> a.txt"), read(path)));
  assert.deepEqual([machine.read(path), buffer.writes], ["a\nshell\n", []]);
});

test("what is typed while an approval is open is kept", async (t) => {
  const { machine, editor, path, buffer, thread } = await zed(t, "a\n");
  editor.handlers["session/request_permission"] = () => {
    buffer.unsaved = "a\ntyped\n";
    return { outcome: { outcome: "selected", optionId: "allow-once" } };
  };
  await thread.say(script(read(path), edit(path, "a", "A")));
  assert.match(machine.read(path), /typed/);
});

test("the file keeps its line ends, and gets the edit from an editor that does not write it", async (t) => {
  const { machine, editor, path, thread } = await zed(t, "a\r\nb\r\n");
  await thread.say(script(read(path), edit(path, "a", "A")));
  editor.handlers["fs/write_text_file"] = () => ({});
  await thread.say(script(edit(path, "b", "B")));
  assert.equal(machine.read(path), "A\r\nB\r\n");
});

test("an edit whose hand-over a kill has cut is finished by the next agent", async (t) => {
  const { machine, editor, path, thread } = await zed(t, "a\n");
  delete editor.handlers["fs/write_text_file"];
  thread.prompt(script(read(path), edit(path, "a", "A"))).catch(() => {});
  await editor.until((frame) => frame.method === "fs/write_text_file");
  editor.process.kill("SIGKILL");
  await editor.ended;
  assert.equal(machine.read(path), "a\n");
  await (await machine.start()).open();
  assert.deepEqual([machine.read(path), readdirSync(`${machine.config}/claude-sidecar/hand-overs`)], ["A\n", []]);
});

test("another client that declares `fs` is never called", async (t) => {
  const { editor, path, thread } = await zed(t, "a\n", "CodeCompanion.nvim");
  await thread.say(script(read(path), edit(path, "a", "A")));
  assert(!editor.frames.some((frame) => frame.method?.startsWith("fs/")));
});
