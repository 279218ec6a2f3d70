import * as z from 'zod';
import { type ActionOf, Task } from '../events/actions.js';
import { checkArguments, parametersOf, type Tool, type ToolContext, ToolError } from './tool.js';

const MAX_TASKS = 200;

const Arguments = z.object({
  command: z.enum(['view', 'plan']),
  task_list: z
    .array(z.object({ title: z.string(), notes: z.string().default(''), status: Task.shape.status.default('todo') }))
    .max(MAX_TASKS)
    .optional(),
});

const MARKS: Record<Task['status'], string> = { todo: '[ ]', in_progress: '[~]', done: '[x]' };

export const taskTracker: Tool<ActionOf<'track_tasks'>> = {
  name: 'task_tracker',
  description:
    'Keep a task list for work of many steps. `plan` replaces the whole list with task_list; `view` shows it.',
  get parameters() {
    return parametersOf(Arguments);
  },

  parse(input) {
    const { command, task_list } = checkArguments(Arguments, input);
    if (command === 'view') return { kind: 'track_tasks' };
    if (!task_list) throw new ToolError('`plan` needs `task_list`: the whole list, or [] to clear it.');
    return { kind: 'track_tasks', tasks: task_list };
  },

  async run(action, context) {
    const tasks = action.tasks ?? (await currentTasks(context));
    const rows = tasks.map(({ title, notes, status }) => `${MARKS[status]} ${title}${notes && `: ${notes}`}`);
    return { observation: { kind: 'tasks', tasks }, text: rows.join('\n') || 'The list is empty.' };
  },
};

async function currentTasks(context: ToolContext): Promise<Task[]> {
  for await (const observation of context.earlierObservations()) {
    if (observation.kind === 'tasks') return observation.tasks;
  }
  return [];
}
