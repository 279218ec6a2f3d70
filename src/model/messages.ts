// A request to a model, in no provider's shape.
import type { Image } from '../events/image.js';
import type { Reply, ToolSpec } from '../events/reply.js';

/** A message never changes once it is made, so its encoded form may be kept by identity. */
export type Message = Readonly<
  | { role: 'user'; text: string; images?: Image[] }
  | { role: 'assistant'; parts: Reply['parts']; model?: string }
  | { role: 'tool'; callId: string; text: string; isError: boolean; images?: Image[] }
>;

export interface ModelRequest {
  system: string;
  tools: readonly ToolSpec[];
  /** Call ids are unique, and the results of a reply's calls follow that reply directly, one for each. */
  messages: readonly Message[];
  /** @internal It is about its images, which may then be recordings too. If one cannot be sent, the request is not made. */
  needsMedia?: boolean;
  /** Gives an image's bytes. It is asked once for each image in a message, however often that is sent. */
  readBlob?(hash: string): Promise<Uint8Array | undefined>;
}
