import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { removePrivateFolder } from '../../src/sandbox/mounts/private-folder.ts';
import { converse } from './conversation.js';
import { scratch } from './scratch.js';

/** The three ways in which an agent gets files of its own. */
export const WAYS = ['overlay', 'copy', 'clone'];

const HAS_OVERLAY = execFileSync('bwrap', ['--help']).includes('--overlay-src');

/** A `scratch()` for one of the ways, with `mode`. Skips the test where bubblewrap is too old for it. */
export function scratchFor(way, files, { skip }) {
  if (way === 'overlay' && !HAS_OVERLAY && !process.env.CI) skip('This bubblewrap has no overlay.');
  const box = scratch(files);
  // The kernel leaves a folder that not even its owner may enter.
  onTestFinished(() => removePrivateFolder(box.home));
  if (way === 'copy') box.env.GLOVEBOX_OVERLAY = 'copy';
  return Object.assign(box, { mode: way === 'clone' ? 'clone' : 'overlay' });
}

export function isOverlay(box, id, name = 'workspace') {
  return existsSync(join(box.env.GLOVEBOX_HOME, 'sandboxes', id, 'layers', name, 'upper'));
}

/** Runs the turns in the box's mode, and leaves the conversation. `again` resumes it for the next of them. */
export async function worked(box, turns, path = box.workspace) {
  const scene = await converse(box, turns, { workspace: { path, mode: box.mode } });
  const result = await scene.run();
  const texts = (type) => scene.ofType(type).map(({ text }) => text);
  return {
    scene,
    result,
    id: scene.conversation.id,
    home: await scene.leave(),
    results: () => texts('observation'),
    warnings: () => texts('warning'),
    async again() {
      await (await scene.reopen()).send('Go on.');
      await scene.run();
      await scene.conversation.close();
    },
  };
}
