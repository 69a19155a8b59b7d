// From `turn.completed` to a result, or to the error that stands for it.
import { AbortError, TurnError } from "./errors.js";
import { check, type Schema } from "./schema.js";
import type { TurnCompleted } from "./wire.js";

const NOT_FAILED = ["completed", "interrupted", "merged", "deferred"];
const NO_OUTPUT = "noStructuredOutput";

/** How a turn ended. From `run`, it covers the turns that background agents caused too. */
export type TurnResult<Output = unknown> = TurnCompleted & {
  /** The structured answer, checked against the `output` schema. */
  output: Output;
};

interface Expected<Output> {
  schema: Schema<Output> | undefined;
  needsOutput?: boolean;
  /** Set if the host's signal or timeout interrupted the turn. */
  abort?: { reason: unknown };
}

/** Throws `TurnError` unless the turn went well. */
export async function resultOf<Output>(end: TurnCompleted, expected: Expected<Output>): Promise<TurnResult<Output>> {
  const { schema, needsOutput, abort } = expected;
  const given = end.structured_output;
  const checked = schema && given !== undefined ? await check(schema, given) : { value: given as Output };
  const result = { ...end, output: ("value" in checked ? checked.value : undefined) as Output };
  const code = errorCode(end);
  if (abort) throw new AbortError(abort.reason, result);
  if (code) throw new TurnError(code, end.error?.message ?? `the turn ended as ${end.status}`, result);
  if ("flaws" in checked) throw new TurnError("invalidOutput", checked.flaws, result);
  if (needsOutput && schema && given === undefined) {
    throw new TurnError(NO_OUTPUT, `the turn was ${end.status} before it gave its output`, result);
  }
  return result;
}

function errorCode(end: TurnCompleted): string | undefined {
  return NOT_FAILED.includes(end.status) ? undefined : (end.error?.code ?? "internal");
}

/** No session began and nothing was spent, so the result has the nil UUID for its ids. */
export function abortBeforeStart(reason: unknown): AbortError {
  const nil = "00000000-0000-0000-0000-000000000000";
  const usage = { input_tokens: 0, output_tokens: 0, cache_creation_tokens: 0, cache_read_tokens: 0, total_tokens: 0 };
  const spent = { usage, cost_usd: 0, duration_ms: 0, tool_calls: 0, tasks_running: [] };
  const result = { session_id: nil, turn_id: nil, status: "interrupted", text: "", output: undefined, ...spent };
  return new AbortError(reason, result);
}
