import { Activity } from "./activity.js";
import { defaultBinary } from "./binary.js";
import { ask, type Caller, Connection, type Members } from "./connection.js";
import { DaemonConnection } from "./daemon.js";
import { Dispatch } from "./handlers.js";
import type { Command } from "./link.js";
import { SidecarMethods } from "./methods.js";
import type { AttachOptions, OpenOptions, ResumeOptions, StartOptions } from "./options.js";
import { abortBeforeStart, type TurnResult } from "./outcome.js";
import { type HistoryOptions, history, pages } from "./pages.js";
import { Router } from "./router.js";
import { jsonSchema } from "./schema.js";
import { type Prompt, Session } from "./session.js";
import { canonical, EventStream } from "./streams.js";
import type { Timeline, TimelineOptions } from "./timeline.js";
import { currentTrace } from "./tracing.js";
import { Tracker } from "./tracker.js";
import { type Limits, watchLimits } from "./turn.js";
import type { Abortable, Event, Op, Options, Params, Result } from "./types.js";
import type { Greeting, HistoryMessage, OpenedHow, State, StoredSession, Submit } from "./wire.js";

type RequestArguments<O extends Op> =
  Partial<Params<O>> extends Params<O>
    ? [params?: Params<O>, options?: Abortable]
    : [params: Params<O>, options?: Abortable];

const HOW = { "session.start": "started", "session.resume": "resumed", "session.attach": "attached" } as const;

/** One sidecar process, which holds any number of sessions. While it is idle, it does not keep Node running. */
export class Sidecar extends SidecarMethods implements AsyncDisposable {
  readonly #activity = new Activity((busy) => this.#connection.keepAlive(busy));
  readonly #connection: Connection | DaemonConnection;
  readonly #router: Router;
  readonly #options: Options;
  #hello!: Greeting;

  /** Starts a sidecar and greets it. */
  static async spawn(options: Options = {}): Promise<Sidecar> {
    const sidecar = new Sidecar(options);
    const release = sidecar.#activity.hold();
    sidecar.#hello = await sidecar.#connection.open();
    release();
    return sidecar;
  }

