// From `turn.completed` to a result, or to the error that stands for it.
import { AbortError, TurnError } from "./errors.js";
import { check, type Schema } from "./schema.js";
import type { TurnCompleted, Usage } from "./wire.js";

const NOT_FAILED = ["completed", "interrupted", "merged", "deferred"];
export const NO_OUTPUT = "noStructuredOutput";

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

export function errorCode(end: TurnCompleted): string | undefined {
  return NOT_FAILED.includes(end.status) ? undefined : (end.error?.code ?? "internal");
}

/** A turn and its follow-ups as one: the last answer, the last output, the first failure, and the sums. */
export function combine(first: TurnCompleted, followUps: TurnCompleted[]): TurnCompleted {
  const ends = [first, ...followUps];
  const newestFirst = [...ends].reverse();
  const withOutput = newestFirst.find((end) => end.structured_output !== undefined);
  // A turn that only starts an agent, or only notes its end, need not give the output as well.
  const failure = ends.find((end) => errorCode(end) && !(withOutput && errorCode(end) === NO_OUTPUT));
  const whole = { ...(failure ?? newestFirst[0] ?? first), turn_id: first.turn_id, usage: { ...first.usage } };
  if (errorCode(whole) && !failure) {
    whole.status = "completed";
    delete whole.error;
  }
  if (withOutput) whole.structured_output = withOutput.structured_output;
  whole.text = newestFirst.find((end) => end.text)?.text ?? "";
  const sum = (amount: (end: TurnCompleted) => number) => ends.reduce((total, end) => total + amount(end), 0);
  for (const name of ["cost_usd", "duration_ms", "tool_calls"] as const) whole[name] = sum((end) => end[name]);
  for (const name of Object.keys(whole.usage) as (keyof Usage)[]) whole.usage[name] = sum((end) => end.usage[name]);
  return whole;
}
