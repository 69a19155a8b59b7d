// Writes a target's first inputs and its dictionary: node tests/fuzz/seed.mjs TARGET FOLDER
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const LINES_PER_SEED = 6;
const MAX_LINE_LENGTH = 1500;
const [target, folder] = process.argv.slice(2);

const read = (directory, ending) =>
  readdirSync(directory, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => readFileSync(`${directory}/${name}`, "utf8"));

const realLines = read("fixtures/recordings", ".jsonl").flatMap((recording) =>
  recording
    .trim()
    .split("\n")
    .flatMap((line) => {
      const { kind, data } = JSON.parse(line);
      if (target === "recording") return kind?.startsWith("to_host") ? [] : [line];
      return kind?.startsWith(`from_${target}`) ? [JSON.stringify(data)] : [];
    }),
);
const rareLines = readFileSync(`tests/fuzz/${target}.seeds`, "utf8").trim().split("\n");
const lines = [...realLines, ...rareLines].filter((line) => line.length <= MAX_LINE_LENGTH);

mkdirSync(`${folder}/corpus`, { recursive: true });
lines.forEach((line, index) => {
  writeFileSync(`${folder}/corpus/line-${index}`, line);
  if (index % 4 > 0 || target === "texts") return;
  writeFileSync(`${folder}/corpus/run-${index}`, lines.slice(index, index + LINES_PER_SEED).join("\n"));
});

// Every name that the parsers look for is a string literal or a field in their source.
const parts = {
  cli: ["src/claude"],
  acp: ["src/frontend/acp", "src/claude"],
  host: ["protocol/rust/src", "src/controller/config"],
  recording: ["src/recording"],
  handshake: ["src/daemon"],
  changes: ["src/changes"],
  import: ["src/store"],
  record: ["src/store/record", "src/timeline"],
  texts: ["src/claude/tools", "src/claude/settings", "src/offline"],
};
const sources = parts[target].flatMap((part) => read(part, ".rs"));
const names = sources.flatMap((source) => [...source.matchAll(/"([\w$./]{2,40})"|^ +(?:pub )?(\w+): /gm)]);
const entries = new Set(names.map(([, literal, field]) => `"\\"${literal ?? field}\\""`));
writeFileSync(`${folder}/dictionary`, [...entries].join("\n"));
