// The pages of protocol/reference/: a heading, the members, the errors and an example for each op, event and request.
import { examples } from "./examples.mjs";
import { choices, isLater, members, NOTICE, namedTypes, referencedName, rows } from "./schema.mjs";

const EXAMPLES =
  "The examples come from the [golden dialogues](../../docs/testing.md#golden-dialogues). `>` marks the host's line " +
  "and `<` the sidecar's, and a name such as `$turn1` stands for a value that differs between runs. Long lists are " +
  "cut at `…`, and a few members such as `total_cost_usd` are left out.";
const OPTIONAL = "A `?` marks a member that may be absent.";

const INTRODUCTIONS = {
  Ops:
    "These are the requests that a host can send. Besides the errors that it names, each can be refused with the " +
    "[common errors](../README.md#errors).",
  Events:
    "These are the frames that the sidecar sends unasked, and that need no answer. Under `--daemon`, the params of a " +
    "session's events also have a [`seq`](../../docs/daemon.md#events), which counts them.",
  Requests:
    "These are the requests that the sidecar sends. Each ends exactly once: with the host's response, or with the " +
    "event `request.cancelled`. The sidecar sets no deadline, and neither decides nor runs anything itself. Only a " +
    "hook has a deadline, in the CLI.",
};

/** The text of each page, by file name. */
export function referencePages(definitions) {
  const writer = new Writer(definitions);
  return {
    "ops.md": writer.tablePage("Ops"),
    "options.md": writer.optionsPage(),
    "events.md": writer.tablePage("Events"),
    "requests.md": writer.tablePage("Requests"),
    "types.md": writer.typesPage(),
  };
}

class Writer {
  #definitions;
  #examples;
  /** The types that a page links to, which the page of types then describes. */
  #linked = new Set(["Refusal"]);

  constructor(definitions) {
    this.#definitions = definitions;
    this.#examples = examples(definitions);
  }

