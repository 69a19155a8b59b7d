// Generated from protocol/schema.json by scripts/generate. Do not edit.
import type { Abortable, Op, Params, Result } from "./types.js";

/** They need to be told where a closed session is stored. */
export const STORED_OPS = ["session.history", "timeline.read", "session.list", "session.import", "account.read", "peer.list", "session.rename", "session.tag", "session.archive", "session.delete", "session.export"];

abstract class Methods {
  /** Sends an op, with the `signal` taken out of its params. */
  protected abstract call<O extends Op>(op: O, params: object): Promise<Result<O>>;
}

export abstract class SessionMethods extends Methods {
  /**
   * Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
   * stored, or running in another process. A page holds the newest `limit` items, or fewer once it
   * passes 16 MiB.
   * With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
   * delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
   * the connection.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `limitReached`: 1,024 sessions are followed.
   * - `internal`: The transcript can't be read.
   */
  async readTimeline(
    options?: Pick<Params<"timeline.read">, "cwd" | "limit" | "cursor" | "follow" | "only"> & Abortable,
  ): Promise<Result<"timeline.read">> {
    return this.call("timeline.read", { ...options });
  }

  /** Ends the `item.*` events of a session for this connection. It also succeeds if there were none. */
  async unfollowTimeline(
    options?: Abortable,
  ): Promise<void> {
    await this.call("timeline.unfollow", { ...options });
  }

  /** Reads a session's state, what it offers, and its open requests to the host. */
  async read(
    options?: Abortable,
  ): Promise<Result<"session.read">> {
    return this.call("session.read", { ...options });
  }

  /**
   * Starts the CLI of a session that sleeps, and gives the state once it is up. Send it when the user
   * starts to type, and the answer to their prompt begins sooner. For a session that is awake,
   * `--sleep-after` counts anew.
   * Errors: those of `session.resume`. The session then stays asleep.
   */
  async wake(
    options?: Abortable,
  ): Promise<Result<"session.wake">> {
    return this.call("session.wake", { ...options });
  }

  /**
   * Sets the title of a session, open or stored.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async rename(
    title: NonNullable<Params<"session.rename">["title"]>,
    options?: Abortable,
  ): Promise<void> {
    await this.call("session.rename", { ...options, title });
  }

  /**
   * Sets or removes the tag of a session, open or stored.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async tag(
    tag?: Params<"session.tag">["tag"],
    options?: Abortable,
  ): Promise<void> {
    await this.call("session.tag", { ...options, tag });
  }

  /**
   * Marks a session, open or stored, as archived or not. It stays in the list.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async archive(
    archived: NonNullable<Params<"session.archive">["archived"]>,
    options?: Abortable,
  ): Promise<void> {
    await this.call("session.archive", { ...options, archived });
  }

  /**
   * Removes a stored session: all its transcripts, its record, subagents, large tool results, task
   * lists, checkpoints and plans.
   * Errors:
   * - `unknownSession`: No such session is stored.
   * - `sessionInUse`: It is open here or in another process.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async delete(
    options?: Abortable,
  ): Promise<void> {
    await this.call("session.delete", { ...options });
  }

  /**
   * Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
   * restrictions and choices, and no credential and nothing that widens its rights.
   * Errors:
   * - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
   * - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
   *   the export.
   * - `limitReached`: The session has over 16 GiB or over 20,000 files.
   * - `malformedRequest`: `path` can't be written.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async export(
    path: NonNullable<Params<"session.export">["path"]>,
    options?: Abortable,
  ): Promise<Result<"session.export">> {
    return this.call("session.export", { ...options, path });
  }

  /**
   * Removes a turn and all after it. The session goes on in the same transcript, unless the rewind
   * undoes a compaction: then `transcript_id` changes.
   * Errors:
   * - `unknownTurn`: The session has no turn `before_turn`.
   * - `sessionBusy`: A turn runs or waits, or the rewind needs a new transcript while a task runs.
   * - `malformedRequest`: `files` is set, and the session has neither `track_changes` nor `checkpoints`.
   * - `unsupported`: The session has `persist: false`, or `files` is set and `before_turn` is a steer.
   */
  async rewind(
    before_turn: NonNullable<Params<"session.rewind">["before_turn"]>,
    options?: Pick<Params<"session.rewind">, "files" | "dry_run"> & Abortable,
  ): Promise<Result<"session.rewind">> {
    return this.call("session.rewind", { ...options, before_turn });
  }

