import { conversationOptions } from '../../choices/assemble.js';
import { type Flags, fromFlags } from '../../choices/choices.js';
import { readMessage } from '../../choices/text-file.js';
import { eventNumber } from '../../choices/values.js';
import type { Answer } from '../../conversation/calls/approval.js';
import { Conversation } from '../../conversation/conversation.js';
import { Home } from '../../conversation/home.js';
import { wholeAction } from '../../events/action-text.js';
import { UsageError } from '../../host/errors.js';
import { attend } from '../attend.js';
import { EXIT } from '../exit-status.js';
import { complain } from '../output.js';
import { choicesToResume } from '../reopen.js';

type ResumeFlags = Flags & { approve?: boolean; reject?: string; request?: string };

export default async function resume(given: string, argument: string | undefined, flags: ResumeFlags): Promise<number> {
  const { verify, plan } = fromFlags(flags);
  if (flags.approve && flags.reject !== undefined) throw new UsageError('Give --approve or --reject, not both.');
  const answer =
    flags.approve || flags.reject !== undefined
      ? { approved: Boolean(flags.approve), reason: flags.reject }
      : undefined;
  let message = await readMessage(argument, flags);

  await using home = await Home.open();
  const { id, status, isOwned } = await home.find(given);
  const seq = eventNumber('--request', flags.request);
  const giveAnswer = async (given: Answer) => {
    const { action } = await home.answer(id, given, { seq });
    complain(`${given.approved ? 'Approved' : 'Rejected'}:\n${wholeAction(action)}`);
  };
  if (answer && isOwned && flags.branch === undefined) {
    await giveAnswer(answer);
    if (message) await home.send(id, message.text, { images: message.images });
    complain(`The process that runs ${id} has your answer, and goes on.`);
    return EXIT.finished;
  }

  const choices = await choicesToResume(home, id, flags);
  const hasMail = (await home.store.inbox(id)).some(({ type }) => type === 'message');
  const endsPlanning = status === 'finished' && plan === false && (await home.settings(id))?.plan;
  if (endsPlanning && !hasMail) message ??= { text: 'Carry out the plan.', images: [] };
  if (status === 'finished' && !(message || hasMail || verify || answer)) {
    if (flags.branch !== undefined) return (await import('../branch.js')).makeBranch(id, flags.branch, flags.json);
    complain(`${id} has finished. To go on, add a message: glovebox resume ${id} "…"`);
    return EXIT.finished;
  }
  await using conversation = await Conversation.resume(id, conversationOptions(choices));
  if (answer) await giveAnswer(answer);
  if (flags.branch === undefined) return await attend(conversation, message, flags.json);
  return await (await import('../branch.js')).attendToBranch(conversation, message, flags.branch, flags.json);
}
