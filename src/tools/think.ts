import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import { checkArguments, parametersOf, type Tool } from './tool.js';

const Arguments = z.object({ thought: z.string() });

export const think: Tool<ActionOf<'think'>> = {
  name: 'think',
  description: 'Reason about a hard step before you act. It changes nothing.',
  get parameters() {
    return parametersOf(Arguments);
  },
  parse: (input) => ({ kind: 'think', ...checkArguments(Arguments, input) }),
  run: async () => ({ observation: { kind: 'thought' }, text: 'Noted.' }),
};
