import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damagedText, holds, outcomeOf, UNHURRIED } from '../../../test/support/fuzz.js';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { Action } from '../../events/actions.js';
import { decodeFile } from '../editor/text-file.js';
import { ToolError } from '../tool.js';
import { applyHunks } from './hunks.js';
import { parsePatch } from './parse.js';
import { run } from './run.js';

const envelope = (lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');
const WORDS = [
  '@@',
  '@@ a',
  '\n+',
  '\n-',
  '\n*** End of File\n',
  '\n*** Move to: b\n',
  '\n*** Add File: ',
  '../',
  '```',
];

const patched = (before, lines) =>
  outcomeOf(() => {
    const [{ hunks }] = parsePatch(envelope(['*** Update File: f', ...lines]));
    return applyHunks(decodeFile(Buffer.from(before)), hunks, (text) => text).bytes.toString();
  }, ToolError);

/** So few that hunks meet, overlap and fit twice. */
const word = fc.constantFrom('a', 'b', 'c');
const signed = fc.tuple(fc.constantFrom(' ', '-', '+'), word).map((parts) => parts.join(''));
const hunk = fc
  .tuple(
    fc.constantFrom('@@', '@@', '@@ a', '@@ b'),
    fc.array(signed, { minLength: 1, maxLength: 3 }),
    fc.constantFrom([], [], ['*** End of File']),
  )
  .map((parts) => parts.flat());
const hunks = fc.array(hunk, { minLength: 1, maxLength: 3 }).map((all) => all.flat());

test('hunks that fit remove and add just their own lines, with or without a last line end', UNHURRIED, async () => {
  let fitted = 0;
  await holds(
    fc.asyncProperty(fc.array(word, { maxLength: 5 }), hunks, async (before, lines) => {
      const { value } = await patched(before.map((line) => `${line}\n`).join(''), lines);
      if (value === undefined) return;
      fitted += 1;
      const after = value.split('\n').slice(0, -1);
      const marked = (sign) => lines.filter((line) => line[0] === sign).map((line) => line.slice(1));
      expect([...after, ...marked('-')].sort()).toEqual([...before, ...marked('+')].sort());
      const open = await patched(before.join('\r\n'), lines);
      expect(open.value.split(/\r?\n/).filter(Boolean)).toEqual(after);
    }),
    5,
  );
  expect(fitted).toBeGreaterThan(0);
});

test('a true difference, in hunks with any amount of context, gives the new file', UNHURRIED, () => {
  const signs = fc.array(fc.constantFrom(' ', ' ', ' ', '-', '+', '@'), { maxLength: 30 });
  return holds(
    fc.asyncProperty(signs, fc.constantFrom('\n', '\r\n'), async (chosen, end) => {
      // A hunk starts with a line of context, after a line that it does not show.
      const lines = ['@', '-', ...chosen].flatMap((sign, at) =>
        sign === '@' ? [`@unseen ${at}`, ` head ${at}`] : [`${sign}line é${at}`],
      );
      const without = (sign) => lines.flatMap((line) => (line[0] === sign ? [] : [line.slice(1) + end])).join('');
      const written = lines.map((line) => (line[0] === '@' ? '@@' : line));
      expect(await patched(without('+'), written)).toEqual({ value: without('-') });
    }),
  );
});

const path = fc.constantFrom('a', 'b', './a', 'd', 'd/a', 'a/x', 'new/deep/x', 'new', 'link', '/usr/x');
const section = fc.oneof(
  path.map((name) => [`*** Add File: ${name}`, '+added']),
  path.map((name) => [`*** Delete File: ${name}`]),
  fc.tuple(path, hunk).map(([name, lines]) => [`*** Update File: ${name}`, ...lines]),
  fc.tuple(path, path).map(([name, target]) => [`*** Update File: ${name}`, `*** Move to: ${target}`]),
);
const patch = fc.array(section, { minLength: 1, maxLength: 4 }).map((all) => envelope(all.flat()));

test('a damaged patch is one that the log can hold, or is refused in a few words', UNHURRIED, () =>
  holds(
    fc.asyncProperty(damagedText(patch, WORDS), async (text) => {
      const { value: files, error } = await outcomeOf(() => parsePatch(text), ToolError);
      if (error) expect(error.message.length).toBeLessThan(400);
      else expect(Action.parse({ kind: 'apply_patch', files })).toEqual({ kind: 'apply_patch', files });
    }),
    3,
  ),
);

test('in a sandbox, a patch that is refused leaves each file and folder as it was', UNHURRIED, async () => {
  const box = scratch();
  const fill = () => {
    for (const name of readdirSync(box.workspace)) rmSync(box.path(name), { recursive: true });
    mkdirSync(box.path('d'));
    for (const name of ['a', 'b', 'd/a']) box.write(name, 'a\nb\nc\n');
    symlinkSync('a', box.path('link'));
  };
  const contentOf = (name) => (statSync(box.path(name), { throwIfNoEntry: false })?.isFile() ? box.text(name) : '');
  const tree = () =>
    readdirSync(box.workspace, { recursive: true })
      .sort()
      .map((name) => [name, contentOf(name)]);
  const context = { sandbox: openSandbox(box), signal: new AbortController().signal, blobs: { put: async () => 'a' } };
  const property = fc.asyncProperty(patch, async (input) => {
    fill();
    const before = tree();
    const { error } = await outcomeOf(() => run({ kind: 'apply_patch', files: parsePatch(input) }, context), ToolError);
    if (error) expect(tree()).toEqual(before);
    else expect(tree()).not.toEqual(before);
  });
  await holds(property, 0.2);
});
