import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  type Caller,
  Connection,
  IGNORE,
  type Listener,
  type Members,
  type RequestFrame,
  type ResponseFrame,
  type Settle,
} from "./connection.js";
import { ExitError, RequestError } from "./errors.js";
import type { Command } from "./link.js";
import { canonical } from "./streams.js";
import type { Event } from "./types.js";
import type { Attached, Greeting, State } from "./wire.js";

/** After a broken protocol, which a resend would break again, and after `daemon stop`. */
const FINAL_EXIT_CODES: unknown[] = [2, 4];
const RETRY_MS = 300_000;
const HELLO_MS = 30_000;
const LONGEST_PAUSE_MS = 5000;
const OLD_DAEMON = "the daemon is of release 0.1; end it with `claude-sidecar daemon stop NAME` once it has no work";
const JOINING_OPS = ["session.open", "session.start", "session.resume", "session.attach"];

interface Call {
  op: string;
  params: Members;
  settle: Settle;
  wasSent?: boolean;
}

export interface DaemonListener extends Listener {
  /** Hears of a session whose events were lost, with its state unless it is gone. */
  onGap(sessionId: string, error: Error, state?: State): void;
  /** Hears of a request of the daemon that ended within such a gap. */
  onWithdrawn(id: number): void;
  /** Hears that a lost link has been made again. */
  onRelink?(): void;
}

/** A connection to a daemon that outlives its links. The daemon runs no request twice, so all that is open is resent. */
export class DaemonConnection implements Caller {
  readonly ended: Promise<ExitError>;
  readonly #command: Command;
  readonly #listener: DaemonListener;
  readonly #hostId = randomUUID();
  readonly #closing = new AbortController();
  readonly #open = new Map<number, Call>();
  /** The daemon's requests. Each is kept until its work ends, since its answer may be lost. */
  readonly #asked = new Map<number, { params: Members; response?: ResponseFrame }>();
  /** For each session, the params of the `session.attach` that would go on where its events stopped. */
  readonly #places = new Map<string, { after_seq: unknown; watch: unknown }>();
  /** Ids count on from link to link. Each link's `hello` has the id 1. */
  #lastId = 1;
  #receiptsSeen = 0;
  #connection: Connection;
  #daemon: Greeting["daemon"];
  #isUp = false;
  #keepsAlive = true;
  #exit: ExitError | undefined;
  #resolveEnded!: (exit: ExitError) => void;

  constructor(command: Command, listener: DaemonListener) {
    this.#command = command;
    this.#listener = listener;
    this.#connection = this.#connect();
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
  }

  async open(): Promise<Greeting> {
    const hello = await this.#connection.open({ host_id: this.#hostId, open_ids: [] });
    if (!hello.received_ids) {
      this.#connection.close();
      await this.#connection.ended;
      throw new RequestError({ code: "unsupportedVersion", message: OLD_DAEMON });
    }
    this.#daemon = hello.daemon;
    this.#isUp = true;
    return hello;
  }

