import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import test from "node:test";
import { choices, rows } from "../../protocol/generator/schema.mjs";

const ROOT = new URL("../../", import.meta.url);
const read = (url) => readFileSync(new URL(url, ROOT), "utf8");
const { $defs } = JSON.parse(read("protocol/schema.json"));

const withoutCode = (page) => page.replace(/^```.*?^```/gms, "").replace(/^ {4}.*/gm, "");

/** The anchors that GitHub gives a page's headings. */
function anchors(page) {
  const headings = [...withoutCode(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("each link in the manual leads to a file and to a heading in it", () => {
  const pages = execFileSync("git", ["ls-files", "*.md"], { cwd: ROOT, encoding: "utf8" }).trim().split("\n");
  assert(pages.includes("README.md"));
  for (const page of pages) {
    for (const [, link] of withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)]+)\)/g)) {
      const target = new URL(link, new URL(page, ROOT));
      assert(existsSync(target), `${page}: ${link} leads nowhere`);
      if (target.hash) assert(anchors(read(target)).includes(target.hash.slice(1)), `${page}: ${link} is no heading`);
    }
  }
});

test("the reference gives each op, event and request its members, its errors and an example", () => {
  const codes = choices($defs.ErrorCode).map((choice) => choice.const);
  for (const table of ["Ops", "Events", "Requests"]) {
    const sections = read(`protocol/reference/${table.toLowerCase()}.md`).split("\n## ");
    for (const { op } of rows($defs[table])) {
      const section = sections.find((text) => text.startsWith(`${op}\n`));
      assert.match(section, /^(\| )?Params/m, `${op} has no params`);
      assert.doesNotMatch(section, /\| {2}\|$/m, `a member of ${op} has no doc comment`);
      assert(section.includes(`"op":"${op}"`), `${op} is in no golden dialogue`);
      if (table !== "Events") assert.match(section, /^(Errors:|\| Error \|)/m, `${op} has no errors`);
      const [, errors = ""] = section.split("| Error |");
      for (const [, code] of errors.matchAll(/^\| `(\w+)`/gm)) assert(codes.includes(code), `${op}: no error ${code}`);
    }
  }
});
