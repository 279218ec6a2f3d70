// What OpenHands' formats have in common. Each stored event becomes one step or more, so none is dropped.
import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../../../events/json.js';
import type { Reply, ToolSpec } from '../../../events/reply.js';

export type Charge = Pick<Reply, 'model' | 'usage' | 'cost'>;

export interface Speech {
  /** Shared by the calls of one reply. */
  replyId?: string;
  text: string;
  reasoning?: string;
  charge?: Charge;
}

export interface CallStep extends Speech {
  kind: 'call';
  callId: string;
  name: string;
  arguments: string;
  /** It was never started. */
  isWaiting?: boolean;
}

export interface ResultStep {
  kind: 'result';
  callId: string | undefined;
  text: string;
  images?: string[];
  error?: 'failed' | 'refused' | 'invalid_call';
  /** The tool's own fields, such as `exit_code` and `new_content`. */
  facts?: JsonObject;
}

export type Step =
  | { kind: 'instructions'; text: string; tools: ToolSpec[] }
  | { kind: 'message'; text: string; images: string[] }
  | ({ kind: 'speech' } & Speech)
  | CallStep
  | ResultStep
  | { kind: 'notice' | 'warning'; text: string }
  | { kind: 'condensation'; isForgotten(id: string): boolean; summary?: string }
  | { kind: 'foreign'; name: string };

export interface Entry {
  id: string;
  time?: string;
  stored: JsonObject;
  steps: Step[];
}

export interface History {
  id?: string;
  /** Where the agent worked. It serves only to tell a model, and a replay, that the paths have changed. */
  directory?: string;
  entries: Entry[];
  /** Model calls that no event stands for. */
  asides: Charge[];
  notes: string[];
}

export interface StoredEvent {
  /** For an error: its file, or its number in one. */
  place: string;
  value: JsonObject;
}

/** A field that only adds detail. Its form has changed between versions, and no form is a reason to refuse a log. */
export function detail<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}

export const Words = detail(z.string());
/** ISO 8601 alone: Date would guess at the order of day and month in any other form. */
export const Time = z
  .string()
  .regex(/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/)
  .nullish()
  .transform((time) => time ?? undefined);
export const Count = z.number().nonnegative().max(Number.MAX_SAFE_INTEGER).catch(0);

const Block = z.union([
  z.string().transform((text) => ({ text, images: [] })),
  z
    .object({
      text: Words,
      image_urls: detail(z.array(z.string())),
      image_url: detail(z.object({ url: z.string() })),
    })
    .transform(({ text, image_urls = [], image_url }) => ({ text, images: image_url ? [image_url.url] : image_urls })),
]);

/** Text, or a list of text and pictures. */
export const Content = z
  .preprocess((value) => (Array.isArray(value) ? value : [value ?? '']), z.array(Block))
  .transform((blocks) => ({
    text: blocks.flatMap(({ text }) => (text ? [text] : [])).join('\n'),
    images: blocks.flatMap(({ images }): string[] => images),
  }));

export function toolSpecs(tools: unknown): ToolSpec[] {
  return (Array.isArray(tools) ? tools : []).filter(isJsonObject).map((tool) => {
    const { name, title, description, parameters } = isJsonObject(tool.function) ? tool.function : tool;
    return {
      name: Words.parse(name ?? title) ?? 'unnamed',
      description: Words.parse(description) ?? '',
      parameters: isJsonObject(parameters) ? parameters : {},
    };
  });
}