  /**
   * Gives what the agent changed in files, in one turn or in all, with a patch for each file. It does
   * not wake the session.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   * - `unsupported`: The session lacks the option `track_changes`.
   */
  async readChanges(
    options?: Pick<Params<"changes.read">, "turn_id" | "path" | "limit" | "cursor"> & Abortable,
  ): Promise<Result<"changes.read">> {
    return this.call("changes.read", { ...options });
  }

  /**
   * Takes back what the agent changed in files, in one turn or in all, and leaves the conversation. What
   * others have written since is kept: a file is merged, or else stays as it is. The model is told
   * before its next turn.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   * - `malformedRequest`: No revert of this session gave that `undo_id`.
   * - `sessionBusy`: A turn runs, or a call of the session may be writing.
   * - `unsupported`: The session lacks the option `track_changes`.
   */
  async revertChanges(
    options?: Pick<Params<"changes.revert">, "turn_id" | "undo_id" | "paths" | "dry_run"> & Abortable,
  ): Promise<Result<"changes.revert">> {
    return this.call("changes.revert", { ...options });
  }

  /** Tells how full the model's context is. */
  async context(
    options?: Abortable,
  ): Promise<Result<"session.context">> {
    return this.call("session.context", { ...options });
  }

  /**
   * Ends the named turn, or else the running one and all queued ones. The response follows their
   * `turn.completed`. Background tasks go on unless `stop_tasks` is set.
   * A CLI that has not stopped after 5 s is killed, and the session sleeps. Time in which the host was
   * not reading does not count.
   * Errors:
   * - `unknownTurn`: The session has had no such turn.
   */
  async interrupt(
    options?: Pick<Params<"turn.interrupt">, "turn_id" | "stop_tasks"> & Abortable,
  ): Promise<Result<"turn.interrupt">> {
    return this.call("turn.interrupt", { ...options });
  }

  /**
   * Changes options of an open session, and gives its state. Each param replaces the option of that name
   * as a whole, and is checked as at a start. Either all of them change or none does. The change applies
   * at once, also to a running turn, and lasts when the session sleeps.
   * A CLI can't drop a rule, a folder or a setting that it started with. For such a change the sidecar
   * starts a new CLI.
   * Errors:
   * - `sessionBusy`: The change needs a new CLI, and a turn or a task runs.
   * - `unsupported`: The change needs a new CLI, and the session has `persist: false`.
   * - `permissionModeRefused`: The settings name a mode that is not permitted.
   */
  async configure(
    options?: Pick<Params<"session.configure">, "effort" | "thinking" | "add_dirs" | "allowed_tools" | "disallowed_tools" | "mcp_servers" | "settings" | "agent" | "setting_sources" | "env"> & Abortable,
  ): Promise<Result<"session.configure">> {
    return this.call("session.configure", { ...options });
  }

  /**
   * Changes the model. It applies at once, so also to queued turns. If the `effort` can't be set, the
   * model is put back.
   * Errors:
   * - `cliFailed`: There is no such model, or the CLI refused the `effort`.
   */
  async setModel(
    model?: Params<"model.set">["model"],
    options?: Pick<Params<"model.set">, "effort"> & Abortable,
  ): Promise<Result<"model.set">> {
    return this.call("model.set", { ...options, model });
  }

