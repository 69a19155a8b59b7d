// Live lists of what a screen shows.
import { AsyncResource } from "node:async_hooks";
import type { Activity } from "./activity.js";
import { ask, type Caller, IGNORE } from "./connection.js";
import type { Abortable, Event, Params } from "./types.js";
import type { Item, TimelinePage } from "./wire.js";

const LARGEST_PAGE = 10_000;

export type TimelineOptions = Omit<Params<"timeline.read">, "session_id" | "cursor" | "follow"> & Abortable;

/**
 * The items of one session, kept up to date until you close it. In React, write
 * `useSyncExternalStore(timeline.subscribe, timeline.getSnapshot)`.
 */
export interface Timeline extends Disposable {
  /** Calls the listener after each change, until the function that this gives is called. */
  readonly subscribe: (listener: () => void) => () => void;
  /** The items in their order. The list and each item stay the same objects until they change. */
  readonly getSnapshot: () => readonly Item[];
  readonly hasOlder: boolean;
  /** Why it follows no more, as when the sidecar has ended. The listeners hear of that too. */
  readonly failure: Error | undefined;
  /** Adds the page before the oldest item, if there is one. */
  loadOlder(): Promise<void>;
  /** Stops following. The items stay. */
  close(): void;
}

class LiveList implements Timeline {
  failure: Error | undefined;
  readonly #listeners = new Set<() => void>();
  #byId = new Map<string, Item>();
  #snapshot: readonly Item[] | undefined;
  #cursor: string | undefined;
  #release: (() => void) | undefined;

  constructor(
    readonly owner: Timelines,
    readonly caller: Caller,
    readonly params: Params<"timeline.read">,
  ) {}

  readonly subscribe = (listener: () => void) => {
    const entry = AsyncResource.bind(() => listener());
    this.#listeners.add(entry);
    this.#keepAlive();
    return () => {
      this.#listeners.delete(entry);
      this.#keepAlive();
    };
  };

  readonly getSnapshot = () => {
    this.#snapshot ??= [...this.#byId.values()].sort((one, other) => one.order - other.order);
    return this.#snapshot;
  };

  get hasOlder(): boolean {
    return this.#cursor !== undefined;
  }

  async loadOlder(): Promise<void> {
    const cursor = this.#cursor;
    if (cursor === undefined) return;
    const add = (page: TimelinePage) => this.#cursor === cursor && this.hold(page, this.#byId);
    await ask(this.caller, "timeline.read", { ...this.params, only: undefined, cursor }, undefined, add);
  }

  close(): void {
    const { session_id } = this.params;
    const isLast = this.owner.followed.delete(this) && this.owner.of(session_id).length === 0;
    if (isLast) this.caller.call("timeline.unfollow", { session_id }, IGNORE);
    this.#keepAlive();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  hold(page: TimelinePage, newer: Iterable<[string, Item]> = []): void {
    this.params.session_id = page.session_id;
    this.#cursor = page.next_cursor;
    this.#byId = new Map([...page.items.map((item) => [item.id, item] as const), ...newer]);
    this.#announce();
  }

  apply({ op, params }: Event): void {
    if (op === "item.updated") this.#byId.set(params.item.id, params.item);
    if (op === "item.removed") this.#byId.delete(params.id);
    if (op === "item.delta") {
      const item = this.#byId.get(params.id);
      if (!item) return;
      this.#byId.set(params.id, { ...item, text: item.text + params.text });
    }
    this.#announce();
  }

  readAgain(): void {
    const limit = Math.min(Math.max(this.#byId.size, this.params.limit ?? 100), LARGEST_PAGE);
    const settle = { resolve: (page: TimelinePage) => this.hold(page), reject: (error: Error) => this.fail(error) };
    this.caller.call("timeline.read", { ...this.params, limit, follow: true }, settle);
  }

  fail(error: Error): void {
    if (!this.owner.followed.delete(this)) return;
    this.failure = error;
    this.#keepAlive();
    this.#announce();
  }

  #announce(): void {
    this.#snapshot = undefined;
    for (const listener of [...this.#listeners]) this.owner.observe(listener);
  }

  #keepAlive(): void {
    const release = this.#release;
    this.#release = this.#listeners.size > 0 && this.owner.followed.has(this) ? this.owner.activity.hold() : undefined;
    release?.();
  }
}

/** The timelines that one sidecar's host follows. */
export class Timelines {
  readonly followed = new Set<LiveList>();

  /** `observe` calls a listener of the host, and reports what that throws. */
  constructor(
    readonly activity: Activity,
    readonly observe: (listener: () => void) => void,
  ) {}

  async follow(caller: Caller, session_id: string, { signal, ...options }: TimelineOptions = {}): Promise<Timeline> {
    const list = new LiveList(this, caller, { ...options, session_id });
    // Listed before it asks, so that another one's `close` does not end the following meanwhile.
    this.followed.add(list);
    try {
      await ask(caller, "timeline.read", { ...list.params, follow: true }, signal, (page) => list.hold(page));
    } catch (error) {
      list.close();
      throw error;
    }
    return list;
  }

  of(sessionId: unknown): LiveList[] {
    return [...this.followed].filter((list) => list.params.session_id === sessionId);
  }

  deliver(event: Event, sessionId: string | undefined): void {
    if (event.op.startsWith("item.")) for (const list of this.of(sessionId)) list.apply(event);
  }

  /** Following ends with a link, so a new link needs this. */
  readAgain(): void {
    for (const list of this.followed) list.readAgain();
  }

  end(error: Error): void {
    for (const list of this.followed) list.fail(error);
  }
}
