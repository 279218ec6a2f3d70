// The shells that a machine may lack. Bash is among the quick tests.
import { test } from 'vitest';
import { checkCompletion } from '../support/completion.js';
import { fromDebian } from '../support/programs.js';

test.for(['zsh', 'fish'])('Tab completes commands, flags, their values and paths in %s', async (shell, { skip }) => {
  await fromDebian(shell, skip);
  await checkCompletion(shell);
});