  /**
   * Changes the permission mode. It applies at once, so also to queued turns.
   * Errors:
   * - `permissionModeRefused`: The mode is unknown or not permitted.
   */
  async setPermissionMode(
    permission_mode: NonNullable<Params<"permission.set">["permission_mode"]>,
    options?: Abortable,
  ): Promise<Result<"permission.set">> {
    return this.call("permission.set", { ...options, permission_mode });
  }

  /**
   * Lists the session's MCP servers with their tools. The host's own tools are not among them. It wakes
   * a session that sleeps. A server that is still `pending` gets an `mcp.updated` later.
   */
  async listMcpServers(
    options?: Abortable,
  ): Promise<Result<"mcp.list">> {
    return this.call("mcp.list", { ...options });
  }

  /**
   * Connects to an MCP server anew, and answers with the server as it then is. A failed attempt is a
   * result too, with the status `failed` or `needs-auth`.
   * Errors:
   * - `malformedRequest`: No server has that `name`.
   */
  async reconnectMcp(
    name: NonNullable<Params<"mcp.reconnect">["name"]>,
    options?: Abortable,
  ): Promise<Result<"mcp.reconnect">> {
    return this.call("mcp.reconnect", { ...options, name });
  }

  /**
   * Begins the OAuth login to an MCP server whose status is `needs-auth`. Open the result's `url` in a
   * browser. Once the user has agreed, the server connects and `mcp.updated` says so. The session stays
   * awake for that, for up to 5 minutes. The CLI stores the token, so later sessions need no login.
   * Errors:
   * - `malformedRequest`: No server has that `name`.
   * - `cliFailed`: The server has no such login, or `callback_url` was not accepted.
   */
  async loginMcp(
    name: NonNullable<Params<"mcp.login">["name"]>,
    options?: Pick<Params<"mcp.login">, "callback_url"> & Abortable,
  ): Promise<Result<"mcp.login">> {
    return this.call("mcp.login", { ...options, name });
  }

  /** Stops one background task. It also succeeds for a task that is over or unknown. */
  async stopTask(
    task_id: NonNullable<Params<"task.stop">["task_id"]>,
    options?: Abortable,
  ): Promise<void> {
    await this.call("task.stop", { ...options, task_id });
  }

  /**
   * Lets a running command or subagent go on as a background task, as Ctrl+B does in Claude Code. Its
   * call then completes, and the turn goes on. The CLI can move a command only from its third second on,
   * so the response may take that long.
   */
  async backgroundTool(
    tool_id: NonNullable<Params<"tool.background">["tool_id"]>,
    options?: Abortable,
  ): Promise<Result<"tool.background">> {
    return this.call("tool.background", { ...options, tool_id });
  }

  /**
   * Completes a path after `@`, as Claude Code's own prompt does. The match is fuzzy and honours
   * `.gitignore`.
   * Errors:
   * - `malformedRequest`: `query` is over 4,096 bytes.
   */
  async suggestFiles(
    query: NonNullable<Params<"files.suggest">["query"]>,
    options?: Abortable,
  ): Promise<Result<"files.suggest">> {
    return this.call("files.suggest", { ...options, query });
  }

  /**
   * Answers a question from the conversation, as Claude Code's `/btw` does. It works mid-turn, uses no
   * tools, and leaves no trace in the events or the transcript. A timeout or a `request.cancel` cancels
   * this one question and nothing else.
   * Errors:
   * - `timeout`: `timeout_ms` has passed.
   * - `noAnswer`: The answer is empty, is over 1 MiB, or is the CLI's own text and not the model's. The
   *   provider's text is not passed on.
   */
  async askAside(
    question: NonNullable<Params<"side.ask">["question"]>,
    options?: Pick<Params<"side.ask">, "history" | "timeout_ms"> & Abortable,
  ): Promise<Result<"side.ask">> {
    return this.call("side.ask", { ...options, question });
  }

