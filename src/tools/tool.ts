// A tool turns a model's call into a typed action, and carries that action out.
import * as z from 'zod';
import type { Action, ActionOf } from '../events/actions.js';
import type { Event } from '../events/events.js';
import type { JsonObject } from '../events/json.js';
import type { Observation } from '../events/observations.js';
import type { ToolSpec } from '../events/reply.js';
import type { Sandbox } from '../sandbox/sandbox.js';

/** A mistake or refusal that the model should read and work around. It does not end the run. */
export class ToolError extends Error {
  override name = 'ToolError';
}

export interface ToolContext {
  sandbox: Sandbox;
  /** Fires when the run is stopped. */
  signal: AbortSignal;
  /** Shows output to viewers while the action runs. It is not logged. */
  showOutput(text: string): void;
  /** This conversation's earlier observations, newest first, less the rewound. A tool keeps no state but the log. */
  earlierObservations(): AsyncIterable<Observation>;
  /** The whole log, newest first. */
  earlierEvents(options?: { before?: number }): AsyncIterable<{ event: Event; isRewound: boolean }>;
  /** Asks a model about images or a recording. The cost counts in the budget. */
  askAboutMedia(task: string, files: readonly Uint8Array[], signal: AbortSignal): Promise<string>;
  /** Runs a sub-agent to its end. */
  delegate(action: ActionOf<'delegate'>): Promise<ToolResult>;
  /** This conversation's large payloads, by the hash of their content. */
  blobs: {
    put(bytes: Uint8Array): Promise<string>;
    get(hash: string): Promise<Uint8Array | undefined>;
  };
}

export interface ToolResult {
  observation: Observation;
  /** What the model reads. */
  text: string;
  /** PNG, JPEG, GIF or WebP, for the model to see. */
  images?: readonly Uint8Array[];
}

/** Users get theirs from `defineTool` or `defaultTools`. What a built-in one may reach is no part of the SDK. */
export interface Tool<A extends Action = Action> extends ToolSpec {
  /** @internal Whether a model of this name is offered it. Default: yes. */
  suits?: (model: string) => boolean;
  /** @internal Has no effect. Throws a ToolError if the arguments are wrong. */
  parse(input: JsonObject): A | Promise<A>;
  /** @internal */
  run(action: A, context: ToolContext): Promise<ToolResult>;
}

const described = new WeakMap<z.ZodObject, JsonObject>();

/**
 * The JSON Schema of a built-in tool's arguments, without the parts that only cost tokens. Tools call this from a
 * getter, so that the work is done while the sandbox starts and not before.
 */
export function parametersOf(schema: z.ZodObject): JsonObject {
  const known = described.get(schema);
  if (known) return known;
  const { $schema, ...parameters } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  described.set(schema, parameters);
  return parameters;
}

/** Arguments that the schema does not name, such as OpenHands' `security_risk`, are dropped. */
export function checkArguments<Schema extends z.ZodType>(schema: Schema, input: JsonObject): z.output<Schema> {
  const result = schema.safeParse(input);
  if (!result.success) throw invalidArguments(result.error.issues);
  return result.data;
}

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
}

export function invalidArguments(issues: readonly Issue[]): ToolError {
  const problems = issues.slice(0, 10).map(({ path = [], message }) => {
    const name = path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
    return name ? `\`${name}\`: ${message}` : message;
  });
  return new ToolError(`The arguments are wrong. ${problems.join('; ')}. Correct them and call again.`);
}
