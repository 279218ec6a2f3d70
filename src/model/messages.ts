// A request to a model, in no provider's shape.
import type { Reply, ToolSpec } from '../events/reply.js';

/** A message never changes once it is made, so its encoded form may be kept by identity. */
export type Message = Readonly<
  | { role: 'user'; text: string }
  | { role: 'assistant'; parts: Reply['parts']; model?: string }
  | { role: 'tool'; callId: string; text: string; isError: boolean }
>;

export interface ModelRequest {
  system: string;
  tools: readonly ToolSpec[];
  /** Call ids are unique, and the results of a reply's calls follow that reply directly, one for each. */
  messages: readonly Message[];
}
