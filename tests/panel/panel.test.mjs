// The example panel in headless Chromium, on the real CLI. With PANEL_SCREENSHOTS, it keeps pictures in that folder.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { Sidecar } from "../../protocol/typescript/build/index.js";

const { SIDECAR_TEST_BINARY, SIDECAR_TEST_CLI, SIDECAR_TEST_CHROMIUM, PANEL_SCREENSHOTS, PATH } = process.env;
assert(SIDECAR_TEST_BINARY && SIDECAR_TEST_CLI && SIDECAR_TEST_CHROMIUM, "run these tests with scripts/test-panel");
const SERVER = fileURLToPath(new URL("../../docs/examples/build/panel/server.js", import.meta.url));
const NO_NETWORK = ["--disable-quic", "--disable-background-networking", "--disable-component-update"];

// Not TMPDIR: the sockets need a short path.
const root = mkdtempSync("/tmp/panel-");
const env = {
  PATH: `${dirname(SIDECAR_TEST_BINARY)}:${PATH}`,
  CLAUDE_SIDECAR_CLI: SIDECAR_TEST_CLI,
  HOME: `${root}/home`,
  CLAUDE_CONFIG_DIR: `${root}/home/.claude`,
  TMPDIR: `${root}/tmp`,
  XDG_RUNTIME_DIR: `${root}/tmp`,
};
let browser, server, address;

async function startServer(port) {
  const stdio = ["ignore", "pipe", "inherit"];
  server = spawn(process.execPath, [SERVER, "--port", port, "--state", `${root}/state`], { env, cwd: root, stdio });
  const [line] = await once(server.stdout, "data");
  address = new URL(String(line).replace("Open ", ""));
}

async function killServer() {
  server.kill("SIGKILL");
  await once(server, "exit");
}

async function open(t, url = address.href, firstStatus = "idle") {
  const page = await browser.newPage({ viewport: { width: 1180, height: 720 } });
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => page.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(url);
  await status(page, firstStatus);
  return page;
}

const status = (page, text) => page.locator("#status", { hasText: text }).waitFor();
const card = (page, tool) => page.locator(".tool", { has: page.locator("b", { hasText: tool }) });
const chat = (page) => page.locator("#chat > :visible").allInnerTexts();
const inline = (...replies) => `@@${JSON.stringify(replies)}@@`;

async function send(page, prompt) {
  await page.fill("#prompt", prompt);
  await page.press("#prompt", "Enter");
}

async function picture(page, name) {
  if (PANEL_SCREENSHOTS) await page.screenshot({ path: `${PANEL_SCREENSHOTS}/${name}.png` });
}

before(async () => {
  for (const folder of ["home", "tmp"]) mkdirSync(`${root}/${folder}`);
  browser = await chromium.launch({ executablePath: SIDECAR_TEST_CHROMIUM, args: NO_NETWORK });
  await startServer("0");
});

after(async () => {
  await browser.close();
  await killServer();
  execFileSync(SIDECAR_TEST_BINARY, ["daemon", "stop", "panel-offline"], { env });
  rmSync(root, { recursive: true });
});

test("a search finds a stored chat, which opens with no CLI and goes on", async (t) => {
  const first = await open(t);
  await send(first, "Remember the walrus");
  await first.locator("#sessions a.current").waitFor();
  await first.close();
  await killServer();
  execFileSync(SIDECAR_TEST_BINARY, ["daemon", "stop", "panel-offline"], { env });
  await startServer(address.port);

  const page = await open(t);
  await page.locator("#sessions a").waitFor();
  await page.fill("#search", "narwhal");
  await page.locator("#sessions:empty").waitFor();
  await page.fill("#search", "WALRUS");
  await page.locator("#sessions a:only-child").click();
  await status(page, "asleep");
  await page.locator(".assistant", { hasText: "You said: Remember the walrus" }).waitFor();
  await page.fill("#prompt", "Again");
  await status(page, "idle");
  await page.press("#prompt", "Enter");
  await page.locator(".assistant", { hasText: "You said: Again" }).waitFor();
});

