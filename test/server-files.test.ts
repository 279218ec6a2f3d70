// Changes, files and going back, through the server.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { say, sh } from './support/scripted-model.js';
import { serverInProcess } from './support/server.js';

const ODD = `it's "odd"; touch pwned`;
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const textOf = (text) => ({ kind: 'text', bytes: Buffer.byteLength(text), text });

test.each([
  ['no repository', 'true', 'true'],
  ['a repository with no commit', 'git init -q', 'git add -A; git -c user.name=a -c user.email=a@b commit -qm all'],
])('in %s, the changes are shown against the start, whatever the names and sizes', async (_, prepare, commit) => {
  const work = `echo new > 'ä b.txt'; echo two > src/a; cp src/a "$(cat name)"; yes | head -c 6M > big; printf '\\0' > bin`;
  const files = { 'src/a': 'one\n', name: ODD };
  const server = await serverInProcess({ files, turns: [sh(`${work}; ${commit}`), say('Done.')] });
  const { api, box } = server;
  box.sh(prepare);
  const { id } = await api.create({ settings: { workspace: 'project' } });
  expect([await api.changes(id), await (await api.patch(id)).text()]).toEqual([[], '']);
  await api.send(id, { text: 'Work.' });
  await server.ended(id);

  const added = (path) => ({ path, kind: 'added' });
  const modified = { path: 'src/a', kind: 'modified' };
  expect(await api.changes(id)).toEqual([added('big'), added('bin'), added(ODD), modified, added('ä b.txt')]);
  const first = (await server.events(id)).find(({ type }) => type === 'checkpoint');
  expect(Boolean(first.hasNoCommit)).toBe(box.has('.git'));
  expect(await api.changes(id, { from: 0, to: 1 })).toEqual([added('name'), added('src/a')]);
  expect(await api.sides(id, { path: 'src/a', from: 0 })).toEqual({ before: null, after: textOf('two\n') });
  expect(await api.sides(id, { path: 'src/a' })).toEqual({ before: textOf('one\n'), after: textOf('two\n') });
  expect(await api.sides(id, { path: 'ä b.txt' })).toEqual({ before: null, after: textOf('new\n') });
  expect((await api.sides(id, { path: ODD })).after).toEqual(textOf('two\n'));
  expect((await api.sides(id, { path: 'big' })).after).toEqual({ kind: 'too_large', bytes: 6 * 2 ** 20 });
  expect((await api.file(id, { path: 'bin' })).kind).toBe('binary');
  expect(await (await api.patch(id, { path: ODD })).text()).toContain('+two');
  expect(await (await api.patch(id)).text()).toContain('"big" is too large');
  expect(box.has('pwned')).toBe(false);

  const [name, src] = [
    { name: 'name', kind: 'file' },
    { name: 'src', kind: 'folder' },
  ];
  expect(await api.files(id, { at: 1 })).toEqual({ entries: [name, src], isCut: false, source: 'checkpoint' });
  box.write('src/mine', 'now');
  expect(await api.files(id, { path: 'src' })).toMatchObject({
    entries: [{ name: 'a' }, { name: 'mine' }],
    source: 'sandbox',
  });
  expect(await (await api.download(id, { path: 'src/a', at: 1 })).text()).toBe('one\n');
  await expect(api.file(id, { path: 'src/mine', at: 1 })).rejects.toMatchObject({ code: 'not_found' });
  await expect(api.changes(id, { to: 9999 })).rejects.toMatchObject({ code: 'invalid_request' });
});

test("a rewind is shown first and keeps the user's file; a fork, an import and a replay have the work", async () => {
  const turns = [sh('echo two > a; ln -s "$(cat where)" link'), say('Done.'), say('Afresh.'), say('Imported.')];
  const server = await serverInProcess({ files: { a: 'one\n' }, turns });
  const { api, box } = server;
  box.write('where', `${box.env.GLOVEBOX_HOME}/glovebox.db`);
  const { id } = await api.create({ settings: { workspace: 'project' }, message: { text: 'Work.', images: [PNG] } });
  await server.ended(id);
  const message = (await server.events(id)).find(({ type }) => type === 'message');
  const picture = await api.blob(id, message.images[0].blob);
  expect([picture.type, Buffer.from(await picture.arrayBuffer())]).toEqual(['image/png', PNG]);
  await expect(api.download(id, { path: 'link' })).rejects.toMatchObject({ code: 'not_found' });

  const replay = await api.replay(id);
  expect((await server.ended(replay.id)).status).toBe('finished');
  const copies = [await api.fork(id), await api.import(await api.export(id)), replay];
  for (const { workspace } of copies) expect(readFileSync(`${workspace}/a`, 'utf8')).toBe('two\n');

  box.write('notes.txt', 'mine');
  const to = message.seq - 1;
  expect((await api.rewind(id, { to, dryRun: true })).changes.map(({ path }) => path)).toEqual(['a', 'link']);
  expect(box.text('a')).toBe('two\n');
  await api.rewind(id, { to });
  expect([box.text('a'), box.text('notes.txt')]).toEqual(['one\n', 'mine']);
  await api.send(id, { text: 'Something else.' });
  await server.ended(id);
  expect(server.model.requests.at(-1).raw).not.toContain('Work.');
  await api.send(copies[1].id, { text: 'Go on.' });
  expect((await server.ended(copies[1].id)).status).toBe('finished');
});

test('the work of an overlay is applied on request, and until then is not deleted', async () => {
  const server = await serverInProcess({ files: { a: 'one\n' }, turns: [sh('echo two > a'), say('Done.')] });
  const { api, box } = server;
  const id = await server.begin({ mode: 'overlay' });
  await server.ended(id);
  expect([(await api.file(id, { path: 'a' })).text, box.text('a')]).toEqual(['two\n', 'one\n']);
  await expect(api.delete(id)).rejects.toThrow('not been applied');
  expect((await api.apply(id)).changes).toEqual([{ path: 'a', kind: 'modified' }]);
  expect(box.text('a')).toBe('two\n');
  await api.delete(id);
});
