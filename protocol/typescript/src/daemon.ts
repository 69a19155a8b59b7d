import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  ask,
  type Caller,
  Connection,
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
import type { Greeting, State } from "./wire.js";

/** The exit code after `daemon stop`. */
const DAEMON_STOPPED = 4;
const RETRY_MS = 300_000;
const HELLO_MS = 30_000;
const LONGEST_PAUSE_MS = 5000;
const READS = /\.(read|list|history|context|suggest)$/;

interface Call {
  op: string;
  params: Members;
  settle: Settle;
  /** It went out on a link that was lost before the response. */
  wasCut?: boolean;
  /** An event of its turn has stood in for the response. */
  isAccepted?: boolean;
  /** If its first send arrived, its turn has ended among the events that were lost. */
  gap?: { sessionId: string; error: Error };
  cancel?: () => void;
}

/** Whether it is safe to send twice. A submit is, since the daemon refuses a turn id that it has seen. */
function isRepeatable({ op, params }: Call): boolean {
  // A plain interrupt could hit a later prompt.
  if (op === "turn.interrupt") return Boolean(params.turn_id ?? params.stop_tasks);
  return READS.test(op) || op === "input.submit";
}

export interface DaemonListener extends Listener {
  /** Hears of a session whose events were lost, with its state unless it is gone. */
  onGap(sessionId: string, error: Error, state?: State): void;
  /** Hears of a turn that turns out to have ended within such a gap. */
  onTurnLost(sessionId: string, turnId: string, error: Error): void;
}

