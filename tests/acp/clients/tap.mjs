// Runs an agent, and notes the lines of both directions in a new file of a folder: node tap.mjs FOLDER COMMAND...
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [folder, program, ...args] = process.argv.slice(2);
const agent = spawn(program, args);
const note = (mark, line) => appendFileSync(`${folder}/${process.pid}`, `${mark} ${line}\n`);

function copy(mark, from, to) {
  to.on("error", () => {});
  return createInterface(from).on("line", (line) => {
    note(mark, line);
    to.write(`${line}\n`);
  });
}

copy(">", process.stdin, agent.stdin).on("close", () => agent.stdin.end());
copy("<", agent.stdout, process.stdout);
copy("!", agent.stderr, process.stderr);
process.on("SIGTERM", () => agent.kill());
agent.on("close", (code) => process.exit(code ?? 1));
