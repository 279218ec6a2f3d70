// The `file_editor` tool as the model sees it. This file is on the start-up path, so the work is loaded on first use.
import * as z from 'zod';
import type { ActionOf, Edit } from '../../events/actions.js';
import { checkArguments, invalidArguments, parametersOf, type Tool } from '../tool.js';

const DESCRIPTION = `View, create and edit text files of up to 10 MB. Edits keep a file's encoding and line ends.
- view: numbered lines, at most 30,000 characters; of a folder, two levels.
- create: writes file_text, making folders and overwriting any file.
- str_replace: old_str must occur once. Copy it exactly, without line numbers. An empty new_str deletes it.
- insert: puts new_str after line insert_line (0 for the top).
- replace_lines: puts new_str in place of start_line to end_line, inclusive.
- undo_edit: takes back this tool's last edit to the file.`;

const MAX_PATH_BYTES = 4095;

// Half a surrogate pair has no encoding, and would be written as some other character.
const Text = z
  .string()
  .refine((text) => !text.includes('\0'), 'holds a NUL character, which only the terminal can write')
  .refine((text) => text.isWellFormed(), 'holds half of a surrogate pair');

const Arguments = z.object({
  command: z.enum(['view', 'create', 'str_replace', 'insert', 'replace_lines', 'undo_edit']),
  path: Text.refine((path) => path !== '', 'is empty')
    .refine((path) => Buffer.byteLength(path) <= MAX_PATH_BYTES, 'is longer than 4,095 bytes')
    .refine((path) => !/^~(\/|$)/.test(path), '~ is not expanded, so give the full path')
    .describe('Absolute, or relative to the workspace'),
  file_text: Text.optional(),
  old_str: Text.optional(),
  new_str: Text.optional(),
  insert_line: z.int().optional(),
  start_line: z.int().optional(),
  end_line: z.int().optional(),
  view_range: z.array(z.int()).length(2).optional().describe('[first, last] line, from 1; -1 for the end'),
});

// Claude is trained on an editor that calls the inserted text `insert_text`.
const Accepted = Arguments.extend({
  insert_text: Text.optional(),
  // Small models fill in every argument, needed or not. One number means from that line on.
  view_range: z.array(z.int()).max(2).optional(),
});
type Accepted = z.infer<typeof Accepted>;

export const fileEditor: Tool<ActionOf<'read_file' | 'edit_file'>> = {
  name: 'file_editor',
  description: DESCRIPTION,
  get parameters() {
    return parametersOf(Arguments);
  },

  parse(input) {
    const call = checkArguments(Accepted, input);
    const { command, path } = call;
    if (command !== 'view') return { kind: 'edit_file', path, edit: editOf(command, call) };
    const [startLine, endLine = -1] = call.view_range ?? [];
    if (startLine === undefined) return { kind: 'read_file', path };
    return endLine === -1 ? { kind: 'read_file', path, startLine } : { kind: 'read_file', path, startLine, endLine };
  },

  async run(action, context) {
    const { run } = await import('./run.js');
    return run(action, context);
  },
};

function editOf(command: Exclude<Accepted['command'], 'view'>, call: Accepted): Edit {
  function required<Name extends keyof Accepted>(name: Name): NonNullable<Accepted[Name]> {
    const value = call[name];
    if (value === undefined) throw invalidArguments([{ path: [name], message: `${command} needs it` }]);
    return value;
  }

  switch (command) {
    case 'create':
      return { kind: 'create', text: required('file_text') };
    case 'str_replace':
      // Were `new_str` optional, a misspelling of it would delete the old text.
      return { kind: 'replace', oldText: required('old_str'), newText: required('new_str') };
    case 'insert':
      return { kind: 'insert', afterLine: required('insert_line'), text: call.insert_text ?? required('new_str') };
    case 'replace_lines':
      return {
        kind: 'replace_lines',
        startLine: required('start_line'),
        endLine: required('end_line'),
        text: required('new_str'),
      };
    case 'undo_edit':
      return { kind: 'undo' };
  }
}
