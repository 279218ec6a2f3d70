// The `apply_patch` tool as the model sees it. This file is on the start-up path, so the work is loaded on first use.
import * as z from 'zod';
import type { ActionOf } from '../../events/actions.js';
import { checkArguments, parametersOf, type Tool } from '../tool.js';

/** Short, since the models that get it know the format. */
const DESCRIPTION = `Edit files with a patch: all of it applies, or none. Paths start at the workspace.
*** Begin Patch
*** Update File: a.py
*** Move to: b.py (optional)
@@ def f():
 context
-old
+new
*** Add File: c.py
+line
*** Delete File: d.py
*** End Patch`;

/** GPT-4.1 and all later, gpt-oss, the Codex models, o3 and o4, under any provider's prefix. */
const TRAINED_ON_IT = /(^|[/.:_-])(gpt-(4\.1|[5-9]|oss)|codex|o[34](-|$))/i;

const Arguments = z.object({ input: z.string() });

export const applyPatch: Tool<ActionOf<'apply_patch'>> = {
  name: 'apply_patch',
  description: DESCRIPTION,
  get parameters() {
    return parametersOf(Arguments);
  },
  suits: (model) => TRAINED_ON_IT.test(model),

  async parse(given) {
    // Other harnesses call the argument `patch`.
    const { input } = checkArguments(Arguments, { input: given.input ?? given.patch });
    const { parsePatch } = await import('./parse.js');
    return { kind: 'apply_patch', files: parsePatch(input) };
  },

  async run(action, context) {
    const { run } = await import('./run.js');
    return run(action, context);
  },
};
