// Carries out a patch in the sandbox: every file, or none.
import type { ActionOf, FilePatch } from '../../events/actions.js';
import type { FileEdit } from '../../events/observations.js';
import { shorten } from '../../host/text.js';
import { GuestError } from '../../sandbox/guest.js';
import { diffOf } from '../editor/diff.js';
import { applyEdit } from '../editor/edits.js';
import { MAX_FILE_BYTES, requireText } from '../editor/load.js';
import { reversalOf, reversalOfRemoval } from '../editor/reversal.js';
import { explain, masked, refuseMasks, textOf } from '../editor/run.js';
import { decodeFile } from '../editor/text-file.js';
import { type ToolContext, ToolError, type ToolResult } from '../tool.js';
import { Draft, type Entry, WriteFailure } from './draft.js';
import { applyHunks } from './hunks.js';

export async function run({ files }: ActionOf<'apply_patch'>, context: ToolContext): Promise<ToolResult> {
  const draft = new Draft(context.sandbox);
  const report: string[] = [];
  for (const file of files) {
    try {
      refuseMasks(JSON.stringify(file), context);
      report.push(await enter(file, draft, context));
    } catch (error) {
      if (!(error instanceof ToolError || error instanceof GuestError)) throw error;
      const cause = error instanceof GuestError ? explain(error, context) : error.message;
      throw new ToolError(`No file was changed. Cannot ${file.kind} ${shorten(file.path, 300)}. ${cause}`);
    }
  }
  const { changed } = draft;
  if (changed.length === 0) throw new ToolError('This patch would change nothing. View the files as they are now.');
  const edits = await Promise.all(changed.map(async (entry) => ({ entry, ...(await editOf(entry, context)) })));
  context.signal.throwIfAborted();
  await draft.write().catch((error: unknown) => {
    if (!(error instanceof WriteFailure)) throw error;
    const { path, refusal, stuck } = error;
    const state = stuck.length === 0 ? 'No file was changed.' : `Only these stay changed: ${stuck.join(', ')}.`;
    throw new ToolError(`${state} Cannot change ${shorten(path, 300)}. ${explain(refusal, context)}`);
  });
  return {
    observation: { kind: 'files_patched', files: edits.map(({ entry, ...edit }) => ({ path: entry.path, ...edit })) },
    text: `Success. Updated the following files:\n${report.join('\n')}`,
  };
}

/** Gives the file's line of the report. */
async function enter(file: FilePatch, draft: Draft, context: ToolContext): Promise<string> {
  const entry = await draft.open(file.path);
  if (file.kind === 'add') {
    const old = entry.after && decodeFile(entry.after);
    const remark = overwriting(entry);
    entry.after = limited(old ? applyEdit(old, { kind: 'create', text: file.text }).bytes : Buffer.from(file.text));
    return `A ${file.path}${remark}`;
  }
  const bytes = entry.after;
  if (!bytes) throw new ToolError(`It does not exist. A relative path starts at ${context.sandbox.workspace}.`);
  const isLeaving = file.kind === 'delete' || file.moveTo !== undefined;
  if (isLeaving && (await draft.isLink(file.path, entry))) throw new ToolError('It is a link. Use `rm` or `mv`.');
  if (file.kind === 'delete') {
    entry.after = undefined;
    return `D ${file.path}`;
  }

  const mask = (text: string) => masked(text, context);
  const result = file.hunks.length > 0 ? applyHunks(requireText(bytes), file.hunks, mask) : { bytes };
  const loose = result.ignoring ? ` (matched only by ignoring ${result.ignoring}, so check the added lines)` : '';
  entry.after = undefined;
  const target = file.moveTo === undefined ? entry : await draft.open(file.moveTo);
  const remark = target === entry ? '' : ` (moved from ${file.path})${overwriting(target)}`;
  target.after = limited(result.bytes);
  target.modeAfter = entry.modeAfter ?? entry.modeBefore;
  return `M ${file.moveTo ?? file.path}${remark}${loose}`;
}

function overwriting({ after }: Entry): string {
  return after ? " (it existed already; file_editor's undo_edit restores it)" : '';
}

function limited(bytes: Buffer): Buffer {
  if (bytes.length > MAX_FILE_BYTES) throw new ToolError('It would pass the limit of 10 MB. Use the terminal.');
  return bytes;
}

async function editOf({ before, after, modeBefore }: Entry, context: ToolContext): Promise<Omit<FileEdit, 'path'>> {
  const { blobs } = context;
  const reversal = await (after ? reversalOf(before, after, blobs) : reversalOfRemoval(before, modeBefore, blobs));
  return { diff: diffOf(textOf(before, context), textOf(after, context)), reversal };
}
