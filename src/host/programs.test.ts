import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.js';
import { findProgram, routeTo } from './programs.ts';

function withTools() {
  const box = scratch({ 'bin/tool': '' });
  box.sh('chmod +x bin/tool; mkdir ../real; cp bin/tool ../real');
  return { box, real: join(box.root, 'real'), find: (PATH) => findProgram('tool', { PATH }, box.workspace) };
}

test('a program is found in the first folder that has it as an executable file', () => {
  const { box, real, find } = withTools();
  box.sh('mkdir -p ../folder/tool ../plain; touch ../plain/tool');
  expect(find(`${box.root}/missing:${box.root}/folder:${box.root}/plain:${real}`)).toBe(join(real, 'tool'));
  expect(find(`${box.root}/plain`)).toBeUndefined();
});

test('no entry counts that is relative, or that leads into or through the workspace', () => {
  const { box, real, find } = withTools();
  box.sh(`ln -s project/bin ../into; ln -s ../real out; mkdir ../links; ln -s ../project/bin/tool ../links/tool`);
  for (const entry of ['', '.', 'bin', box.path('bin'), box.path('out'), `${box.root}/into`, `${box.root}/links`]) {
    expect(find(`${entry}:${real}`)).toBe(join(real, 'tool'));
  }
});

test('a route takes ".." after a link as the kernel does, and ends at a loop', () => {
  const box = scratch({ 'a/b/c': '', 'a/d': '' });
  box.sh('ln -s a/b link; ln -s loop loop');
  const links = [{ path: box.path('link'), target: 'a/b' }];
  expect(routeTo(`${box.workspace}/link/../d`)).toEqual({ real: box.path('a/d'), links });
  expect(routeTo(box.path('loop'))).toBeUndefined();
});
