import { fileEditor } from './editor/editor.js';
import { finish } from './finish.js';
import { taskTracker } from './task-tracker.js';
import { terminal } from './terminal.js';
import { think } from './think.js';
import type { Tool } from './tool.js';

/** In the order that the model sees them. */
const BUILT_IN = { terminal, fileEditor, taskTracker, think, finish };

/** The built-in tools, less those that are switched off: `defaultTools({ think: false })`. */
export function defaultTools(wanted: { [Name in keyof typeof BUILT_IN]?: boolean } = {}): Tool[] {
  const switches: Record<string, boolean | undefined> = wanted;
  return Object.entries<Tool>(BUILT_IN).flatMap(([name, tool]) => (switches[name] === false ? [] : [tool]));
}
