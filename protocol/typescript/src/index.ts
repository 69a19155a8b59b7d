/// <reference lib="esnext.disposable" preserve="true" />
export { AbortError, ExitError, RequestError, ToolError, TurnError } from "./errors.js";
export type { Handlers, Hook, HookFunction } from "./handlers.js";
export type { AttachOptions, OpenOptions, ResumeOptions, SessionOptions, StartOptions } from "./options.js";
export type { TurnResult } from "./outcome.js";
export { type RunOptions, run } from "./run.js";
export type { Schema } from "./schema.js";
export type { Prompt, SendOptions, Session } from "./session.js";
export { Sidecar } from "./sidecar.js";
export type { Timeline, TimelineOptions } from "./timeline.js";
export { Content, type Tool, type ToolContext, tool } from "./tools.js";
export type { Turn } from "./turn.js";
export type { Callback, Event, Op, Options, Params, Result } from "./types.js";
export type * as wire from "./wire.js";