  tablePage(table) {
    const all = rows(this.#definitions[table]);
    const names = all.map(({ op }) => op).sort();
    const contents = names.map((op) => `[\`${op}\`](#${op.replaceAll(".", "")})`).join(", ");
    const introduction = `${INTRODUCTIONS[table]} ${OPTIONAL}`;
    return page(table, [introduction, EXAMPLES, contents, ...all.flatMap((row) => this.#section(row, table))]);
  }

  optionsPage() {
    const introduction =
      "`session.open`, `session.start` and `session.resume` take these among their params, and each may be left out. " +
      "Secrets in them never reach a command line or a log.";
    const options = this.#options().map((option) => ({ ...option, required: true }));
    return page("Session options", [introduction, this.#memberTable("Option", options)]);
  }

  typesPage() {
    // A set's iterator also visits what is added meanwhile, so this reaches the types inside these types.
    const sections = new Map();
    for (const name of this.#linked) sections.set(name, this.#describe(this.#definitions[name]));
    const names = namedTypes(this.#definitions).map(([name]) => name);
    const sorted = names.filter((name) => sections.has(name)).sort();
    const introduction = `These are the named types that the other pages link to. ${OPTIONAL} Every set of names that the sidecar sends may grow.`;
    return page("Types", [introduction, ...sorted.flatMap((name) => [`## ${name}`, ...sections.get(name)])]);
  }

  #section({ op, description, params, result }, kind) {
    const paragraphs = description.split("\n\n");
    const errors = paragraphs.find((paragraph) => paragraph.startsWith("Errors:"));
    return [
      `## ${op}`,
      ...paragraphs.filter((paragraph) => paragraph !== errors),
      ...this.#part("Params", params),
      ...(result ? this.#part("Result", result) : []),
      errors ? errorTable(errors) : kind === "Ops" && "Errors: only the [common ones](../README.md#errors).",
      this.#examples.has(op) && ["```", ...this.#examples.get(op), "```"].join("\n"),
    ];
  }

  #part(title, type) {
    const name = referencedName(type);
    const schema = this.#definitions[name];
    if (name === "State" || !schema || choices(schema).length > 1) return [`${title}: ${this.#typeName(type)}.`];
    const all = members({ properties: {}, ...schema });
    if (all.length === 0) return [`${title}: ${schema.additionalProperties ? "an object" : "`{}`"}.`];
    const without = (shared) => all.filter((member) => !shared.some((other) => other.name === member.name));
    if (["Open", "Start", "Resume"].includes(name))
      return [this.#memberTable(title, without(this.#options())), "It also takes the [session options](options.md)."];
    const state = members(this.#definitions.State);
    if (state.every((member) => member.name in schema.properties))
      return [this.#memberTable(title, without(state)), "It also has all members of the [State](types.md#state)."];
    return [this.#memberTable(title, all)];
  }

  /** The members that a start and a resume share. */
  #options() {
    const { Start, Resume } = this.#definitions;
    return members(Start).filter(({ name }) => name !== "session_id" && name in Resume.properties);
  }

  #describe(schema) {
    const all = knownChoices(schema);
    if (all.length === 1 && all[0].properties)
      return [schema.description, this.#memberTable("Member", members(all[0]))];
    if (all.every((choice) => "const" in choice) && all.some((choice) => choice.description)) {
      const values = all.map((choice) => [`\`${choice.const}\``, choice.description]);
      return [schema.description, table(["Value", "Meaning"], values)];
    }
    // A description with a list explains each value itself.
    if (schema.description?.includes("\n- ")) return [schema.description];
    if (!all.every((choice) => choice.properties)) return [schema.description, `Type: ${this.#typeName(schema)}.`];
    const shapes = all.flatMap((choice) => [choice.description, this.#memberTable("Member", members(choice))]);
    return [schema.description, `It has one of these ${all.length} shapes.`, ...shapes];
  }

  #memberTable(title, list) {
    const row = ({ name, type, required }) => [
      `\`${name}${required ? "" : "?"}\``,
      this.#typeName(type),
      meaning(type),
    ];
    const named = (type) => this.#definitions[referencedName(knownChoices(type)[0])];
    const meaning = (type) => type.description ?? named(type)?.description?.split("\n\n")[0];
    return table([title, "Type", "Meaning"], list.map(row));
  }

  #typeName(schema) {
    const names = [...new Set(knownChoices(schema).map((choice) => this.#choiceName(choice)))];
    return [names.slice(0, -1).join(", "), names.at(-1)].filter(Boolean).join(" or ");
  }

  #choiceName(choice) {
    const name = referencedName(choice);
    if (name) {
      this.#linked.add(name);
      return `[${name}](types.md#${name.toLowerCase()})`;
    }
    if ("const" in choice) return `\`${choice.const}\``;
    if (choice.type === "array") return `list of ${this.#typeName(choice.items ?? {})}`;
    if (typeof choice.additionalProperties === "object") return `map of ${this.#typeName(choice.additionalProperties)}`;
    return choice.format === "uuid" ? "UUID" : (choice.type ?? "any JSON");
  }
}

/** The choices of a type, without `null` and without the one that stands for later additions. */
function knownChoices(schema) {
  const all = choices(schema === true ? {} : schema).filter((choice) => choice.type !== "null" && !isLater(choice));
  const names = all.filter((choice) => "const" in choice);
  return names.length > 0 ? all.filter((choice) => "const" in choice || choice.type !== "string") : all;
}

/** Turns a list of "- `code`: When." into a table. A paragraph with no list stays as it is. */
function errorTable(paragraph) {
  const errors = [...paragraph.matchAll(/^- (`\w+`): (.*)$/gm)].map((match) => match.slice(1));
  return errors.length > 0 ? table(["Error", "When"], errors) : paragraph;
}

function table(headings, lines) {
  const cell = (text = "") => text.replaceAll("|", "\\|").replaceAll("\n\n", " ");
  const line = (cells) => `| ${cells.map((text) => cell(text)).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...lines.map(line)].join("\n");
}

function page(title, paragraphs) {
  return `${[`<!-- ${NOTICE} -->`, `# ${title}`, ...paragraphs].filter(Boolean).join("\n\n")}\n`;
}
