// Lets the CLI's OpenTelemetry spans join the caller's trace.
import type { TraceContext } from "./wire.js";

/** OpenTelemetry shares these globally, so that any number of copies of its API agree. So this needs no copy at all. */
const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

interface Span {
  spanContext(): { traceId: string; spanId: string; traceFlags: number; traceState?: { serialize(): string } };
}

interface Api {
  context?: { active(): { getValue(key: symbol): Span | undefined } };
}

export function currentTrace(): TraceContext | undefined {
  const span = (globalThis as { [API]?: Api })[API]?.context?.active().getValue(SPAN)?.spanContext();
  // A span that belongs to no trace has ids of zeros.
  if (!span || /^0*$/.test(span.traceId)) return undefined;
  const flags = span.traceFlags.toString(16).padStart(2, "0");
  return { traceparent: `00-${span.traceId}-${span.spanId}-${flags}`, tracestate: span.traceState?.serialize() };
}