  call(op: string, params: object | undefined, settle: Settle): () => void {
    const id = ++this.#lastId;
    // A copy, since only the same params make a repeat.
    const call: Call = { op, params: JSON.parse(JSON.stringify(params ?? {})), settle };
    if (this.#exit) {
      settle.reject(this.#exit);
    } else {
      this.#open.set(id, call);
      if (this.#isUp) this.#send(id, call);
    }
    return () => {
      if (!call.wasSent) this.#reject(id, new RequestError({ code: "cancelled", message: "it was aborted" }));
      else if (this.#open.has(id)) this.call("request.cancel", { id }, IGNORE);
    };
  }

  respond(response: ResponseFrame): void {
    this.#connection.respond(response);
    const asked = this.#asked.get(response.id);
    if (asked) asked.response = response;
  }

  keepAlive(keep: boolean): void {
    this.#keepsAlive = keep;
    this.#connection.keepAlive(keep);
  }

  close(): void {
    this.#closing.abort();
    if (this.#isUp) this.#connection.close();
    else this.#connection.terminate();
  }

  #connect(): Connection {
    return new Connection(this.#command, {
      onFrame: (frame) => this.#receive(frame),
      onEnd: (exit) => void this.#loseLink(exit),
    });
  }

  #send(id: number, call: Call): void {
    call.wasSent = true;
    this.#connection.send(id, call.op, call.params, {
      resolve: (result) => this.#resolve(id, call, result),
      reject: (error) => {
        if (!(error instanceof ExitError)) this.#reject(id, error);
      },
    });
  }

  #resolve(id: number, { op, params, settle }: Call, result: Members): void {
    this.#open.delete(id);
    // An open of a session that this host holds leaves its events as they go.
    const isHeld = result.how === "attached" && this.#places.has(result.session_id ?? "");
    if (JOINING_OPS.includes(op) && !isHeld) this.#notePlace(params, result);
    if (op === "session.detach") this.#forget(canonical(params.session_id ?? [...this.#places.keys()][0] ?? ""));
    settle.resolve(result as never);
  }

  #reject(id: number, error: Error): void {
    const call = this.#open.get(id);
    this.#open.delete(id);
    call?.settle.reject(error);
  }

  #notePlace({ after_seq = 0, watch }: Members, { session_id = "", complete, turn_id, seq }: Members): void {
    // If the running turn so far follows, its events tell how far this host has got.
    if (seq !== undefined && !complete) after_seq = turn_id ? undefined : seq;
    this.#places.set(session_id, { after_seq, watch });
  }

  #forget(sessionId: string): void {
    this.#places.delete(sessionId);
    for (const [id, asked] of this.#asked) if (asked.params.session_id === sessionId) this.#asked.delete(id);
  }

  #receive(frame: Event | RequestFrame): void {
    if (frame.kind === "request") {
      const asked = this.#asked.get(frame.id);
      if (asked) {
        // Its callback still runs, or has answered. It must not run twice.
        if (asked.response) this.#connection.respond(asked.response);
        return;
      }
      this.#asked.set(frame.id, { params: frame.params });
    } else if (frame.kind === "event") {
      this.#note(frame.op, frame.params ?? {});
    }
    this.#listener.onFrame(frame);
  }

  #note(op: string, params: Members): void {
    const { session_id = "", tool_id, seq } = params;
    const place = this.#places.get(session_id);
    if (place && seq !== undefined) place.after_seq = seq;
    if (op === "peer.receipt") this.#receiptsSeen++;
    if (op === "request.cancelled") this.#asked.delete(params.id as number);
    if (op === "tool.completed" || op === "turn.completed") {
      for (const [id, asked] of this.#asked) {
        const isSameWork = asked.params.session_id === session_id && asked.params.tool_id === tool_id;
        if (asked.response && isSameWork) this.#asked.delete(id);
      }
    }
    if (op === "session.closed") this.#forget(session_id);
  }

  async #loseLink(exit: ExitError): Promise<void> {
    if (!this.#isUp) return;
    this.#isUp = false;
    const hasNothingOpen = this.#places.size === 0 && this.#open.size === 0;
    const isOver = FINAL_EXIT_CODES.includes(exit.exitCode) || (exit.exitCode === 0 && hasNothingOpen);
    if (!isOver && (await this.#reconnect())) return;
    this.#exit = exit;
    this.#listener.onEnd(exit);
    for (const id of this.#open.keys()) this.#reject(id, exit);
    this.#resolveEnded(exit);
  }

  /** Tells whether it found the same daemon again. */
  async #reconnect(): Promise<boolean> {
    const { signal } = this.#closing;
    const deadline = performance.now() + RETRY_MS;
    for (let pause = 100; !signal.aborted && performance.now() < deadline; pause *= 2) {
      const connection = this.#connect();
      this.#connection = connection;
      const timer = setTimeout(() => connection.terminate(), HELLO_MS);
      const open_ids = [...this.#open].filter(([, call]) => call.wasSent).map(([id]) => id);
      const params = { host_id: this.#hostId, open_ids, receipts_seen: this.#receiptsSeen };
      try {
        const hello = await connection.open(params).finally(() => clearTimeout(timer));
        // If it differs, the daemon died, and this is a new one.
        if (signal.aborted || !isDeepStrictEqual(hello.daemon, this.#daemon)) break;
        this.#catchUp(open_ids, hello.received_ids);
        return true;
      } catch (error) {
        if (!(error instanceof ExitError)) break;
        await sleep(Math.min(pause, LONGEST_PAUSE_MS), undefined, { signal }).catch(() => {});
      }
    }
    this.#connection.close();
    await this.#connection.ended;
    return false;
  }

  #catchUp(openIds: number[], receivedIds: Greeting["received_ids"]): void {
    for (const id of receivedIds ? [] : openIds) {
      const message = `the daemon no longer knows this host, and ${this.#open.get(id)?.op} may have happened`;
      this.#reject(id, new RequestError({ code: "linkLost", message }));
    }
    for (const { response } of this.#asked.values()) if (response) this.#connection.respond(response);
    // The response to a prompt comes before the events of its turn, which the attach brings.
    const goesFirst = (id: number, call: Call) => call.op === "input.submit" && receivedIds?.includes(id);
    for (const [id, call] of this.#open) if (goesFirst(id, call)) this.#send(id, call);
    for (const [session_id, place] of this.#places) this.#reattach({ session_id, ...place });
    for (const [id, call] of this.#open) if (!goesFirst(id, call)) this.#send(id, call);
    this.#isUp = true;
    this.#connection.keepAlive(this.#keepsAlive);
    this.#listener.onRelink?.();
  }

  #reattach(params: Members & { session_id: string }): void {
    const { session_id } = params;
    const resolve = (attached: Attached) => {
      if (attached.complete) return;
      this.#notePlace(params, { ...attached });
      for (const [id, asked] of this.#asked) {
        if (asked.params.session_id !== session_id || attached.open_requests?.includes(id)) continue;
        this.#asked.delete(id);
        this.#listener.onWithdrawn(id);
      }
      const message = "the daemon no longer has the events from while the link was down; read the session's history";
      this.#listener.onGap(session_id, new RequestError({ code: "eventsLost", message }), attached);
    };
    const reject = (error: Error) => {
      if (error instanceof ExitError) return;
      this.#forget(session_id);
      this.#listener.onGap(session_id, error);
    };
    this.#connection.send(++this.#lastId, "session.attach", params, { resolve, reject });
  }
}
