import { ask, type Caller } from "./connection.js";
import type { Abortable, Result } from "./types.js";
import type { HistoryMessage } from "./wire.js";

export interface HistoryOptions extends Abortable {
  /** The history of the subagent that this call started. */
  tool_id?: string;
  /** Then pages are fetched as you read. Default: oldest first, which needs them all. */
  newest_first?: boolean;
}

/** From the newest page to the oldest, each fetched when it is needed. */
export async function* pages<O extends "session.list" | "session.history">(
  caller: Caller,
  op: O,
  { signal, ...params }: Abortable,
): AsyncGenerator<Result<O>, void, undefined> {
  let page = await ask<Result<O>>(caller, op, params, signal);
  yield page;
  while (page.next_cursor !== undefined) {
    page = await ask<Result<O>>(caller, op, { ...params, cursor: page.next_cursor }, signal);
    yield page;
  }
}

export async function* history(
  caller: Caller,
  { newest_first, ...params }: HistoryOptions & { session_id: string },
): AsyncGenerator<HistoryMessage, void, undefined> {
  const held: HistoryMessage[][] = [];
  for await (const { messages } of pages(caller, "session.history", params)) {
    if (newest_first) yield* messages.reverse();
    else held.push(messages);
  }
  yield* held.reverse().flat();
}
