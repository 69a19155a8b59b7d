import type { TurnResult } from "./outcome.js";
import type { ErrorCode, Refusal, TurnErrorCode } from "./wire.js";

/** The sidecar refused a request, and goes on. */
export class RequestError extends Error {
  override readonly name = "RequestError";
  readonly code: ErrorCode;
  /** Details for programs, such as the `path` of a bad param. */
  readonly data: unknown;

  constructor({ code, message, data }: Refusal) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** The sidecar has ended, or could not be started. */
export class ExitError extends Error {
  override readonly name = "ExitError";
  /** `null` if a signal ended it, or if it never ran. */
  readonly exitCode: number | null;
  /** The end of its stderr. */
  readonly stderr: string;

  constructor(reason: string, exitCode: number | null, stderr: string) {
    super(stderr.trim() ? `${reason}; its stderr:\n${stderr.trimEnd()}` : reason);
    this.exitCode = exitCode;
    this.stderr = stderr;
  }
}

/** A turn failed. The session goes on. */
export class TurnError extends Error {
  override readonly name: string = "TurnError";
  /** A turn error of the protocol, or `invalidOutput` if the output does not fit its schema. */
  readonly code: TurnErrorCode;
  /** What the turn had done, and what that cost. */
  readonly result: TurnResult<unknown>;

  constructor(code: TurnErrorCode, message: string, result: TurnResult<unknown>, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
    this.result = result;
  }
}

/** A turn was interrupted by its `signal` or its `timeout_ms`. Its `code` is `aborted` or `timeout`. */
export class AbortError extends TurnError {
  override readonly name = "AbortError";

  constructor(reason: unknown, result: TurnResult<unknown>) {
    const timedOut = reason instanceof Error && reason.name === "TimeoutError";
    const message = timedOut ? "the turn was interrupted, since its timeout had passed" : "the turn was aborted";
    super(timedOut ? "timeout" : "aborted", message, result, { cause: reason });
  }
}

/** Throw it in a tool to tell the model of a failure that you expect. It is not reported as a mistake. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}
