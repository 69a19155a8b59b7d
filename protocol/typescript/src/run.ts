import type { StartOptions } from "./options.js";
import type { TurnResult } from "./outcome.js";
import type { Prompt } from "./session.js";
import { Sidecar } from "./sidecar.js";
import type { Limits } from "./turn.js";
import type { Options } from "./types.js";
import type { Submit } from "./wire.js";

/** The options of a session, and some of `Sidecar.spawn`. */
export type RunOptions<Output = unknown> = StartOptions<Output> &
  Limits &
  Pick<Submit, "literal"> &
  Pick<Options, "offline" | "daemon" | "command" | "args" | "onStderr" | "onError">;

/** Runs a prompt to its end, background agents included, on a sidecar of its own. Throws `TurnError` if it fails. */
export async function run<Output = unknown>(
  prompt: Prompt,
  options: RunOptions<Output> = {},
): Promise<TurnResult<Output>> {
  const { offline, daemon, command, args, onStderr, onError, ...rest } = options;
  rest.signal?.throwIfAborted();
  const sidecar = await Sidecar.spawn({ offline, daemon, command, args, onStderr, onError });
  try {
    return await sidecar.run(prompt, rest);
  } finally {
    await sidecar.close();
  }
}
