// Adds build/cjs, for `require`, to the ES modules that tsc has built. tsc can't: CommonJS has no `import.meta`.
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

buildSync({
  entryPoints: ["build/index.js"],
  outfile: "build/cjs/index.js",
  bundle: true,
  platform: "node",
  format: "cjs",
  define: { "import.meta.url": "__filename" },
});
writeFileSync("build/cjs/package.json", '{ "type": "commonjs" }\n');
for (const file of readdirSync("build")) if (file.endsWith(".d.ts")) copyFileSync(`build/${file}`, `build/cjs/${file}`);
