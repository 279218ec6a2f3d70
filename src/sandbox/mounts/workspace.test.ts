import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.js';
import { UsageError } from '../../host/errors.ts';
import { checkWorkspace } from './workspace.ts';

test('a workspace is known by its real path, and may lie in the home folder', () => {
  const box = scratch();
  box.sh('mkdir ~/shop; ln -s ~/shop link');
  expect(checkWorkspace(box.path('link'), box.env)).toBe(`${box.home}/shop`);
});

test('a folder that would give too much away is refused, with the reason', () => {
  const box = scratch({ file: '' });
  box.sh(
    'mkdir -p "$GLOVEBOX_HOME/inner" ../elsewhere; ln -s ~ to-home; ln -s ../elsewhere out; ln -s project ../alias',
  );
  const cases = [
    [box.path('missing'), {}, `${box.path('missing')} does not exist`],
    [box.path('file'), {}, 'is not a folder'],
    [box.home, {}, 'is your home folder'],
    [box.path('to-home'), {}, 'is your home folder'],
    [box.root, {}, 'contains your home folder'],
    ['/', {}, 'contains your home folder'],
    [`${box.home}/state/inner`, {}, "inside Glovebox's state folder"],
    [box.workspace, { GLOVEBOX_HOME: `${box.root}/alias/not/made/yet` }, "contains Glovebox's state folder"],
    [box.workspace, { GLOVEBOX_HOME: box.path('out/state') }, "contains Glovebox's state folder"],
    [box.workspace, { GLOVEBOX_CONFIG: box.path('config.yaml') }, "contains Glovebox's config file"],
    ['/etc', {}, 'is a system folder'],
    ['/usr/bin', {}, 'is a system folder'],
  ];
  for (const [path, env, reason] of cases) {
    const check = () => checkWorkspace(path, { ...box.env, ...env });
    expect(check).toThrow(UsageError);
    expect(check).toThrow(reason);
  }
});
