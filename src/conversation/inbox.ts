// What the owner makes of the items that others have left for it.
import type { Log } from './log.js';
import { storeImages } from './pictures.js';

export function takeMessages(log: Log): Promise<number> {
  return log.take('message', async ({ text, images = [] }) => {
    const stored = await storeImages(
      log,
      images.map((image) => Buffer.from(image, 'base64')),
    );
    return { type: 'message', text, ...(stored.length > 0 && { images: stored }) };
  });
}

export function takePolicy(log: Log): Promise<number> {
  return log.take('confirmation', ({ policy }) => ({
    type: 'settings',
    settings: { ...log.settings, confirmation: policy },
  }));
}

/** An answer to any but the open request is dropped. */
export function takeAnswer(log: Log): Promise<number> {
  return log.take('answer', ({ request, approved, reason }) => {
    const approval = log.state.pending[0]?.approval;
    if (approval?.request.seq !== request || approval.answer) return undefined;
    return { type: 'approval', callId: approval.request.callId, approved, reason };
  });
}
