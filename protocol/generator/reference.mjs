// The pages of protocol/reference/: a heading, the members and an example for each op, event and request.
import { examples } from "./examples.mjs";
import { choices, isLater, members, NOTICE, namedTypes, referencedName, rows } from "./schema.mjs";

const EXAMPLES =
  "The examples come from the [golden dialogues](../../docs/testing.md#golden-dialogues). `>` marks the host's line " +
  "and `<` the sidecar's, and a name such as `$turn1` stands for a value that differs between runs.";
const OPTIONAL = "A `?` marks a member that may be absent.";

const INTRODUCTIONS = {
  Ops:
    "These are the requests that a host can send. Besides the errors that it names, each can be refused with the " +
    "[common errors](../README.md#errors).",
  Events: "These are the frames that the sidecar sends unasked, and that need no answer.",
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
  #examples = examples();
  /** The types that a page links to, which the page of types then describes. */
  #linked = new Set(["Refusal"]);

  constructor(definitions) {
    this.#definitions = definitions;
  }

  tablePage(table) {
    const all = rows(this.#definitions[table]);
    const contents = all.map(({ op }) => `[\`${op}\`](#${op.replaceAll(".", "")})`).join(", ");
    const introduction = `${INTRODUCTIONS[table]} ${OPTIONAL}`;
    return page(table, [introduction, EXAMPLES, contents, ...all.flatMap((row) => this.#section(row))]);
  }

  optionsPage() {
    const introduction =
      "`session.start` and `session.resume` take these among their params, and each may be left out. Secrets in " +
      "them never reach a command line or a log.";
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

  #section({ op, description, params, result }) {
    const paragraphs = description.split("\n\n");
    const isErrors = (paragraph) => paragraph.startsWith("Errors:");
    return [
      `## ${op}`,
      ...paragraphs.filter((paragraph) => !isErrors(paragraph)),
      ...this.#part("Params", params),
      ...(result ? this.#part("Result", result) : []),
      ...paragraphs.filter(isErrors),
      this.#examples.has(op) && ["```", ...this.#examples.get(op), "```"].join("\n"),
    ];
  }

  #part(title, type) {
    const name = referencedName(type);
    const schema = this.#definitions[name];
    if (name === "State" || !schema || choices(schema).length > 1) return [`${title}: ${this.#typeName(type)}.`];
    const all = members({ properties: {}, ...schema });
    if (all.length === 0) return [`${title}: ${schema.additionalProperties ? "an object" : "`{}`"}.`];
    if (name !== "Start" && name !== "Resume") return [this.#memberTable(title, all)];
    const own = all.filter((member) => !this.#options().some((option) => option.name === member.name));
    return [this.#memberTable(title, own), "It also takes the [session options](options.md)."];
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
    if (!all.every((choice) => choice.properties)) return [schema.description, `It is ${this.#typeName(schema)}.`];
    const shapes = all.flatMap((choice) => [choice.description, this.#memberTable("Member", members(choice))]);
    return [schema.description, `It has one of these ${all.length} shapes.`, ...shapes];
  }

  #memberTable(title, list) {
    const row = ({ name, type, required }) => [
      `\`${name}${required ? "" : "?"}\``,
      this.#typeName(type),
      meaning(type),
    ];
    const meaning = (type) => type.description ?? this.#definitions[referencedName(knownChoices(type)[0])]?.description;
    return table([title, "Type", "Meaning"], list.map(row));
  }

  #typeName(schema) {
    return [...new Set(knownChoices(schema).map((choice) => this.#choiceName(choice)))].join(" or ");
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

function table(headings, lines) {
  const cell = (text = "") => text.replaceAll("|", "\\|").replaceAll("\n\n", " ");
  const line = (cells) => `| ${cells.map((text) => cell(text)).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...lines.map(line)].join("\n");
}

function page(title, paragraphs) {
  return `${[`<!-- ${NOTICE} -->`, `# ${title}`, ...paragraphs].filter(Boolean).join("\n\n")}\n`;
}
