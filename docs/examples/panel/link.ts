/// <reference lib="dom" />
// The page's way to its server.
import type { Asked, View } from "./server.js";

export const NO_SERVER = "The panel's server is not running. Start it again, and this page goes on by itself.";

// The token and the session are in the fragment, which survives a reload and is never sent to a server.
const place = new URLSearchParams(location.hash.slice(1));
export const session_id = place.get("session") ?? crypto.randomUUID();
export const addressOf = (session: string) => `#token=${place.get("token")}&session=${session}`;
history.replaceState(null, "", addressOf(session_id));
addEventListener("hashchange", () => location.reload());

function noServer(): never {
  throw new Error(NO_SERVER);
}

async function request(path: string, asked: Partial<Asked>): Promise<Response> {
  const headers = { Authorization: `Bearer ${place.get("token")}` };
  const body = JSON.stringify({ session_id, ...asked });
  const response = await fetch(path, { method: "POST", headers, body }).catch(noServer);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function post<Result>(path: string, asked: Partial<Asked> = {}): Promise<Result> {
  return (await request(path, asked)).json();
}

/** Each stream begins with the whole picture, so a lost one needs nothing but another try. */
export async function follow(show: (view: View) => void): Promise<void> {
  const reader = (await request("/follow", {})).body?.pipeThrough(new TextDecoderStream()).getReader();
  const read = async () => (await reader?.read().catch(noServer))?.value;
  let rest = "";
  for (let chunk = await read(); chunk !== undefined; chunk = await read()) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) show(JSON.parse(line));
  }
}
