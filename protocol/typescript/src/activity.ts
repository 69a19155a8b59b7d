import type { Members } from "./connection.js";
import type { Event } from "./types.js";
import type { State } from "./wire.js";

/** Stands for the session of a request that names none. Then only one is open. */
const IMPLIED = "implied";

/** Knows whether the host still expects anything of the sidecar. Only then may it keep Node running. */
export class Activity {
  readonly #onChange: (busy: boolean) => void;
  /** What is under way, each with its session. */
  readonly #work = new Map<string | symbol, string | undefined>();
  #wasBusy = true;

  constructor(onChange: (busy: boolean) => void) {
    this.#onChange = onChange;
  }

  /** The sidecar is busy until the function that this gives is called. */
  hold(): () => void {
    const key = Symbol();
    this.#set(key, true);
    return () => this.#set(key, false);
  }

  /** `sessionId` is the request's session as events name it. */
  noteResult(op: string, params: Members, result: Members, sessionId = IMPLIED): void {
    if (op === "input.submit") this.#set(`turn ${result.turn_id}`, true, sessionId);
    if (op === "peer.send") this.#set(`message ${result.msg_id}`, true);
    if (params.accept_peer_messages) this.#set(`inbox ${result.session_id}`, true, result.session_id);
    if (["session.open", "session.resume", "session.attach"].includes(op)) this.noteState(result as State);
    if (op === "session.detach") this.forget(sessionId);
  }

  noteEvent({ op, params }: Event): void {
    if (op === "session.ready" || op === "session.updated") this.noteState(params);
    if (op === "turn.completed") this.#set(`turn ${params.turn_id}`, false);
    if (op === "peer.receipt") this.#set(`message ${params.msg_id}`, params.state === "written");
    if (op === "session.closed") this.forget(params.session_id);
  }

  noteState({ session_id, status, tasks }: State): void {
    this.#set(`session ${session_id}`, status === "running" || status === "waiting" || tasks.length > 0, session_id);
  }

  forget(sessionId: string): void {
    for (const [key, owner] of this.#work) {
      if (owner && (owner === sessionId || owner === IMPLIED || sessionId === IMPLIED)) this.#set(key, false);
    }
  }

  #set(key: string | symbol, isUnderWay: boolean, sessionId?: string): void {
    if (isUnderWay) this.#work.set(key, sessionId);
    else this.#work.delete(key);
    const busy = this.#work.size > 0;
    if (busy !== this.#wasBusy) this.#onChange(busy);
    this.#wasBusy = busy;
  }
}
