import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.js';
import { layersOn } from './layers.js';

const tags = (base, extras, packages) => layersOn(base, { extras, packages }).map(({ tag }) => tag);

test('a change gives new tags from its own layer up, and order is no change', () => {
  const before = tags('one', ['python', 'browser'], ['b', 'a']);
  const kept = (after) => after.filter((tag) => before.includes(tag)).length;
  expect(tags('one', ['browser', 'python'], ['a', 'b', 'a'])).toEqual(before);
  expect(kept(tags('one', ['python', 'browser'], ['a']))).toBe(2);
  expect(kept(tags('one', ['browser'], ['a', 'b']))).toBe(1);
  expect(kept(tags('two', ['python', 'browser'], ['a', 'b']))).toBe(0);
});

// Stand-ins that print their arguments: neither Alpine's nor Fedora's packages can be reached from the tests.
test.each([
  ['apk', 'add|--no-cache|*|g++|\n'],
  ['microdnf', 'install|-y|--setopt=install_weak_deps=0|*|g++|\nclean|all|\n'],
  ['none', ''],
])('packages go to %s as they were written', (manager, printed) => {
  const box = scratch({ [manager]: '#!/bin/sh\nprintf "%s|" "$@"; echo' });
  box.sh(`chmod +x ${manager}`);
  const [program, ...args] = layersOn('base', { extras: [], packages: ['g++', '*'] })[0].command;
  const { status, stdout } = spawnSync(program, args, { cwd: box.workspace, env: { PATH: box.workspace } });
  expect([status, stdout.toString()]).toEqual([printed ? 0 : 1, printed]);
});
