import { expect, test } from 'vitest';
import { scratch } from '../../../../test/support/scratch.js';
import { HostView } from './host-view.ts';

test('a home folder inside a system folder is covered, but for the toolchains in it', () => {
  const box = scratch({ '../opt/ada/tool/bin/x': '', '../opt/config.yaml': '', '../opt/other/x': '' });
  const opt = `${box.root}/opt`;
  const view = new HostView(box.workspace, [`${opt}/ada`, `${opt}/config.yaml`]);
  view.showSystem(opt);
  for (const path of ['other', 'ada', 'ada/tool']) view.show(`${opt}/${path}`);
  expect(view.mounts()).toEqual([
    { kind: 'read-only', path: opt },
    { kind: 'read-only', path: `${opt}/ada/tool` },
    { kind: 'empty', path: `${opt}/ada` },
    { kind: 'text', path: `${opt}/config.yaml`, text: '' },
  ]);
});