  private constructor(options: Options) {
    super();
    this.#options = options;
    this.#router = new Router(options, this.#activity, (response) => this.#connection.respond(response));
    this.#connection = new (options.daemon === undefined ? Connection : DaemonConnection)(
      commandOf(options),
      this.#router,
    );
  }

  /** The result of the greeting. */
  get hello(): Greeting {
    return this.#hello;
  }

  /** Gives one prompt a session of its own. See the session's `run`. The limits also cover the wait for a CLI. */
  async run<Output = unknown>(
    prompt: Prompt,
    { literal, timeout_ms, ...options }: StartOptions<Output> & Pick<Submit, "literal"> & Limits = {},
  ): Promise<TurnResult<Output>> {
    options.signal?.throwIfAborted();
    const limits = new AbortController();
    const { signal } = limits;
    const unwatch = watchLimits({ signal: options.signal, timeout_ms }, (reason) => limits.abort(reason));
    let session: Session<Output> | undefined;
    try {
      session = await this.start({ ...options, signal }).catch((error) => {
        if (!signal.aborted) throw error;
        return undefined;
      });
      if (!session || signal.aborted) throw abortBeforeStart(signal.reason);
      return await session.run(prompt, { literal, signal });
    } finally {
      unwatch();
      await session?.close();
    }
  }

  /**
   * Attaches to the session if it is open, resumes it if it is stored, and else starts it. See its `how`. It keeps its
   * restrictions, choices and rights. Give tools, hooks, callbacks, `env` and `mcp_servers` each time.
   */
  open<Output = unknown>(sessionId?: string, options: OpenOptions<Output> = {}): Promise<Session<Output>> {
    return this.#open("session.open", { ...options, session_id: sessionId });
  }

  /** Starts a conversation. */
  start<Output = unknown>(options: StartOptions<Output> = {}): Promise<Session<Output>> {
    return this.#open("session.start", options);
  }

  /** Continues a stored conversation, or with `fork` a copy of it. It keeps its restrictions and choices. */
  resume<Output = unknown>(sessionId: string, options: ResumeOptions<Output> = {}): Promise<Session<Output>> {
    return this.#open("session.resume", { ...options, session_id: sessionId });
  }

  /** Joins a session that is open in the daemon. A tool or hook that it lacks is refused; `open` adds it. */
  attach<Output = unknown>(sessionId: string, options: AttachOptions<Output> = {}): Promise<Session<Output>> {
    return this.#open("session.attach", { ...options, session_id: sessionId });
  }

  /** The stored sessions, newest first. It fetches pages of `limit` as you read. */
  async *sessions(filters: Params<"session.list"> & Abortable = {}): AsyncGenerator<StoredSession, void, undefined> {
    for await (const page of pages(this.#caller, "session.list", filters)) yield* page.sessions;
  }

  /** All that a screen shows of a session, kept up to date. It may be open, stored or running in a terminal. */
  timeline(sessionId: string, options?: TimelineOptions): Promise<Timeline> {
    return this.#router.timelines.follow(this.#caller, sessionId, options);
  }

  /** A conversation, open or stored. */
  history(
    sessionId: string,
    options?: HistoryOptions & Pick<Params<"session.history">, "cwd" | "profile" | "config_dir">,
  ): AsyncGenerator<HistoryMessage, void, undefined> {
    return history(this.#caller, { ...options, session_id: sessionId });
  }

  /** Sends a request. Aborting `signal` sends `request.cancel`, and the request then ends as the sidecar decides. */
  request<O extends Op>(op: O, ...[params, options]: RequestArguments<O>): Promise<Result<O>> {
    return ask(this.#caller, op, params, options?.signal);
  }

  /**
   * Submits a prompt at once, and gives the events with its `turn_id`. The last is `turn.completed`, whatever its
   * status. Leaving the loop early does not interrupt the turn.
   */
  turn(params: Params<"input.submit">): AsyncIterableIterator<Event> {
    const stream = new EventStream();
    this.#caller.call("input.submit", params, {
      resolve: ({ turn_id }: Result<"input.submit">) => this.#router.turns.add(params.session_id, turn_id, stream),
      reject: (error) => stream.end(error),
    });
    return stream.read();
  }

  /** Resolves when the sidecar has ended, for any reason, with its exit code or `null` for a signal. */
  async wait(): Promise<number | null> {
    this.#activity.hold();
    return (await this.#connection.ended).exitCode;
  }

  /** Ends the sidecar and its sessions, and waits for that. Open turns end as `interrupted`. A daemon's go on. */
  async close(): Promise<void> {
    this.#connection.close();
    await this.wait();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected call<O extends Op>(op: O, { signal, ...params }: Abortable): Promise<Result<O>> {
    return ask(this.#caller, op, params, signal);
  }

  /** The connection, with each request counted as activity. */
  readonly #caller: Caller = {
    call: (op, params, settle) => {
      const release = this.#activity.hold();
      const resolve = (result: never) => {
        const given: Members = { ...params };
        const sessionId = this.#router.turns.sessionOf(given.session_id) ?? given.session_id;
        this.#activity.noteResult(op, given, result, sessionId);
        release();
        settle.resolve(result);
      };
      const reject = (error: Error) => {
        release();
        settle.reject(error);
      };
      try {
        return this.#connection.call(op, params, { resolve, reject });
      } catch (notJson) {
        release();
        throw notJson;
      }
    },
  };

  async #open<Output>(op: string, options: StartOptions<Output>): Promise<Session<Output>> {
    const { tools, hooks, onPermission, onElicitation, onEvent, output, signal, ...params } = options;
    // JSON would drop it in silence, and a misspelt `onPermission` must not pass.
    const [stray] = Object.entries(params).find(([, value]) => typeof value === "function") ?? [];
    if (stray)
      throw new TypeError(`a session has no callback \`${stray}\`; it has onPermission, onElicitation and onEvent`);
    if (output && params.output_schema) throw new TypeError("give either `output` or `output_schema`");
    const dispatch = new Dispatch({ tools, hooks, onPermission, onElicitation, onEvent });
    if (op !== "session.attach") {
      Object.assign(params, dispatch.options(), output && { output_schema: jsonSchema(output, "`output`") });
      if (params.trace_context === undefined) params.trace_context = currentTrace();
    }
    const earlier = op === "session.open" && this.#router.session(canonical(params.session_id ?? ""));
    if (earlier) dispatch.inherit(earlier.dispatch);
    // Only a daemon has other hosts to ask.
    if (this.#hello.received_ids && !("watch" in params && params.watch)) {
      Object.assign(params, dispatch.declaration(this.#options));
    }
    return ask(this.#caller, op, params, signal, (state: State & { how?: OpenedHow }) => {
      const held = state.how === "attached" ? this.#router.session(state.session_id) : undefined;
      const tracker = held ?? new Tracker(this.#caller, state, dispatch);
      if (held) held.openAgain(state, dispatch);
      else this.#router.add(tracker);
      const { profile, config_dir } = params;
      if (profile ?? config_dir) tracker.place = { profile, config_dir };
      return new Session(
        tracker,
        this.#activity,
        this.#router.timelines,
        output,
        state.how ?? HOW[op as keyof typeof HOW],
      );
    });
  }
}

function commandOf({ command = [defaultBinary()], offline, daemon, cwd, env, onStderr, ...options }: Options): Command {
  const [program, ...firstArgs] = command;
  if (program === undefined || typeof command === "string") {
    throw new TypeError("`command` must be a list: the program, then its arguments");
  }
  const args = [...firstArgs, ...(options.args ?? [])];
  if (offline) args.push(offline === true ? "--offline" : `--offline=${offline}`);
  if (daemon !== undefined) args.push(`--daemon=${daemon}`);
  return { program, args, cwd, env, onStderr };
}
