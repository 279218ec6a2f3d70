// Who an event comes from.
import type { Envelope, EventBody } from './events.js';

export function sourceOf(body: EventBody): Envelope['source'] {
  switch (body.type) {
    case 'settings':
    case 'message':
    case 'approval':
    case 'rewound':
    case 'copied':
    case 'attempts':
      return 'user';
    case 'instructions':
    case 'reply':
      return 'agent';
    case 'action':
      return 'hook' in body.action ? 'environment' : 'agent';
    default:
      return 'environment';
  }
}
