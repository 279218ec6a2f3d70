// What the user and the model are told when the sandbox lacks a part of the usual shell.
import type { BodyOf } from '../../events/events.js';

export type Loss = 'bash' | 'terminal';

export const LOSSES: Record<Loss, BodyOf<'warning' | 'notice'>[]> = {
  bash: [
    {
      type: 'warning',
      text:
        "The sandbox has no bash, so commands run in sh, without bash's own syntax. " +
        'In a container, --package bash adds it.',
    },
    {
      type: 'notice',
      reason: 'sandbox',
      text:
        'This sandbox has no bash. Commands run in a POSIX sh: do not count on arrays, [[ ]], <( ), {a,b}, &> or ' +
        '`source` (use `.`). A background job that stops to read the terminal is not reported; look with `jobs`.',
    },
  ],
  terminal: [
    {
      type: 'warning',
      text:
        'The sandbox has neither `script` nor Python, so commands get no terminal, and programs that need one fail. ' +
        "Install util-linux's `script`.",
    },
    {
      type: 'notice',
      reason: 'sandbox',
      text:
        'Commands in this sandbox have no terminal. C-d does not end input, so pipe input in. /dev/tty, /dev/stdout ' +
        'and /dev/stderr cannot be opened (use >&2). Programs may hold their output back. There is no `fg`, and C-c ' +
        'can reach background jobs too.',
    },
  ],
};
