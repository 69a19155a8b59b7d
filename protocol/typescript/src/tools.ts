import { ToolError } from "./errors.js";
import { check, jsonSchema, type Schema } from "./schema.js";
import type { HostTool, OutputBlock, ToolCall, ToolResult } from "./wire.js";

/** Return it from a tool to give the model images as well as text. */
export class Content {
  constructor(readonly blocks: OutputBlock[]) {}
}

export interface ToolContext {
  /** Aborts when the call is withdrawn, as by an interrupt. */
  signal: AbortSignal;
  call: ToolCall;
}

export interface ToolOptions<Input> {
  /** It starts with a lower-case letter. */
  name: string;
  description: string;
  /** The arguments, as an object. Bad ones go back to the model, and never reach `run`. */
  input?: Schema<Input>;
  /** A JSON Schema in place of `input`. The arguments then come unchecked. */
  input_schema?: Record<string, unknown>;
  /** Each call goes to `onPermission` first. By default a tool is approved. */
  ask?: boolean;
  /** It changes nothing, so calls may run side by side. */
  read_only?: boolean;
  /** It may be async. The model gets a string as it is, and anything else as JSON. */
  run: (input: Input, context: ToolContext) => unknown;
}

/** A function that the model can call. Make one with `tool`. */
export interface Tool {
  readonly definition: HostTool;
  /** Checks the arguments of a `tool.call`, runs the function, and gives the result for the wire. */
  answer(call: ToolCall, signal: AbortSignal): Promise<ToolResult>;
}

export function tool<Input = Record<string, unknown>>(options: ToolOptions<Input>): Tool {
  const { name, description, input, input_schema = { type: "object" }, ask = false, read_only, run, ...rest } = options;
  const [unknown] = Object.keys(rest);
  if (unknown) throw new TypeError(`tool() has no option \`${unknown}\``);
  if (typeof run !== "function") throw new TypeError(`the tool ${name} needs a function \`run\``);
  const schema = input ? jsonSchema(input, `the \`input\` of ${name}`) : input_schema;
  return {
    definition: { name, description, input_schema: schema, read_only, approved: !ask },
    async answer(call, signal) {
      const checked = input ? await check(input, call.arguments) : { value: call.arguments as Input };
      if ("flaws" in checked) return { content: `Invalid arguments for ${name}: ${checked.flaws}`, is_error: true };
      try {
        const value = await run(checked.value, { signal, call });
        if (value instanceof Content) return { content: value.blocks };
        return { content: typeof value === "string" ? value : JSON.stringify(value) };
      } catch (error) {
        if (error instanceof ToolError) return { content: error.message, is_error: true };
        throw error;
      }
    },
  };
}