test("a reload and a restart of the server lose nothing, mid-turn and mid-approval", async (t) => {
  const page = await open(t);
  await send(page, "Fix the failing test");
  await card(page, "Bash").getByRole("button", { name: "Allow" }).click();
  await page.locator(".tool.running pre", { hasText: "FAILED" }).waitFor();
  await picture(page, "live-output");

  await page.reload();
  await page.getByLabel("The test").check();
  await picture(page, "question");
  await page.getByRole("button", { name: "Answer" }).click();
  await card(page, "Write").locator(".added", { hasText: "Hello, " }).waitFor();

  await killServer();
  await page.locator("#notice", { hasText: "Start it again" }).waitFor();
  await startServer(address.port);
  await status(page, "waiting");
  const allow = card(page, "Write").getByRole("button", { name: "Allow" });
  await allow.waitFor();
  await picture(page, "diff");
  const file = () => readFileSync(`${root}/state/project/greet.mjs`, "utf8");
  assert.doesNotMatch(file(), /Hello,/);
  await allow.click();
  await page.getByText("That is all that this script knows").waitFor();
  await status(page, "idle");

  assert.match(file(), /Hello,/);
  await page.locator("#todos .completed").nth(1).waitFor();
  assert.deepEqual(await page.locator("#todos .completed").allTextContents(), ["Run the test", "Fix the greeting"]);
  assert.match(await page.locator("#cost").textContent(), /^\$0\.0*[1-9]/);
  assert.match(await page.locator("#tokens").textContent(), /^1,115 tokens$/);
  assert.equal((await card(page, "Bash").locator("pre").textContent()).match(/FAILED/g).length, 3);
  await page.locator(".changes").waitFor();
  const live = await chat(page);
  assert.deepEqual(live.slice(0, 2), [
    "Fix the failing test",
    "I will run the test first, and then fix what it shows.",
  ]);
  await page.reload();
  await status(page, "idle");
  assert.deepEqual(await chat(page), live);
  assert.equal(await page.locator("#tokens").textContent(), "1,115 tokens");

  await page.locator(".changes summary", { hasText: "greet.mjs modified, +1 −1" }).click();
  await page.locator(".changes .added", { hasText: "Hello, " }).waitFor();
  await picture(page, "changes");
  await page.getByRole("button", { name: "Undo" }).click();
  await page.getByRole("button", { name: "Redo" }).waitFor();
  assert.doesNotMatch(file(), /Hello,/);
  await page.reload();
  await page.getByRole("button", { name: "Redo" }).click();
  await page.getByRole("button", { name: "Undo" }).waitFor();
  assert.match(file(), /Hello,/);

  await open(t);
  assert.doesNotMatch(file(), /Hello,/, "a new chat has the test to fix again");
});

test("each of two tabs shows the other's prompts, and can answer", async (t) => {
  const first = await open(t);
  const second = await open(t, first.url());
  const touch = (name) => ({ tool: "Bash", input: { command: `touch ${name}` } });
  await send(first, `Touch ${inline(touch("one"), touch("two"), "Over")}`);
  for (const page of [first, second]) await page.locator(".tool.waiting", { hasText: "touch one" }).waitFor();
  await second.getByRole("button", { name: "Deny" }).click();
  for (const page of [first, second]) await page.locator(".tool.waiting", { hasText: "touch two" }).waitFor();
  assert.deepEqual(await chat(second), await chat(first));
  await picture(second, "denied");

  await second.close();
  await first.getByRole("button", { name: "Allow" }).click();
  await first.locator(".assistant", { hasText: "Over" }).waitFor();
  assert.equal(await first.locator(".tool.denied").count(), 1);
  await status(first, "idle");
  const live = await chat(first);
  await first.reload();
  await status(first, "idle");
  assert.deepEqual(await chat(first), live);
});

