// The host of scripts/demo. It runs one turn on the sidecar that its arguments name, and shows each frame.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const PROMPT = "Run a command.";
const WIDTH = process.stdout.columns || 120;
/** Left out, so that what differs between the frames fits on a line. */
const IDS = ["session_id", "transcript_id", "turn_id", "message_id", "tool_id"];

function show(direction, { kind, id, op, params, result, error }) {
  const body = JSON.stringify(params ?? result ?? error, (key, value) => (IDS.includes(key) ? undefined : value));
  const name = [kind, id, op].filter((part) => part !== undefined).join(" ");
  const line = `${direction}  ${name.padEnd(24)} ${body}`;
  console.log(line.length > WIDTH ? `${line.slice(0, WIDTH - 3)}...` : line);
}

const [program, ...args] = process.argv.slice(2);
const sidecar = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const closed = once(sidecar, "close");
// A sidecar that can't start says why on stderr.
sidecar.stdin.on("error", () => {});

const requests = [
  { kind: "request", id: 1, op: "hello", params: { protocol: 1 } },
  { kind: "request", id: 2, op: "session.start", params: {} },
  { kind: "request", id: 3, op: "input.submit", params: { text: PROMPT } },
];

function sendNext() {
  const request = requests.shift();
  console.log();
  show("host -> sidecar", request);
  sidecar.stdin.write(`${JSON.stringify(request)}\n`);
}

console.log(
  "One turn on the real CLI with a scripted model. Each line is one JSON frame, shortened and without its ids.",
);
sendNext();
let outcome;
for await (const line of createInterface({ input: sidecar.stdout })) {
  const frame = JSON.parse(line);
  show("host <- sidecar", frame);
  if ((frame.kind === "response" && frame.id === 1 && frame.result) || frame.op === "session.ready") sendNext();
  if (frame.op === "turn.completed") outcome = frame.params;
  if (frame.op === "turn.completed" || frame.error) {
    console.log("\nThe host closes stdin, which ends the sidecar.");
    sidecar.stdin.end();
  }
}

const [code] = await closed;
if (code === 0 && outcome?.status === "completed") {
  console.log(`\nPrompt: ${PROMPT}\nAnswer: ${outcome.text}`);
} else {
  console.error(`demo: the turn did not complete: ${outcome?.error?.message ?? "the lines above say why"}`);
  process.exitCode = 1;
}
