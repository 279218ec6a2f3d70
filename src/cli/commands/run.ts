import { Conversation } from '../../conversation/conversation.js';
import { UsageError } from '../../host/errors.js';
import { conversationOptions } from '../assemble.js';
import { attend } from '../attend.js';
import { type Flags, gatherChoices } from '../choices.js';
import { readMessage } from '../text-file.js';

export default async function run(argument: string | undefined, flags: Flags): Promise<number> {
  const choices = await gatherChoices(flags);
  const task = await readMessage(argument, flags);
  if (!task) throw new UsageError('Give a task: glovebox run "Fix the failing test", or -f FILE.');
  return attend(await Conversation.start(conversationOptions(choices)), task, flags.json);
}
