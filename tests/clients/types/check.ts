// Never run: tsc checks that the types accept what a later sidecar adds, and refuse a host's mistakes.
import { run, type Sidecar, tool, type wire } from "claude-sidecar";
import { z } from "zod";

const closed = { session_id: "s", reason: "later", later: 1 };
export const laterFrames: wire.SidecarFrame[] = [
  { kind: "event", op: "later.event", params: { later: 1 } },
  { kind: "request", id: 1, op: "later.request", params: { later: 1 } },
  { kind: "response", id: 1, error: { code: "later", message: "" } },
  { kind: "event", op: "session.closed", params: closed },
];
export const laterMember: wire.SessionClosed = closed;
export const laterStatus: wire.TurnStatus = "later";
export const laterMessage: wire.HistoryMessage = { id: "1", timestamp: "", role: "later", later: 1 };

export async function host(sidecar: Sidecar): Promise<string[]> {
  const texts = [(await sidecar.request("session.start")).session_id];
  for await (const event of sidecar.turn({ text: "Hi" })) {
    if (event.op === "message.delta") texts.push(event.params.text);
    // @ts-expect-error: the text is no number
    if (event.op === "message.delta") event.params.text satisfies number;
  }
  for (const message of (await sidecar.request("session.history")).messages) {
    if (message.role === "tool") texts.push(message.tool_name);
  }
  // @ts-expect-error: a misspelt option
  await sidecar.request("session.start", { disalowed_tools: [] });
  // @ts-expect-error: the params are required
  await sidecar.request("side.ask");
  // @ts-expect-error: the names that a host sends are a closed set
  sidecar.turn({ text: "Hi", mode: "later" });
  return texts;
}

declare function useSyncExternalStore<Snapshot>(
  subscribe: (onChange: () => void) => () => void,
  getSnapshot: () => Snapshot,
): Snapshot;

export async function typed(sidecar: Sidecar): Promise<number[]> {
  const input = z.object({ degrees: z.number() });
  const round = tool({ name: "round", description: "", input, run: ({ degrees }) => degrees.toFixed() });
  await using session = await sidecar.start({ tools: [round], output: input });
  const degrees = [(await run("Hi", { output: input })).output.degrees, (await session.context()).tokens];
  // @ts-expect-error: an interrupted turn has no output
  degrees.push((await session.send("Hi")).output.degrees);
  // @ts-expect-error: the input has no such member
  tool({ name: "round", description: "", input, run: ({ city }) => city });
  // @ts-expect-error: a misspelt option
  await run("Hi", { disalowed_tools: [] });
  await sidecar.start({ ...(await session.read()).grants, env: { SECRET: null } });
  const { subscribe, getSnapshot } = await session.timeline();
  degrees.push(useSyncExternalStore(subscribe, getSnapshot).length);
  // @ts-expect-error: no such mode
  await session.setPermissionMode("later");
  return degrees;
}
