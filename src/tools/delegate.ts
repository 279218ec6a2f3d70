// The `delegate` tool. The work is in conversation/delegation, since a sub-agent is a conversation.
import * as z from 'zod';
import type { ActionOf } from '../events/actions.js';
import { checkArguments, parametersOf, type Tool, ToolError } from './tool.js';

const MAX_TASK_CHARACTERS = 100_000;

const Arguments = z.object({ task: z.string(), agent: z.string().optional() });

export const delegate: Tool<ActionOf<'delegate'>> = {
  name: 'delegate',
  description:
    'Hand a task to a sub-agent in this workspace, and get its report. It sees only `task`, so say all that it needs. ' +
    'Agents: general (default), explorer (read-only), reviewer (read-only), browser. ' +
    'Calls in one reply run side by side.',
  get parameters() {
    return parametersOf(Arguments);
  },
  parse(input) {
    const { task, agent } = checkArguments(Arguments, input);
    if (task.trim() === '') throw new ToolError('`task` is empty. Say what the sub-agent should do and report.');
    if (task.length > MAX_TASK_CHARACTERS) {
      throw new ToolError('`task` is over the limit of 100,000 characters. Put the bulk in a file, and name that.');
    }
    return { kind: 'delegate', task: task.toWellFormed(), agent: agent?.trim().toLowerCase() || 'general' };
  },
  run: (action, context) => context.delegate(action),
};
