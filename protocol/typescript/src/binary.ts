import { createRequire } from "node:module";

/** The binary of the platform package, or else the name to look up on PATH. */
export function defaultBinary(): string {
  const file = process.platform === "win32" ? "claude-sidecar.exe" : "claude-sidecar";
  try {
    // A bundler that writes CommonJS leaves `import.meta` empty.
    const here = import.meta.url ?? __filename;
    const path = createRequire(here).resolve(`claude-sidecar-${process.platform}-${process.arch}/bin/${file}`);
    // Electron can't start a program inside its archive, so apps unpack it beside that.
    return path.replace(/\.asar(?=[\\/])/, ".asar.unpacked");
  } catch {
    return file;
  }
}
