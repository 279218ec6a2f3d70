import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import { checkArguments, parametersOf, type Tool } from './tool.js';

const Arguments = z.object({
  message: z.string().describe('What you changed, how you checked it, and what is left'),
  outcome: z.enum(['done', 'blocked']).default('done').describe('blocked: the task is not done and you cannot go on'),
});

export const finish: Tool<ActionOf<'finish'>> = {
  name: 'finish',
  description: 'End your work with a report to the user.',
  get parameters() {
    return parametersOf(Arguments);
  },
  parse: (input) => ({ kind: 'finish', ...checkArguments(Arguments, input) }),
  run: async ({ message, outcome }) => ({
    observation: { kind: 'finished', message, outcome },
    text: 'Your report was passed to the user.',
  }),
};
