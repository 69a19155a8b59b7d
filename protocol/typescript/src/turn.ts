import type { Event } from "./types.js";

/** The events of one turn, kept until the host reads them. */
export class Turn {
  #unread: Event[] = [];
  #failure: Error | undefined;
  #wake = () => {};
  #abandoned = false;

  push(event: Event): void {
    if (!this.#abandoned) this.#unread.push(event);
    this.#wake();
  }

  fail(error: Error): void {
    this.#failure = error;
    this.#wake();
  }

  async *events(): AsyncGenerator<Event, void, undefined> {
    try {
      for (;;) {
        for (const event of this.#unread.splice(0)) {
          yield event;
          if (event.op === "turn.completed") return;
        }
        if (this.#unread.length > 0) continue;
        if (this.#failure) throw this.#failure;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      this.#abandoned = true;
    }
  }
}
