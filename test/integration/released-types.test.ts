// The exports of `glovebox` and `glovebox/client`, with all that is reachable from them, stay as they were released.
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { compare, lineOf } from '../support/pins/facts.js';
import { expectPinned, released } from '../support/pins/pinned.js';
import { declare, readTypes } from '../support/pins/types.js';
import { scratch } from '../support/scratch.js';

test('the published types are whole, and are those that were released', () => {
  const { workspace } = scratch();
  declare(ROOT, workspace);
  const { faults, facts } = readTypes(ROOT, workspace, { '': 'index.d.ts', 'client.': 'client/index.d.ts' });
  expect(faults, 'Mark what names an internal thing `@internal` too, or publish that thing').toEqual([]);
  expectPinned(released('types.txt'), facts);
});

const read = (files) => readTypes(ROOT, scratch(files).workspace, { '': 'index.d.ts' });
const SHOP = `interface Hidden { size?: 's' | 'm'; onDone?(receipt: { total: number }): void }
  export declare class Shop { static open(): Shop; order(item: string, options?: Hidden): Promise<number> }
  export {};`;
const pinned = () => read({ 'index.d.ts': SHOP }).facts.map(lineOf).join('\n');

test('a move, a comment and the name of a type that is not exported change nothing', () => {
  const { facts } = read({
    'index.d.ts': "export { Shop } from './shop.js';",
    'shop.d.ts': `/** Sells. */ ${SHOP.replaceAll('Hidden', 'Other')}`,
  });
  expect(compare(pinned(), facts)).toEqual({ breaks: [], additions: [] });
});

test('a change deep in a signature is told apart as a break or an addition', () => {
  const before = pinned();
  const after = (old, text) => compare(before, read({ 'index.d.ts': SHOP.replace(old, text) }).facts);
  expect(after("'s' | 'm'", "'s'").breaks).toEqual([expect.stringContaining('is:       Shop.order(2).size?: "s"')]);
  expect(after('size?', 'to: string; size?').breaks).toEqual(['demanded: Shop.order(2).to: string']);
  expect(after('static', 'private static').breaks).toContain('gone:     Shop class.open: function');
  expect(after('total: number', 'total: number; tax: number')).toEqual({
    breaks: [],
    additions: ['new:      Shop.order(2).onDone(1).tax: number'],
  });
});

test('a type that names one which was stripped, or a package that users lack, is a fault', () => {
  const { faults } = read({
    'index.d.ts': "import type { Store } from './store.js';\nexport type Both = [Store, import('commander').Command];",
    'store.d.ts': 'export {};',
  });
  expect(faults).toEqual([
    expect.stringContaining("has no exported member 'Store'"),
    'index.d.ts: imports commander, which is not among the dependencies.',
  ]);
});