test("a subagent's calls are set in, ask like any other, and are there after a reload", async (t) => {
  const page = await open(t);
  const prompt = inline([{ text: "Aside" }, { tool: "Bash", input: { command: "touch three" } }], "Found");
  const input = { description: "Look", prompt, run_in_background: false };
  await send(page, `Delegate ${inline({ tool: "Agent", input }, "Over")}`);
  await page.locator(".inner .tool.waiting").waitFor();
  await page.reload();
  await page.locator(".inner .tool").getByRole("button", { name: "Allow" }).click();
  await page.locator(".assistant", { hasText: "Over" }).waitFor();
  await picture(page, "subagent");
  assert.deepEqual(await page.locator(".assistant:visible").allInnerTexts(), ["Over"]);
  await status(page, "idle");
  const live = await chat(page);
  await page.reload();
  await status(page, "idle");
  assert.deepEqual(await chat(page), live);
});

test("when the daemon dies the server ends, and after a new start the chat goes on", async (t) => {
  const page = await open(t);
  await send(page, "Before");
  await page.locator("#sessions a.current").waitFor();
  const daemons = execFileSync(SIDECAR_TEST_BINARY, ["daemon", "list"], { env, encoding: "utf8" });
  const [, pid] = /^panel-offline +(\d+)/m.exec(daemons);
  process.kill(Number(pid), "SIGKILL");
  assert.deepEqual(await once(server, "exit"), [1, null]);
  await startServer(address.port);
  await status(page, "asleep");
  await send(page, "After");
  await page.locator(".assistant", { hasText: "You said: After" }).waitFor();
  assert.deepEqual(await chat(page), ["Before", "You said: Before", "After", "You said: After"]);
});

test("Markdown is rendered, and HTML from the model and from tools stays text", async (t) => {
  const page = await open(t);
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await send(page, `Show some markup ${inline({ tool: "Bash", input: { command: `echo '${markup}'` } }, markup)}`);
  await page.locator(".assistant", { hasText: markup }).waitFor();
  assert.equal((await card(page, "Bash").locator("pre").textContent()).trim(), markup);
  await send(page, inline("**Strong** ![picture](/x.png) [link](javascript:alert(1))\n\n- one"));
  await page.locator(".assistant strong", { hasText: "Strong" }).waitFor();
  assert.equal(await page.locator('img, a[href^="javascript"]').count(), 0);
  await send(page, "/context");
  await page.locator(".system table").first().waitFor();
});

test("the stop button ends a turn, and a queued prompt shows after a reload", async (t) => {
  const page = await open(t);
  await send(page, `Think ${inline([{ text: "So far" }, { hang: true }])}`);
  await page.locator(".assistant", { hasText: "So far" }).waitFor();
  await Promise.all([page.waitForResponse("**/send"), send(page, "And then this")]);
  await page.reload();
  await page.locator(".user.queued", { hasText: "And then this" }).waitFor();
  await page.locator(".assistant", { hasText: /^So far\s*$/ }).waitFor();
  await page.click("#stop");
  await page.locator(".user.interrupted", { hasText: "And then this" }).waitFor();
  await status(page, "idle");
  assert.equal(await page.locator("#stop").isDisabled(), true);
});

test("the meters are true in the middle of a turn, and after a return to it", async (t) => {
  const page = await open(t);
  const reply = (tokens) => [
    { tool: "TaskList", input: {} },
    { usage: { input_tokens: tokens - 1, output_tokens: 1 } },
  ];
  await send(page, inline(reply(5000), [{ wait_for: `${root}/away` }, ...reply(7000)], { hang: true }));
  await page.locator("#tokens", { hasText: "5,000" }).waitFor();
  const url = page.url();
  await page.close();
  writeFileSync(`${root}/away`, "");
  const again = await open(t, url, "running");
  await again.locator("#tokens", { hasText: "7,000" }).waitFor();
  await again.click("#stop");
});

test("pasted code is sent as typed, and Enter twice sends it once", async (t) => {
  const page = await open(t);
  const code = "def f():\n    return 1\n\nf()";
  await send(page, code);
  await page.press("#prompt", "Enter");
  await page.locator(".turn").waitFor({ state: "attached" });
  assert.deepEqual(await page.locator(".user").allInnerTexts(), [code]);
});

