// Tools that users write. They all share one action, `call_tool`, and pass the same gate as the built-in ones.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { ActionOf } from '../events/actions.js';
import type { JsonObject } from '../events/json.js';
import { messageOf, UsageError } from '../host/errors.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { invalidArguments, type Tool, ToolError } from './tool.js';

/** What every provider accepts. */
const TOOL_NAME = /^[a-zA-Z_][\w-]{0,63}$/;

export interface CustomToolContext {
  /** Use this for anything that touches the workspace: `run` itself is outside the sandbox. */
  sandbox: Pick<Sandbox, 'workspace' | 'exec' | 'files' | 'resolve'>;
  /** Fires when the run is stopped. */
  signal: AbortSignal;
  /** Shows progress to viewers. It is not logged. */
  showOutput(text: string): void;
}

export interface ToolDefinition<Input> {
  name: string;
  description: string;
  /** An object schema from Zod 4.2, or any library that implements Standard Schema and Standard JSON Schema. */
  input: StandardSchemaV1<unknown, Input> & StandardJSONSchemaV1<unknown, Input>;
  /** The model reads a string as it is and anything else as JSON. If this throws, it reads the error's message. */
  run(input: Input, context: CustomToolContext): unknown;
}

class Illustrated {
  readonly text: string;
  readonly images: readonly Uint8Array[];

  constructor(text: string, images: readonly Uint8Array[]) {
    this.text = text;
    this.images = images;
  }
}

/** A result of `run` that shows the model pictures: PNG, JPEG, GIF or WebP. */
export function withImages(text: string, ...images: Uint8Array[]): Illustrated {
  return new Illustrated(text, images);
}

export function defineTool<Input>(definition: ToolDefinition<Input>): Tool<ActionOf<'call_tool'>> {
  const { name, description } = definition;
  if (typeof name !== 'string' || !TOOL_NAME.test(name)) {
    throw new UsageError(`"${name}" cannot name a tool. Use up to 64 letters, digits, "_" and "-", a letter first.`);
  }
  if (typeof description !== 'string' || typeof definition.run !== 'function') {
    throw new UsageError(`The tool "${name}" needs a description and a run() function.`);
  }
  const schema = definition.input?.['~standard'];
  const { $schema, ...parameters } = schema?.jsonSchema?.input({ target: 'draft-07' }) ?? {};
  if (parameters.type !== 'object') {
    throw new UsageError(
      `The input of tool "${name}" must be an object schema, such as z.object({…}) from Zod 4.2 or later.`,
    );
  }

  async function validated(input: JsonObject): Promise<Input> {
    // A schema's own transform may throw.
    const result = await (async () => schema.validate(input))().catch((error: unknown) => ({
      issues: [{ message: messageOf(error) }],
    }));
    if (result.issues) throw invalidArguments(result.issues);
    return result.value;
  }

  return {
    name,
    description,
    parameters,
    async parse(input) {
      await validated(input);
      // The log keeps the JSON. What the schema makes of it may be a date or a class.
      return { kind: 'call_tool', tool: name, input };
    },
    async run({ input }, { sandbox, signal, showOutput }) {
      try {
        const output = await definition.run(await validated(input), { sandbox, signal, showOutput });
        if (output instanceof Illustrated) return { observation: { kind: 'tool_output' }, ...output };
        const text = typeof output === 'string' ? output : JSON.stringify(output);
        return { observation: { kind: 'tool_output' }, text: text || 'Done, with no output.' };
      } catch (error) {
        throw new ToolError(`${name} failed: ${messageOf(error)}`, { cause: error });
      }
    },
  };
}
