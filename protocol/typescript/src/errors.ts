import type { ErrorCode, Refusal } from "./wire.js";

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