test("a long build shows its end in colour, and stays where the user put it", async (t) => {
  const page = await open(t);
  const after = (name, line) => `until [ -e ${root}/${name} ]; do sleep 0.1; done; ${line}`;
  const steps = ["seq 200; printf '\\033[31mred\\033[0m\\n'", after("more", "echo more"), after("end", "echo end")];
  await send(page, inline({ tool: "Bash", input: { command: steps.join("; ") } }, "Built"));
  await page.getByRole("button", { name: "Allow" }).click();
  const box = page.locator(".terminal");
  assert.equal(await box.getByText("red").evaluate((span) => span.style.color), "rgb(187, 0, 0)");
  assert(await box.evaluate((pre) => pre.scrollTop > 0 && pre.scrollHeight - pre.scrollTop - pre.clientHeight < 4));
  await box.evaluate((pre) => pre.scrollTo(0, 100));
  writeFileSync(`${root}/more`, "");
  await box.getByText("more").waitFor();
  writeFileSync(`${root}/end`, "");
  await page.locator(".assistant", { hasText: "Built" }).waitFor();
  assert.equal(await box.evaluate((pre) => pre.scrollTop), 100);
});

test("a terminal's other escapes are not shown, and a progress bar keeps its colour", async (t) => {
  const page = await open(t);
  const command = String.raw`printf '\033]0;title\007\033[32m10%%\r100%%\033(B\033[m done\n' | tee out`;
  await send(page, inline({ tool: "Bash", input: { command } }, "Built"));
  await page.getByRole("button", { name: "Allow" }).click();
  await page.locator(".assistant", { hasText: "Built" }).waitFor();
  assert.equal((await page.locator(".terminal").textContent()).trim(), "100% done");
  assert.equal(
    await page
      .locator(".terminal")
      .getByText("100%")
      .evaluate((span) => span.style.color),
    "rgb(0, 187, 0)",
  );
});

test("a command in the background is shown, and can be stopped", async (t) => {
  const page = await open(t);
  const input = { command: "node -e 'setInterval(Date, 1000)'", description: "Serve", run_in_background: true };
  await send(page, inline({ tool: "Bash", input }, "Started"));
  await page.getByRole("button", { name: "Allow" }).click();
  await status(page, "working in the background");
  assert.equal(await page.locator("#stop").isEnabled(), true);
  await page.locator("#tasks li", { hasText: "Serve" }).getByRole("button").click();
  await status(page, "idle");
});

test("a subagent in the background is shown, and what it changes later can be undone", async (t) => {
  const page = await open(t);
  const prompt = inline([{ wait_for: `${root}/late` }, { tool: "Bash", input: { command: "touch late" } }], "Made");
  await send(page, inline({ tool: "Agent", input: { description: "Make", prompt, run_in_background: true } }, "Over"));
  await status(page, "working in the background");
  writeFileSync(`${root}/late`, "");
  await page.getByRole("button", { name: "Allow" }).click();
  await page.locator(".changes summary", { hasText: "late added" }).waitFor();
  await status(page, "idle");
  await page.getByRole("button", { name: "Undo" }).click();
  await page.getByText("Files restored: 1.").waitFor();
});

test("what changed while tests ran is undone when the user says so, and Redo brings all back", async (t) => {
  const page = await open(t);
  writeFileSync(`${root}/Makefile`, "test:\n\techo built >built\n");
  await send(page, inline({ tool: "Bash", input: { command: `touch named; make -f ${root}/Makefile test` } }, "Built"));
  const exist = () => ["named", "built"].map((name) => existsSync(`${root}/state/project/${name}`));
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  await press("Allow");
  await press("Undo");
  await page.getByText("Undo these too").waitFor();
  assert.deepEqual(exist(), [false, true]);
  await page.setViewportSize({ width: 360, height: 640 });
  await picture(page, "uncertain");
  await press("Undo these too");
  await page.getByText("Undo these too").waitFor({ state: "detached" });
  assert.deepEqual(exist(), [false, false]);
  await press("Redo");
  await page.getByText("Files restored: 2.").waitFor();
  assert.deepEqual(exist(), [true, true]);
});

