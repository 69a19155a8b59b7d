// A screen with Zed on it, in throwaway folders. Each agent's frames are copied to files, which the test waits on.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const { ZED_EDITOR, ZED_PICTURES, SIDECAR_TEST_BINARY: BINARY, SIDECAR_TEST_CLI: CLI } = process.env;
assert(ZED_EDITOR && ZED_PICTURES && BINARY && CLI, "run this with scripts/test-zed");
const DRIVERS = "/usr/share/vulkan/icd.d";
const DEADLINE_MS = 90_000;
/** Nothing tells when Zed has drawn, and the screen has two frames a second. */
const DRAW_MS = 2500;

export class Desktop {
  root = mkdtempSync("/tmp/zed-");
  #processes = [];
  #env = {
    PATH: process.env.PATH,
    HOME: `${this.root}/home`,
    TMPDIR: `${this.root}/tmp`,
    XDG_RUNTIME_DIR: `${this.root}/tmp`,
    SHELL: "/bin/sh",
    CLAUDE_CODE_EXECUTABLE: CLI,
    ZED_ALLOW_EMULATED_GPU: "1",
    ZED_ALLOW_ROOT: "true",
    VK_ICD_FILENAMES: `${DRIVERS}/${readdirSync(DRIVERS).find((name) => name.startsWith("lvp_icd"))}`,
  };

  constructor(t) {
    mkdirSync(`${this.root}/tmp`, { mode: 0o700 });
    mkdirSync(ZED_PICTURES, { recursive: true });
    t.after(async () => {
      for (const child of this.#processes.reverse()) await this.end(child, "SIGTERM");
      spawnSync(BINARY, ["daemon", "stop", "zed"], { env: this.#env });
      rmSync(this.root, { recursive: true, maxRetries: 20 });
    });
  }

  read = (name) => (existsSync(`${this.root}/${name}`) ? readFileSync(`${this.root}/${name}`, "utf8") : "");

  write(name, content = "") {
    const path = `${this.root}/${name}`;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }

  /** `agents` has the further flags of each agent, and `keys` Zed's action for each key. */
  configure(agents, keys) {
    const flags = [`--offline=${this.root}/script.json`, `--offline-dir=${this.root}/kept`];
    const tap = `tee -a ${this.root}/from-zed | "$@" | tee -a ${this.root}/from-agent`;
    const server = (more) => ({
      type: "custom",
      command: "sh",
      args: ["-c", tap, "sh", BINARY, "acp", ...flags, ...more],
    });
    this.write("home/.config/zed/keymap.json", [{ bindings: keys }]);
    this.write("home/.config/zed/settings.json", {
      telemetry: { diagnostics: false, metrics: false },
      auto_update: false,
      enable_language_server: false,
      server_url: "http://127.0.0.1:1",
      session: { trust_all_worktrees: true },
      agent_servers: Object.fromEntries(Object.entries(agents).map(([name, more]) => [name, server(more)])),
    });
  }

  #spawn(program, args, stdout = "ignore") {
    const child = spawn(program, args, { env: this.#env, stdio: ["ignore", stdout, "ignore"] });
    this.#processes.push(child);
    return child;
  }

  #run = (program, ...args) => execFileSync(program, args, { env: this.#env, encoding: "utf8" });

  async end(child, signal) {
    if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
  }

  /** With Composite the window stays black, and at a usual frame rate software rendering starves Zed of its input. */
  async startScreen() {
    const args = ["-displayfd", "1", "-screen", "0", "1280x860x24", "-extension", "Composite", "-noreset"];
    this.#env.DISPLAY = `:${String((await once(this.#spawn("Xvfb", args, "pipe").stdout, "data"))[0]).trim()}`;
    this.#run("xrandr", "--newmode", "slow", "2.2016", ...Array(4).fill("1280"), ...Array(4).fill("860"));
    this.#run("xrandr", "--addmode", "screen", "slow");
    this.#run("xrandr", "--output", "screen", "--mode", "slow");
    this.#spawn("openbox", []);
  }

  async startZed(...paths) {
    const zed = this.#spawn(ZED_EDITOR, paths);
    const search = () => spawnSync("xdotool", ["search", "--name", "work"], { env: this.#env }).status === 0;
    await this.until(search);
    await pause(3 * DRAW_MS);
    return zed;
  }

  async press(key) {
    this.#run("xdotool", "key", key.replaceAll("-", "+"));
    await pause(DRAW_MS);
  }

  async type(text) {
    this.#run("xdotool", "type", "--delay", "30", text);
    await this.press("Return");
  }

  async picture(name, draws = 1) {
    await pause(draws * DRAW_MS);
    this.#run("import", "-window", "root", `${ZED_PICTURES}/${name}.png`);
  }

  count = (file, text) => this.read(file).split(text).length - 1;

  async until(holds) {
    for (const began = Date.now(); !holds(); await pause(200)) {
      if (Date.now() - began < DEADLINE_MS) continue;
      await this.picture("failure");
      for (const name of ["from-zed", "from-agent"]) writeFileSync(`${ZED_PICTURES}/${name}`, this.read(name));
      assert.fail(`never: ${holds}; see ${ZED_PICTURES}`);
    }
  }
}