  /**
   * Sends a raw control request to the CLI, for what no op does. The result is the CLI's answer. Both
   * follow the CLI's version.
   * Errors:
   * - `malformedRequest`: An op of the sidecar does the same, or the request's effect would be lost when
   *   the session wakes.
   */
  async controlCli(
    request: NonNullable<Params<"cli.control">["request"]>,
    options?: Abortable,
  ): Promise<Result<"cli.control">> {
    return this.call("cli.control", { ...options, request });
  }
}

export abstract class SidecarMethods extends Methods {
  /** Reads the state of every open session. A daemon's host finds its sessions again with this. */
  async read(
    options?: Abortable,
  ): Promise<Result<"sidecar.read">> {
    return this.call("sidecar.read", { ...options });
  }

  /**
   * Reads a page of all that a screen shows of a session, and starts no CLI. The session may be open,
   * stored, or running in another process. A page holds the newest `limit` items, or fewer once it
   * passes 16 MiB.
   * With `follow`, the `item.*` events go on from exactly this page. Keep a map by `id`, append each
   * delta to `text`, and sort by `order`. Following lasts through a close and a resume, and ends with
   * the connection.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `limitReached`: 1,024 sessions are followed.
   * - `internal`: The transcript can't be read.
   */
  async readTimeline(
    session_id: NonNullable<Params<"timeline.read">["session_id"]>,
    options?: Pick<Params<"timeline.read">, "cwd" | "profile" | "config_dir" | "limit" | "cursor" | "follow" | "only"> & Abortable,
  ): Promise<Result<"timeline.read">> {
    return this.call("timeline.read", { ...options, session_id });
  }

  /**
   * Stores a session from a file that `session.export` wrote: all of it, or nothing. The same file
   * again, or a later export of the same session, replaces what is stored.
   * Errors:
   * - `malformedRequest`: The file is missing, cut short or damaged, or `cwd` is no directory.
   * - `unsupported`: The file has a newer format.
   * - `limitReached`: The session has over 16 GiB or over 20,000 files.
   * - `importConflict`: The stored session has a turn, a rewind, a title or a tag that the file lacks.
   * - `sessionInUse`: The session is open here or in another process.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async importSession(
    path: NonNullable<Params<"session.import">["path"]>,
    options?: Pick<Params<"session.import">, "cwd" | "profile" | "config_dir"> & Abortable,
  ): Promise<Result<"session.import">> {
    return this.call("session.import", { ...options, path });
  }

  /**
   * Lists this user's profiles. A profile is a config directory of Claude Code.
   * Errors:
   * - `unknownProfile`: The profiles file is broken.
   */
  async listProfiles(
    options?: Abortable,
  ): Promise<Result<"profile.list">> {
    return this.call("profile.list", { ...options });
  }

  /**
   * Tells whether the CLI is logged in. It asks the CLI each time, needs no session and calls no model.
   * The user's settings count, and no project's do. To log in, run `claude-sidecar cli auth login` in a
   * terminal.
   * Errors:
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `cliNotFound`: No CLI was found.
   * - `cliFailed`: The CLI gave no usable answer.
   * - `timeout`: The CLI took over 30 s.
   * - `unsupported`: The CLI has no `auth status`.
   */
  async readAccount(
    options?: Pick<Params<"account.read">, "profile" | "config_dir"> & Abortable,
  ): Promise<Result<"account.read">> {
    return this.call("account.read", { ...options });
  }