/** A connection to a daemon that outlives its links: it reattaches, and its user sees no gap. */
export class DaemonConnection implements Caller {
  readonly ended: Promise<ExitError>;
  readonly #command: Command;
  readonly #listener: DaemonListener;
  /** With it, the daemon drops this host's earlier link, which it may still take for alive. */
  readonly #hostId = randomUUID();
  readonly #closing = new AbortController();
  readonly #held = new Set<Call>();
  /** The submits that were cut and are still open, each with its turn's id. They may be held, or sent again. */
  readonly #cutSubmits = new Map<Call, string>();
  /** The daemon's requests, which come again after a reattach unless their answer arrived. */
  readonly #asked = new Map<number, { params: Members; response?: ResponseFrame }>();
  /** For each session, the params of the `session.attach` that would go on where its events stopped. */
  readonly #attached = new Map<string, { after_seq: unknown; watch: unknown }>();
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
    const hello = await this.#connection.open(this.#hostId);
    this.#daemon = hello.daemon;
    this.#isUp = true;
    return hello;
  }

  call(op: string, given: object | undefined, settle: Settle): () => void {
    const params: Members = { ...given };
    if (op === "input.submit") params.turn_id ??= randomUUID();
    const call: Call = { op, params, settle };
    this.#send(call);
    return () => {
      if (!this.#held.delete(call)) return call.cancel?.();
      this.#cutSubmits.delete(call);
      settle.reject(new RequestError({ code: "cancelled", message: "it was aborted" }));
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

  #send(call: Call): void {
    if (this.#exit) {
      call.settle.reject(this.#exit);
    } else if (this.#isUp) {
      call.cancel = this.#connection.call(call.op, call.params, {
        resolve: (result) => this.#resolve(call, result),
        reject: (error) => this.#reject(call, error),
      });
    } else {
      this.#held.add(call);
    }
  }

  #resolve(call: Call, result: Members): void {
    const { op, params, settle } = call;
    if (call.isAccepted) return;
    this.#cutSubmits.delete(call);
    if (["session.open", "session.start", "session.resume", "session.attach"].includes(op)) {
      this.#noteAttached(params, result);
    } else if (op === "session.detach") {
      this.#attached.delete(params.session_id ?? [...this.#attached.keys()][0] ?? "");
    }
    settle.resolve(result as never);
  }

  #noteAttached({ after_seq = 0, watch }: Members, { session_id = "", complete, how, turn_id, seq }: Members): void {
    // If the running turn so far follows, its events tell how far this host has got.
    if (complete === false || how === "attached") after_seq = turn_id ? undefined : seq;
    this.#attached.set(session_id, { after_seq, watch });
  }

  #reject(call: Call, error: Error): void {
    if (call.isAccepted) return;
    const turn_id = this.#cutSubmits.get(call);
    if (error instanceof ExitError) {
      call.wasCut = true;
      if (call.op === "input.submit") this.#cutSubmits.set(call, canonical(String(call.params.turn_id)));
      this.#send(call);
    } else if (turn_id && error instanceof RequestError && isDeepStrictEqual(error.data, { path: "turn_id" })) {
      this.#resolve(call, { turn_id });
      if (call.gap) this.#listener.onTurnLost(call.gap.sessionId, turn_id, call.gap.error);
    } else {
      this.#cutSubmits.delete(call);
      call.settle.reject(error);
    }
  }

  /** A submit's response comes before the events of its turn, even if the real one was lost. */
  #acceptCutSubmit({ session_id, turn_id }: Members): void {
    for (const [call, itsTurn] of this.#cutSubmits) {
      // A host may use one turn id in several sessions.
      if (itsTurn !== turn_id || this.#namesAnotherSession(call, session_id)) continue;
      this.#held.delete(call);
      this.#resolve(call, { turn_id });
      call.isAccepted = true;
    }
  }

  #namesAnotherSession(call: Call, sessionId: string | undefined): boolean {
    const named = canonical(String(call.params.session_id));
    return named !== sessionId && this.#attached.has(named);
  }

  #receive(frame: Event | RequestFrame): void {
    if (frame.kind === "request") {
      const asked = this.#asked.get(frame.id);
      if (asked) {
        // Its callback still runs, or has answered on the lost link. It must not run twice.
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
    const attached = this.#attached.get(session_id);
    if (attached && seq !== undefined) attached.after_seq = seq;
    this.#acceptCutSubmit(params);
    if (op === "request.cancelled") this.#asked.delete(params.id as number);
    if (["tool.completed", "turn.completed", "session.closed"].includes(op)) {
      for (const [id, asked] of this.#asked) {
        const isSameWork = asked.params.session_id === session_id && asked.params.tool_id === tool_id;
        if (asked.response && isSameWork) this.#asked.delete(id);
      }
    }
    if (op === "session.closed") this.#attached.delete(session_id);
  }

  async #loseLink(exit: ExitError): Promise<void> {
    if (!this.#isUp) return;
    this.#isUp = false;
    const isOver = exit.exitCode === DAEMON_STOPPED || (exit.exitCode === 0 && this.#attached.size === 0);
    if (!isOver && (await this.#reattach())) {
      this.#isUp = true;
      this.#connection.keepAlive(this.#keepsAlive);
    } else {
      this.#exit = exit;
      this.#listener.onEnd(exit);
      this.#resolveEnded(exit);
    }
    this.#sendHeld();
  }

  /** Tells whether it found the same daemon again. */
  async #reattach(): Promise<boolean> {
    const { signal } = this.#closing;
    const deadline = performance.now() + RETRY_MS;
    for (let pause = 100; !signal.aborted && performance.now() < deadline; pause *= 2) {
      const connection = this.#connect();
      this.#connection = connection;
      const timer = setTimeout(() => connection.terminate(), HELLO_MS);
      try {
        const hello = await connection.open(this.#hostId).finally(() => clearTimeout(timer));
        // If it differs, the daemon died, and this is a new one.
        if (!isDeepStrictEqual(hello.daemon, this.#daemon)) break;
        await this.#catchUp();
        if (!signal.aborted) return true;
      } catch (error) {
        if (!(error instanceof ExitError)) break;
        await sleep(Math.min(pause, LONGEST_PAUSE_MS), undefined, { signal }).catch(() => {});
      }
    }
    this.#connection.close();
    await this.#connection.ended;
    return false;
  }

  async #catchUp(): Promise<void> {
    const check = (state: State & { complete: boolean }) => {
      if (state.complete) return;
      this.#noteAttached({ ...this.#attached.get(state.session_id) }, state);
      const message = "the link was down for so long that the daemon dropped events; read the session's history";
      const gap = { sessionId: state.session_id, error: new RequestError({ code: "eventsLost", message }) };
      for (const [call, turnId] of this.#cutSubmits) {
        const isOpen = turnId === state.turn_id || state.queued.includes(turnId);
        if (!isOpen && !this.#namesAnotherSession(call, gap.sessionId)) call.gap = gap;
      }
      this.#listener.onGap(gap.sessionId, gap.error, state);
    };
    for (const [session_id, attached] of [...this.#attached]) {
      try {
        await ask(this.#connection, "session.attach", { session_id, ...attached }, undefined, check);
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        this.#attached.delete(session_id);
        this.#listener.onGap(session_id, error);
      }
    }
  }

  #sendHeld(): void {
    for (const call of [...this.#held]) {
      this.#held.delete(call);
      try {
        if (call.wasCut && !this.#exit && !isRepeatable(call)) {
          const message = `the link was lost, and ${call.op} may or may not have happened`;
          throw new RequestError({ code: "linkLost", message });
        }
        this.#send(call);
      } catch (error) {
        call.settle.reject(error as Error);
      }
    }
  }
}
