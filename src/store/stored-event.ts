import { Envelope, type Event, EventBody } from '../events/events.js';
import { isJsonObject, parseJson } from '../events/json.js';

/** Checks without copying, so that fields from a newer version, and their order, are kept. */
function isEvent(value: unknown): value is Event {
  return Envelope.safeParse(value).success && EventBody.safeParse(value).success;
}

/** Never throws: one bad event must not cost the conversation. */
export function readEvent(conversation: string, seq: number, json: string): Event {
  const stored = parseJson(json, Number.POSITIVE_INFINITY);
  if (isEvent(stored) && stored.seq === seq) return stored;
  const envelope = Envelope.safeParse(stored).data;
  if (envelope?.seq !== seq || !isJsonObject(stored)) return damagedEvent(conversation, seq);
  return { ...envelope, type: 'unknown', reason: 'newer', stored };
}

export function damagedEvent(conversation: string, seq: number): Event {
  const time = new Date(0).toISOString();
  return { conversation, seq, time, source: 'environment', type: 'unknown', reason: 'damaged' };
}
