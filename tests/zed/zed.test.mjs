// The real Zed on `claude-sidecar acp`, on the real CLI with a scripted model.
import assert from "node:assert/strict";
import test from "node:test";
import { Desktop } from "./desktop.mjs";

const SAVED = 'def greet(name):\n    print("Hello", name)\n';
const TYPED = "# Typed, and never saved";

test("Zed reviews an edit of an unsaved buffer, reopens the thread, and rejoins a turn after a crash", async (t) => {
  const desktop = new Desktop(t);
  const [work, file_path] = [`${desktop.root}/work`, desktop.write("work/greet.py", SAVED)];
  const edit = { tool: "Edit", input: { file_path, old_string: "Hello", new_string: "Good morning," } };
  const slow = [{ text: "The first half," }, { wait_for: `${desktop.root}/go` }, { more: " and the second." }];
  desktop.write("script.json", {
    rules: [
      { match: "friendlier", replies: [{ tool: "Read", input: { file_path } }, edit, "It says good morning now."] },
      { match: "your time", replies: [slow] },
    ],
  });
  desktop.write("kept/.claude/settings.json", { permissions: { defaultMode: "acceptEdits" } });
  const thread = (name) => ["agent::NewExternalAgentThread", { agent: { custom: { name } } }];
  desktop.configure(
    { Claude: [], Lasting: ["--daemon", "zed"] },
    {
      "ctrl-alt-1": thread("Claude"),
      "ctrl-alt-2": thread("Lasting"),
      "ctrl-alt-3": "agent::OpenHistory",
      "ctrl-alt-4": "agent::RejectAll",
    },
  );
  const after = async (text, act) => {
    const before = desktop.count("from-agent", text);
    await act();
    await desktop.until(() => desktop.count("from-agent", text) > before);
  };
  const newThread = async (key) => {
    await after("available_commands_update", () => desktop.press(key));
    await desktop.picture("new-thread");
  };
  const openNewest = async (text) => {
    await desktop.press("ctrl-alt-3");
    await desktop.picture("history");
    await after(text, () => desktop.press("Return"));
  };
  await desktop.startScreen();
  const zed = await desktop.startZed(work, file_path);

  await desktop.type(TYPED);
  await newThread("ctrl-alt-1");
  assert.equal(desktop.read("work/greet.py"), SAVED);
  await after("stopReason", () => desktop.type("Make the greeting friendlier"));
  await desktop.picture("review", 4);
  assert.match(desktop.read("work/greet.py"), /never saved.*Good morning/s);
  await desktop.press("ctrl-alt-4");
  await desktop.until(() => /never saved.*Hello/s.test(desktop.read("work/greet.py")));

  await newThread("ctrl-alt-1");
  await openNewest("user_message_chunk");
  await desktop.picture("loaded");
  await after("stopReason", () => desktop.type("Thank you"));
  await desktop.picture("reopened");

  await newThread("ctrl-alt-2");
  await after("The first half", () => desktop.type("Take your time"));
  await desktop.end(zed, "SIGKILL");
  const shown = desktop.count("from-agent", "The first half");
  await desktop.startZed(work, file_path);
  // Zed may bring the thread back by itself.
  if (desktop.count("from-agent", "The first half") === shown) {
    await newThread("ctrl-alt-2");
    await openNewest("The first half");
  }
  await after("and the second", () => desktop.write("go"));
  await desktop.picture("rejoined");
  assert.match(desktop.read("from-agent"), /user_message_chunk[^\n]*your time.*The first half.*and the second/s);
  assert.doesNotMatch(desktop.read("from-agent"), /"error":\{"code"/);
});
