// Stands between a client and the real sidecar, and spoils their link as a scenario's `link` says:
//   later      adds what a later sidecar might: events, members, names and history roles
//   earlier    takes from the greeting what a daemon of release 0.1 lacks
//   noise      writes a line that is no frame, as a shell's greeting over ssh does
//   cut_at     a pattern: the first line of either side that fits it is lost, and so is the link
//   deaf_at    a pattern: from the first line of the sidecar that fits it until the cut, its lines are lost
//   refusals   after the cut, so many attempts at a new link fail
//   forgets    after the cut, the daemon does not know the host, as if very many others had come and gone
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, statSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [faults, ...args] = process.argv.slice(2);
const { later, earlier, noise, cut_at, deaf_at, refusals = 0, forgets } = JSON.parse(faults);
const wasCut = existsSync("link-cut");
if (wasCut) appendFileSync("link-cut", "x");
if (wasCut && statSync("link-cut").size <= refusals) process.exit(255);
if (noise) console.log("Welcome to the server");

const sidecar = spawn("claude-sidecar", args, { stdio: ["pipe", "pipe", "inherit"] });
sidecar.on("close", (code) => process.stdout.write("", () => process.exit(code ?? 1)));
sidecar.stdin.on("error", () => {});

function cutAt(line) {
  if (wasCut || !cut_at || !new RegExp(cut_at).test(line)) return;
  writeFileSync("link-cut", "");
  process.exit(255);
}

function fromLater(line) {
  const frame = { ...JSON.parse(line), later: true };
  const payload = frame.params ?? frame.result ?? frame.error;
  payload.later = { nested: [1] };
  if (frame.op === "turn.started") payload.origin = "later";
  if (payload.messages && !payload.next_cursor) payload.messages.unshift({ id: "1", timestamp: "", role: "unknown" });
  const event = {
    kind: "event",
    op: "later.event",
    params: { session_id: payload.session_id, turn_id: payload.turn_id },
  };
  return [frame, { kind: "later" }, event].map((each) => JSON.stringify(each)).join("\n");
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    cutAt(line);
    sidecar.stdin.write(`${wasCut && forgets ? line.replace(/"host_id": ?"/, "$&other-") : line}\n`);
  })
  .on("close", () => sidecar.stdin.end());
let isDeaf = false;
createInterface({ input: sidecar.stdout }).on("line", (line) => {
  cutAt(line);
  isDeaf ||= !wasCut && deaf_at !== undefined && new RegExp(deaf_at).test(line);
  if (earlier) line = line.replace(/,"received_ids":\[\]/, "");
  if (!isDeaf) console.log(later ? fromLater(line) : line);
});
