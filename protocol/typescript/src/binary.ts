import { createRequire } from "node:module";

/** The binary of the platform package, or else the name to look up on PATH. */
export function defaultBinary(): string {
  const file = process.platform === "win32" ? "claude-sidecar.exe" : "claude-sidecar";
  try {
    return createRequire(import.meta.url).resolve(`claude-sidecar-${process.platform}-${process.arch}/bin/${file}`);
  } catch {
    return file;
  }
}
