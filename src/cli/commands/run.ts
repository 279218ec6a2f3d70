import { Conversation } from '../../conversation/conversation.js';
import { checkMessage } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { attend } from '../attend.js';
import { conversationOptions, type Flags, gatherChoices } from '../choices.js';
import { readMessage } from '../text-file.js';

export default async function run(argument: string | undefined, flags: Flags): Promise<number> {
  const choices = await gatherChoices(flags);
  const task = await readMessage(argument, flags.file);
  if (task === undefined) throw new UsageError('Give a task: glovebox run "Fix the failing test", or -f FILE.');
  checkMessage(task);
  return attend(await Conversation.start(conversationOptions(choices)), task, flags.json);
}
