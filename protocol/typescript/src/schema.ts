/**
 * A Standard Schema that can also give JSON Schema, as those of Zod 4.2 and ArkType do. Valibot's need
 * `toStandardJsonSchema`.
 */
export interface Schema<Value = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<Value> | Promise<Checked<Value>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => Record<string, unknown> };
  };
}

type Checked<Value> = { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** What the model has to write, which is the input of any transform. */
export function jsonSchema(schema: Schema, owner: string): Record<string, unknown> {
  const converter = schema["~standard"]?.jsonSchema;
  if (!converter) {
    throw new TypeError(`${owner} must be a Standard Schema that gives JSON Schema, such as one of Zod 4.2 or later`);
  }
  return converter.input({ target: "draft-2020-12" });
}

export async function check<Value>(
  schema: Schema<Value>,
  value: unknown,
): Promise<{ value: Value } | { flaws: string }> {
  const checked = await schema["~standard"].validate(value);
  if (!checked.issues) return { value: checked.value };
  const flaws = checked.issues.map(({ path = [], message }) => {
    const place = Array.from(path, (step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return { flaws: flaws.join("; ") };
}
