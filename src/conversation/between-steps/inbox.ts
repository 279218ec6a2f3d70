// What the owner makes of the items that others have left for it.
import { isDeepStrictEqual } from 'node:util';
import type { ConfirmationPolicy } from '../../events/confirmation.js';
import { atLeast } from '../../safety/policy.js';
import { storeImages } from '../calls/pictures.js';
import { openApproval } from '../folds/story.js';
import type { Log } from '../log.js';

export function takeMessages(log: Log): Promise<number> {
  return log.take('message', async ({ text, images = [] }) => {
    const stored = await storeImages(
      log,
      images.map((image) => Buffer.from(image, 'base64')),
    );
    return { type: 'message', text, ...(stored.length > 0 && { images: stored }) };
  });
}

/** A sub-agent follows its parent's policy as that changes. */
export async function takePolicy(log: Log): Promise<void> {
  const withPolicy = (confirmation: ConfirmationPolicy) =>
    ({ type: 'settings', settings: { ...log.settings, confirmation } }) as const;
  if (!log.parent) return void (await log.take('confirmation', ({ policy }) => withPolicy(policy)));
  await takePolicy(log.parent.log);
  const policy = atLeast(log.parent.confirm, log.parent.log.settings.confirmation);
  if (!isDeepStrictEqual(policy, log.settings.confirmation)) log.record(withPolicy(policy));
}

/** An answer to any but the open request is dropped. A sub-agent's is given to the conversation at the top. */
export async function takeAnswer(log: Log): Promise<void> {
  const { root } = log;
  await root.take('answer', ({ request, approved, reason }) => {
    const open = openApproval(root.state)?.request;
    return open?.seq === request ? { type: 'approval', callId: open.callId, approved, reason } : undefined;
  });
  const own = openApproval(log.state)?.request;
  const { request, answer } = root.state.relayed.get(log.id) ?? {};
  if (!own || !answer || request?.from?.seq !== own.seq) return;
  log.record({ type: 'approval', callId: own.callId, approved: answer.approved, reason: answer.reason });
}

/** The request stays in the inbox until its run ends, so that every sub-agent sees it. */
export async function isPauseAsked(log: Log): Promise<boolean> {
  return (await log.holds('pause')) || (log.parent !== undefined && isPauseAsked(log.parent.log));
}
