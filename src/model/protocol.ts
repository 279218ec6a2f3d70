// What a wire protocol has to provide. Connections, retries and prices are the same for all of them.
import type { Delta } from '../events/events.js';
import type { Reply } from '../events/reply.js';
import type { Dialect } from './dialect.js';
import type { ModelRequest } from './messages.js';

export interface Protocol {
  /** For a protocol that cannot leave the output limit to the server. */
  defaultOutputTokens?: number;
  /** The path to post to, given the base URL's path with no slash at its end. */
  path(basePath: string): string;
  headers(key: string | undefined): Record<string, string>;
  encoder(recipient: Recipient): Encoder;
  reader(onDelta: (delta: Delta) => void): ReplyReader;
}

export interface Recipient {
  /** As the user gave it. Signatures go back only if their message bears this name. */
  name: string;
  /** As the provider knows it. */
  id: string;
  temperature: number | undefined;
  dialect: Dialect;
}

/** Makes a request's body. Whatever varies from step to step follows the messages, so each body extends the last. */
export type Encoder = (request: ModelRequest, maxOutputTokens: number | undefined) => string;

/** Reads one reply. Its methods throw a `Refusal` for an error from the provider, and `BrokenReply` for nonsense. */
export interface ReplyReader {
  /** Takes the data of one server-sent event, and says whether that was the stream's last. */
  event(data: string): boolean;
  /** Takes a reply that came as one JSON document. */
  whole(text: string): void;
  /** Undefined unless the reply has come to its proper end. */
  reply(): WireReply | undefined;
}

/** A call's id is empty if the provider gave none, and `cost` is the provider's own figure. */
export type WireReply = Omit<Reply, 'type' | 'model'>;
