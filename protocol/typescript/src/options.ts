// What opens a session: the protocol's options under their own names, with functions for tools and hooks.
import type { Handlers } from "./handlers.js";
import type { Schema } from "./schema.js";
import type { Abortable } from "./types.js";
import type { Open, Resume, Start } from "./wire.js";

interface Opening<Output> extends Handlers, Abortable {
  /** The schema of each turn's answer. */
  output?: Schema<Output>;
}

export type SessionOptions<Output = unknown> = Omit<Start, "session_id" | "tools" | "hooks" | "callbacks"> &
  Opening<Output>;

export type StartOptions<Output = unknown> = SessionOptions<Output> & Pick<Start, "session_id">;

export type OpenOptions<Output = unknown> = SessionOptions<Output> & Omit<Open, keyof Start>;

export type ResumeOptions<Output = unknown> = SessionOptions<Output> & Omit<Resume, keyof Start>;

export interface AttachOptions<Output = unknown> extends Opening<Output> {
  /** Send the events after this one again. Default: those of the running turn. */
  after_seq?: number;
  /** Only see the events, and get no requests. */
  watch?: boolean;
}
