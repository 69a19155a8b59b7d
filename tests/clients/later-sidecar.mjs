// A sidecar of the future, which sends what no client knows yet. The turn's text is the host's answer to its request.
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ ...frame, later: true }));
const scope = { session_id: "s", turn_id: "t" };

for await (const line of createInterface({ input: process.stdin })) {
  const { kind, id, op, ...answer } = JSON.parse(line);
  if (op === "hello") {
    send({ kind: "response", id, result: { protocol: 1, later: true } });
  } else if (op === "input.submit") {
    send({ kind: "response", id, result: { turn_id: "t" } });
    send({ kind: "later" });
    send({ kind: "event", op: "later.event", params: scope });
    send({ kind: "request", id: 1, op: "later.request", params: scope });
  } else if (kind === "response") {
    send({ kind: "event", op: "turn.completed", params: { ...scope, status: "later", text: JSON.stringify(answer) } });
  } else {
    send({ kind: "response", id, error: { code: "later", message: "Not yet." } });
  }
}
