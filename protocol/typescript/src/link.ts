import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { ExitError } from "./errors.js";

const STDERR_TAIL_CHARS = 16_384;
/** After the exit, how long a process that the command left behind may hold its pipes open. */
const PIPE_GRACE_MS = 1000;

export interface Command {
  program: string;
  args: readonly string[];
  cwd?: string;
  env?: Record<string, string | undefined>;
  onStderr?: (text: string) => void;
}

/** The sidecar's process, as frames in and out. */
export class Link {
  /** Resolves once the last frame is delivered, with the error for whatever is still open. */
  readonly ended: Promise<ExitError>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #onFrame: (frame: object) => void;
  #unfinishedLine = "";
  #stderr = "";
  #keepsAlive = true;
  #fault: string | undefined;

  constructor(command: Command, onFrame: (frame: object) => void) {
    this.#onFrame = onFrame;
    const child = spawn(command.program, command.args, {
      cwd: command.cwd,
      env: command.env,
      // Out of the terminal's reach, so that Ctrl-C is the host's to handle. End of stdin still ends it with the host.
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    this.#child = child;
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => {
        const place = command.cwd === undefined ? "" : ` in ${command.cwd}`;
        this.#fault ??= `could not be started${place} (${error.message}); install it, or give its path as \`command\``;
      });
      child.on("exit", () => {
        const closePipes = () => {
          for (const pipe of child.stdio) pipe?.destroy();
        };
        // The immediate comes after one more read, in case the event loop was blocked.
        setTimeout(() => setImmediate(closePipes), PIPE_GRACE_MS).unref();
      });
      child.on("close", (code, signal) => {
        const reason = this.#fault ?? (signal ? `was ended by ${signal}` : `exited with code ${code}`);
        resolve(new ExitError(`the sidecar ${reason}`, child.pid === undefined ? null : code, this.#stderr));
      });
    });
    // A failed write means that the process is ending, which `ended` reports with the cause.
    child.stdin.on("error", () => {});
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#read(text));
    child.stdout.on("end", () => this.close());
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_TAIL_CHARS);
      command.onStderr?.(text);
    });
  }

  /** Throws if the frame is not JSON. */
  send(frame: object): void {
    const line = `${JSON.stringify(frame)}\n`;
    if (this.#child.stdin.writable) this.#child.stdin.write(line);
  }

  close(): void {
    this.#child.stdin.end();
  }

  terminate(): void {
    this.close();
    this.#child.kill();
  }

  /** Whether the process and its pipes keep Node running. If Node exits, the end of stdin ends the sidecar. */
  keepAlive(keep: boolean): void {
    // Bun counts the calls, so one too many would keep it running for ever.
    if (keep === this.#keepsAlive) return;
    this.#keepsAlive = keep;
    for (const handle of [this.#child, ...(this.#child.stdio as unknown as Socket[])]) {
      // Under Bun, not every pipe has these.
      if (keep) handle.ref?.();
      else handle.unref?.();
    }
  }

  #read(text: string): void {
    const pieces = text.split("\n");
    pieces[0] = this.#unfinishedLine + pieces[0];
    this.#unfinishedLine = pieces.pop() ?? "";
    for (const line of pieces) {
      if (this.#fault !== undefined || line.trim() === "") continue;
      const frame = parse(line);
      if (frame) {
        this.#onFrame(frame);
      } else {
        this.#fault = `command wrote a line that is no frame: ${line.slice(0, 200)}`;
        this.terminate();
      }
    }
  }
}

function parse(line: string): object | undefined {
  try {
    const frame = JSON.parse(line);
    return typeof frame?.kind === "string" ? frame : undefined;
  } catch {
    return undefined;
  }
}
