// What a user may say to an agent.
import { UsageError } from '../host/errors.js';
import { withCommas } from '../host/text.js';

export const MAX_MESSAGE_CHARACTERS = 1_000_000;

export function checkMessage(text: string): string {
  if (typeof text !== 'string' || text.trim() === '') throw new UsageError('The message is empty. Say what to do.');
  if (text.length <= MAX_MESSAGE_CHARACTERS) return text.toWellFormed();
  throw new UsageError(
    `The message is over the limit of ${withCommas(MAX_MESSAGE_CHARACTERS)} characters. ` +
      'Put the bulk in a file in the workspace and name that file.',
  );
}