test("at 360 pixels the chat has the window, and a question takes a free answer", async (t) => {
  const page = await open(t);
  await page.setViewportSize({ width: 360, height: 640 });
  const options = ["Tea", "Coffee"].map((label) => ({ label, description: "A drink." }));
  const questions = [{ question: "onsubmit", header: "Drink", multiSelect: false, options }];
  await send(page, inline({ tool: "AskUserQuestion", input: { questions } }, "{{tool_result}}"));
  await page.getByPlaceholder("your own words").fill("Cocoa");
  await picture(page, "narrow");
  assert.equal((await page.locator("main").boundingBox()).width, 360);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.getByRole("button", { name: "Answer" }).click();
  await page.locator(".assistant", { hasText: "Cocoa" }).waitFor();
  await page.getByRole("button", { name: "Chats", exact: true }).click();
  await page.locator("#sessions a.current").waitFor();
});

/** Writes a chat as a terminal's CLI would, and gives its id. */
function store(prompts) {
  const [cwd, sessionId] = [`${root}/state/project`, randomUUID()];
  const folder = `${root}/state/home/.claude/projects/${cwd.replace(/[^a-z0-9]/gi, "-")}`;
  mkdirSync(folder, { recursive: true });
  let parentUuid = null;
  for (const content of prompts) {
    const [uuid, timestamp, message] = [randomUUID(), new Date().toISOString(), { role: "user", content }];
    const line = JSON.stringify({ type: "user", uuid, parentUuid, sessionId, cwd, timestamp, message });
    writeFileSync(`${folder}/${sessionId}.jsonl`, `${line}\n`, { flag: "a" });
    parentUuid = uuid;
  }
  return sessionId;
}

test("more chats and earlier messages load", async (t) => {
  const page = await open(t);
  const sessionId = store(Array.from({ length: 120 }, (_, index) => `Prompt ${index}.`));
  for (let index = 0; index < 110; index++) store([`Chat ${index}`]);
  await page.reload();
  await page.click("#more");
  await page.click(`a[href$="${sessionId}"]`);
  await page.getByText("Prompt 119.").waitFor();
  const first = page.locator(".user", { hasText: "Prompt 0." });
  assert.equal(await first.count(), 0);
  while ((await first.count()) === 0) {
    const shown = await page.locator(".user").count();
    await page.click("#older");
    await page.locator(".user").nth(shown).waitFor();
  }
  assert.equal(await page.locator(".user").count(), 120);
});

test("a session that another process runs is shown as it goes on, and takes prompts once that has ended", async (t) => {
  const args = ["--offline-dir", `${root}/state/home`];
  const other = await Sidecar.spawn({ offline: true, args, env, cwd: `${root}/state/project` });
  t.after(() => other.close());
  const session = await other.start();
  await session.run("One");
  const page = await open(t, `${address.href}&session=${session.id}`, "running in a terminal");
  await session.run("Two");
  await page.locator(".assistant", { hasText: "You said: Two" }).waitFor();
  assert.equal(await page.locator("#prompt").isVisible(), false);
  await other.close();
  await send(page, "Three");
  await page.locator(".assistant", { hasText: "You said: Three" }).waitFor();
});

test("a busy port gets a sentence that says what to do", () => {
  const args = [SERVER, "--port", address.port, "--state", `${root}/state`];
  const { status, stderr } = spawnSync(process.execPath, args, { env, cwd: root, encoding: "utf8" });
  assert.deepEqual([status, stderr], [1, `Port ${address.port} is in use. Choose another with --port.\n`]);
});

test("it serves only its own page, and only with the token", async () => {
  const token = new URLSearchParams(address.hash.slice(1)).get("token");
  const list = async (headers) =>
    (await fetch(`${address.origin}/list`, { method: "POST", body: "{}", headers })).status;
  assert.equal(address.hostname, "127.0.0.1");
  assert.equal(await list({ Origin: address.origin, Authorization: `Bearer ${token}` }), 200);
  assert.equal(await list({ Origin: address.origin }), 403);
  assert.equal(await list({ Origin: address.origin, Authorization: `Bearer ${"0".repeat(token.length)}` }), 403);
  assert.equal(await list({ Origin: "http://127.0.0.1:1", Authorization: `Bearer ${token}` }), 403);
  assert.equal(await list({ Authorization: `Bearer ${token}` }), 403);
});
