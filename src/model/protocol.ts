// What a wire protocol has to provide. Connections, retries, prices and the shaping of history are the same for all.
import type { Delta } from '../events/events.js';
import type { Reply, ReplyPart, ToolSpec } from '../events/reply.js';
import type { ReasoningEffort } from '../events/settings.js';
import type { Dialect } from './dialect.js';
import type { Framing } from './framing.js';

export interface Protocol {
  /** Server-sent events, unless it says otherwise. */
  framing?: Framing;
  /** The path to post to, perhaps with a query, given the base URL's path with no slash at its end. */
  path(basePath: string, recipient: Recipient): string;
  /** Apart from the key. */
  headers?(recipient: Recipient): Record<string, string>;
  encoder(recipient: Recipient): Encoder;
  reader(onDelta: (delta: Delta) => void): ReplyReader;
}

export interface Recipient {
  /** As the user gave it. Signatures go back only if their message bears this name. */
  name: string;
  /** As the provider knows it. */
  id: string;
  /** Absent if the model refuses one. */
  temperature: number | undefined;
  effort: ReasoningEffort | undefined;
  window: number | undefined;
  dialect: Dialect;
}

export interface Picture {
  mediaType: string;
  base64: string;
}

/** A message made fit for its recipient: no text is blank, and ids, names, arguments and signatures are valid. */
export type Shown = Readonly<
  | { role: 'user'; text: string; pictures: readonly Picture[] }
  | { role: 'assistant'; parts: readonly ReplyPart[] }
  | { role: 'tool'; callId: string; name: string; text: string; isError: boolean; pictures: readonly Picture[] }
>;

export interface Prompt {
  /** Empty if there is none. */
  system: string;
  tools: readonly ToolSpec[];
  /** They neither start nor end with the assistant, who never speaks twice running. Results are in call order. */
  messages: readonly Shown[];
}

/** Makes a request's body. Whatever varies from step to step follows the messages, so each body extends the last. */
export type Encoder = (prompt: Prompt, maxOutputTokens: number | undefined) => string;

/** Reads one reply. Its methods throw a `Refusal` for an error from the provider, and `BrokenReply` for nonsense. */
export interface ReplyReader<Result = WireReply> {
  /** Takes the data of one event, and says whether that was the stream's last. */
  event(data: string): boolean;
  /** Takes a reply that came as one JSON document. */
  whole(text: string): void;
  /** Undefined unless the reply has come to its proper end. */
  reply(): Result | undefined;
}

/** A call's id is empty if the provider gave none, and `cost` is the provider's own figure. */
export type WireReply = Omit<Reply, 'type' | 'model'>;
