// The `ipython` tool. All but its description is loaded at the first cell.
import * as z from 'zod';
import type { ActionOf } from '../../events/actions.js';
import { checkArguments, parametersOf, type Tool, ToolError } from '../tool.js';

const MAX_CODE_CHARACTERS = 1_000_000;
const MAX_TIMEOUT_SECONDS = 6 * 60 * 60;

const Arguments = z.object({
  code: z.string(),
  timeout: z.number().positive().optional().describe('Seconds; default 120'),
  reset: z.boolean().optional().describe('Restart the kernel first'),
});

export const ipython: Tool<ActionOf<'run_python'>> = {
  name: 'ipython',
  description:
    "Run a cell in IPython, in the project's Python and the shell's directory. Variables last between cells, " +
    'and you see plots. Preloaded: parse_pdf, parse_docx, parse_pptx, parse_spreadsheet, parse_image, parse_audio ' +
    'and more: help(agentskills).',
  get parameters() {
    return parametersOf(Arguments);
  },

  parse(input) {
    const { code, timeout, reset } = checkArguments(Arguments, input.reset === true ? { code: '', ...input } : input);
    if (code.length > MAX_CODE_CHARACTERS) {
      throw new ToolError('A cell can have 1,000,000 characters at most. Put the data in a file.');
    }
    return {
      kind: 'run_python',
      code,
      timeoutSeconds: timeout && Math.min(timeout, MAX_TIMEOUT_SECONDS),
      reset: reset ?? false,
    };
  },

  run: async (action, context) => (await import('./run.js')).runCell(action, context),
};
