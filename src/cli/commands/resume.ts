import { Conversation } from '../../conversation/conversation.js';
import { checkMessage, Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { attend } from '../attend.js';
import { conversationOptions, type Flags, fromFlags, fromModelSettings, override } from '../choices.js';
import { EXIT } from '../exit-status.js';
import { complain } from '../output.js';
import { readMessage } from '../text-file.js';

export default async function resume(id: string, argument: string | undefined, flags: Flags): Promise<number> {
  const given = fromFlags(flags);
  const message = await readMessage(argument, flags.file);
  if (message !== undefined) checkMessage(message);

  await using home = await Home.open();
  const summary = await home.find(id);
  const earlier = await home.settings(id);
  if (earlier && earlier.agent !== 'codeact') {
    throw new UsageError(
      `${summary.id} was run by the agent "${earlier.agent}". Resume it from the program that has it.`,
    );
  }
  if (!earlier && !(given.workspace && given.model)) {
    throw new UsageError(
      `The settings of ${summary.id} cannot be read. Give --workspace, --model and the others again.`,
    );
  }
  const hasNews = message !== undefined || (await home.store.inbox(summary.id)).some(({ type }) => type === 'message');
  if (summary.status === 'finished' && !hasNews) {
    complain(`${summary.id} has finished. To go on, add a message: glovebox resume ${summary.id} "…"`);
    return EXIT.finished;
  }

  const options = conversationOptions(override(fromModelSettings(earlier?.model), given));
  return attend(await Conversation.resume(summary.id, options), message, flags.json);
}
