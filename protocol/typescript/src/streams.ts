import type { Members } from "./connection.js";
import type { Event } from "./types.js";

/** Events that wait until the host reads them. */
export class EventStream {
  #unread: Event[] = [];
  #end: { error: Error | undefined } | undefined;
  #wake = () => {};
  #abandoned = false;

  push(event: Event): void {
    if (!this.#abandoned) this.#unread.push(event);
    this.#wake();
  }

  end(error?: Error): void {
    this.#end = { error };
    this.#wake();
  }

  /** Once its reader has left, the stream keeps nothing more. */
  async *read(): AsyncGenerator<Event, void, undefined> {
    try {
      for (;;) {
        for (const event of this.#unread.splice(0)) yield event;
        if (this.#unread.length > 0) continue;
        if (this.#end?.error) throw this.#end.error;
        if (this.#end) return;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      this.#abandoned = true;
    }
  }
}

/** The turns of `Sidecar.turn`, by session too: a host that picks its own turn ids may use one in several. */
export class TurnStreams {
  readonly #streams = new Map<string, EventStream>();
  /** The id that events carry, for each id that names an open session. */
  readonly #sessionIds = new Map<string, string>();

  add(sessionId: string | null | undefined, turnId: string, stream: EventStream): void {
    this.#streams.set(`${this.sessionOf(sessionId) ?? ""}/${turnId}`, stream);
  }

  /** The id that events carry for the session that a request names. */
  sessionOf(named: string | null | undefined): string | undefined {
    return this.#sessionIds.get(canonical(named ?? ""));
  }

  deliver(event: Event, { session_id, turn_id }: Members): void {
    if (event.op === "session.ready" || event.op === "session.updated") {
      const state = event.params;
      for (const id of [state.session_id, state.transcript_id]) this.#sessionIds.set(canonical(id), state.session_id);
    } else if (event.op === "session.closed") {
      for (const [name, known] of this.#sessionIds) if (known === session_id) this.#sessionIds.delete(name);
    }
    for (const key of [`${session_id}/${turn_id}`, `/${turn_id}`]) {
      const stream = this.#streams.get(key);
      if (!stream) continue;
      stream.push(event);
      if (event.op === "turn.completed") this.#end(key);
      return;
    }
  }

  fail(error: Error, sessionId = ""): void {
    for (const key of this.#streams.keys()) if (key.startsWith(sessionId) || key.startsWith("/")) this.#end(key, error);
  }

  #end(key: string, error?: Error): void {
    this.#streams.get(key)?.end(error);
    this.#streams.delete(key);
  }
}

/** A UUID as events spell it. The sidecar takes one in either case, with or without dashes, in braces or as a URN. */
export function canonical(uuid: string): string {
  const digits = uuid.toLowerCase().replace(/urn:uuid:|[-{}]/g, "");
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
