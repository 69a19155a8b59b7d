// A terminal chat with approvals. Ctrl-C interrupts the turn, or quits when none runs. Arguments go to the sidecar.
import { createInterface } from "node:readline";
import { type Event, Sidecar, type wire } from "claude-sidecar";

interface Approval {
  request: wire.PermissionRequest;
  resolve(result: wire.PermissionResult): void;
}

/** Parallel tool calls and subagents can ask at the same time. The first is on screen. */
let approvals: Approval[] = [];
let busy = false;
let quitting = false;

const sidecar = await Sidecar.spawn({
  args: process.argv.slice(2),
  onEvent: show,
  onPermission: ask,
  onStderr: (text) => process.stderr.write(text),
});
await sidecar.request("session.open");
const terminal = createInterface({ input: process.stdin, output: process.stdout });

// Reading all events, and not only those of `sidecar.turn`, also shows the turns that background tasks start.
function show({ op, params }: Event): void {
  if (op === "turn.started") busy = true;
  if (op === "message.delta") process.stdout.write(params.text);
  if (op === "message.completed" && !params.parent_tool_id) console.log();
  if (op === "message.discarded") console.log(" [discarded]");
  if (op === "tool.started") console.log(`[${params.tool_name}]`);
  if (op === "turn.completed") {
    if (params.status !== "completed") console.log(`[${params.error?.message ?? params.status}]`);
    busy = false;
    prompt();
  }
}

function ask(request: wire.PermissionRequest, signal: AbortSignal): Promise<wire.PermissionResult> {
  return new Promise((resolve) => {
    if (approvals.push({ request, resolve }) === 1) prompt();
    signal.addEventListener("abort", () => {
      if (approvals[0]?.request === request) console.log("[withdrawn]");
      approvals = approvals.filter((approval) => approval.request !== request);
      prompt();
    });
  });
}

function prompt(): void {
  const request = approvals[0]?.request;
  if (quitting || (busy && !request)) return;
  terminal.setPrompt(request ? `Allow ${request.tool_name} ${JSON.stringify(request.input)}? [y/N] ` : "> ");
  terminal.prompt();
}

function submit(text: string): void {
  busy = true;
  sidecar.request("input.submit", { text }).catch((error: Error) => {
    console.log(`[${error.message}]`);
    busy = false;
    prompt();
  });
}

function interrupt(): void {
  if (busy) sidecar.request("turn.interrupt").catch((error: Error) => console.log(`[${error.message}]`));
  else terminal.close();
}

terminal.on("line", (line) => {
  const approval = approvals.shift();
  if (approval) approval.resolve({ behavior: /^y(es)?$/i.test(line.trim()) ? "allow" : "deny" });
  else if (line.trim()) submit(line);
  prompt();
});
terminal.on("close", () => {
  quitting = true;
  void sidecar.close();
});
// Ctrl-C is a key while readline owns the terminal, and else a signal. The client keeps that from the sidecar.
terminal.on("SIGINT", interrupt);
process.on("SIGINT", interrupt);
prompt();

process.exitCode = (await sidecar.wait()) ?? 1;
terminal.close();