  /**
   * Lists the Claude Code sessions that run on this machine, terminals included.
   * Errors:
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async listPeers(
    options?: Pick<Params<"peer.list">, "profile" | "query"> & Abortable,
  ): Promise<Result<"peer.list">> {
    return this.call("peer.list", { ...options });
  }

  /**
   * Sends a message to a running session, and answers at once. The message ends in exactly one final
   * `peer.receipt`.
   * Errors:
   * - `unknownPeer`: No running session fits `to`.
   * - `ambiguousPeer`: Several fit, and `data.candidates` lists them.
   * - `peerUnreachable`: That session takes no messages.
   * - `limitReached`: The message is too long, or too many are on their way.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   * - `unsupported`: The sidecar runs on Windows.
   */
  async sendToPeer(
    to: NonNullable<Params<"peer.send">["to"]>,
    text: NonNullable<Params<"peer.send">["text"]>,
    from: NonNullable<Params<"peer.send">["from"]>,
    options?: Pick<Params<"peer.send">, "from_name" | "priority" | "timeout_ms"> & Abortable,
  ): Promise<Result<"peer.send">> {
    return this.call("peer.send", { ...options, to, text, from });
  }

  /**
   * Asks a running session to take a name.
   * Errors: those of `peer.send`.
   */
  async renamePeer(
    to: NonNullable<Params<"peer.rename">["to"]>,
    name: NonNullable<Params<"peer.rename">["name"]>,
    options?: Abortable,
  ): Promise<Result<"peer.rename">> {
    return this.call("peer.rename", { ...options, to, name });
  }

  /**
   * Sets the title of a session, open or stored.
   * Errors:
   * - `unknownSession`: No such session is open or stored.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async renameSession(
    session_id: NonNullable<Params<"session.rename">["session_id"]>,
    title: NonNullable<Params<"session.rename">["title"]>,
    options?: Pick<Params<"session.rename">, "profile" | "config_dir"> & Abortable,
  ): Promise<void> {
    await this.call("session.rename", { ...options, session_id, title });
  }

  /**
   * Sets or removes the tag of a session, open or stored.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async tagSession(
    session_id: NonNullable<Params<"session.tag">["session_id"]>,
    tag?: Params<"session.tag">["tag"],
    options?: Pick<Params<"session.tag">, "profile" | "config_dir"> & Abortable,
  ): Promise<void> {
    await this.call("session.tag", { ...options, session_id, tag });
  }

  /**
   * Marks a session, open or stored, as archived or not. It stays in the list.
   * Errors:
   * - `unknownSession`: There is no such session, or it has had no prompt yet.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async archiveSession(
    session_id: NonNullable<Params<"session.archive">["session_id"]>,
    archived: NonNullable<Params<"session.archive">["archived"]>,
    options?: Pick<Params<"session.archive">, "profile" | "config_dir"> & Abortable,
  ): Promise<void> {
    await this.call("session.archive", { ...options, session_id, archived });
  }

  /**
   * Removes a stored session: all its transcripts, its record, subagents, large tool results, task
   * lists, checkpoints and plans.
   * Errors:
   * - `unknownSession`: No such session is stored.
   * - `sessionInUse`: It is open here or in another process.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async deleteSession(
    session_id: NonNullable<Params<"session.delete">["session_id"]>,
    options?: Pick<Params<"session.delete">, "profile" | "config_dir"> & Abortable,
  ): Promise<void> {
    await this.call("session.delete", { ...options, session_id });
  }

  /**
   * Writes a stored or an idle session to one tar file, to go on with it elsewhere. The file holds its
   * restrictions and choices, and no credential and nothing that widens its rights.
   * Errors:
   * - `unknownSession`: There is no such session, or it is a new one that has had no prompt yet.
   * - `sessionBusy`: A turn runs or waits, a turn did not reach the transcript, or a file changed during
   *   the export.
   * - `limitReached`: The session has over 16 GiB or over 20,000 files.
   * - `malformedRequest`: `path` can't be written.
   * - `unknownProfile`: No profile has that name, or the profiles file is broken.
   */
  async exportSession(
    session_id: NonNullable<Params<"session.export">["session_id"]>,
    path: NonNullable<Params<"session.export">["path"]>,
    options?: Pick<Params<"session.export">, "profile" | "config_dir"> & Abortable,
  ): Promise<Result<"session.export">> {
    return this.call("session.export", { ...options, session_id, path });
  }
}
