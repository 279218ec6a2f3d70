import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openSandbox } from '../../../test/support/sandbox.js';
import { scratch } from '../../../test/support/scratch.js';
import { Observation } from '../../events/observations.js';
import { ToolError } from '../tool.js';
import { fileEditor } from './editor.js';

/** The tool over a real sandbox. Observations pass through JSON, as they do in the log. */
function openEditor(files) {
  const box = scratch(files);
  const log = [];
  const blobs = new Map();
  const context = {
    sandbox: openSandbox(box),
    signal: new AbortController().signal,
    async *earlierObservations() {
      yield* log.toReversed().map((line) => Observation.parse(JSON.parse(line)));
    },
    blobs: {
      get: async (hash) => blobs.get(hash),
      async put(bytes) {
        const hash = createHash('sha256').update(bytes).digest('hex');
        blobs.set(hash, Buffer.from(bytes));
        return hash;
      },
    },
  };
  async function call(command, path, rest = {}) {
    const result = await fileEditor.run(fileEditor.parse({ command, path, ...rest }), context);
    log.push(JSON.stringify(result.observation));
    return result;
  }
  return {
    box,
    blobs,
    sandbox: context.sandbox,
    call,
    view: async (path, rest) => (await call('view', path, rest)).text,
    create: (path, text) => call('create', path, { file_text: text }),
    replace: (path, oldText, newText) => call('str_replace', path, { old_str: oldText, new_str: newText }),
    undo: (path) => call('undo_edit', path),
  };
}

async function refusal(attempt) {
  const error = await attempt.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ToolError);
  return error.message;
}

describe('arguments', () => {
  test('the description and schema stay small', () => {
    expect(JSON.stringify(fileEditor).length).toBeLessThan(1500);
  });

  test.each([
    [{ command: 'create' }, '`file_text`: create needs it'],
    [{ command: 'str_replace', old_str: 'a', new_string: 'b' }, '`new_str`: str_replace needs it'],
    [{ command: 'replace_lines', start_line: 1, new_str: '' }, '`end_line`'],
    [{ command: 'insert', insert_line: 1.5, new_str: 'a' }, '`insert_line`'],
    [{ command: 'create', file_text: 'a\0' }, 'NUL'],
    [{ command: 'create', file_text: '\ud83d' }, 'surrogate'],
    [{ view_range: [1, 2, 3] }, '`view_range`'],
    [{ path: 'a\0' }, 'NUL'],
    [{ path: '\udc00' }, 'surrogate'],
    [{ path: '' }, 'is empty'],
    [{ path: '~/f' }, 'not expanded'],
    [{ path: 'é'.repeat(2048) }, '4,095 bytes'],
  ])('wrong arguments %# are named', (input, message) => {
    expect(() => fileEditor.parse({ command: 'view', path: 'f', ...input })).toThrow(message);
  });

  test('insert also takes insert_text', () => {
    const { edit } = fileEditor.parse({ command: 'insert', path: 'f', insert_line: 0, insert_text: 'a' });
    expect(edit).toEqual({ kind: 'insert', afterLine: 0, text: 'a' });
  });
});

describe('view', () => {
  test('shows a range, an encoding and an empty file', async () => {
    const { box, view } = openEditor({ f: Buffer.from('a\r\n\xe9\r\nc', 'latin1'), empty: '' });
    expect(await view('f', { view_range: [2, -1] })).toBe(
      `${box.path('f')} (3 lines, in Latin-1):\n     2\té\n     3\tc`,
    );
    expect(await view(box.path('empty'))).toContain('The file is empty');
  });

  test('shows two levels of a folder, and counts what it leaves out', async () => {
    const crowd = Object.fromEntries(Array.from({ length: 45 }, (_, index) => [`many/${index}`, '']));
    const { box, view } = openEditor({ '.env': '', 'a/.b': '', 'a/c/deep': '', 'x\ny': '', ...crowd });
    box.sh('ln -s a link; mkdir -m 0 locked');
    const text = await view('.');
    expect(text).toContain(
      'a/\n  c/\n  [1 hidden; use ls -A]\nlink@\nlocked/\n  [cannot be listed: EACCES]\nmany/\n  0',
    );
    expect(text).toMatch(/ {2}\[5 more; use ls -A\]\n"x\\ny"\n\[1 hidden; use ls -A\]$/);
    expect(text).not.toMatch(/\.env|deep/);
  });

  test('of a crowded folder is bounded, and still names every subfolder', async () => {
    const names = Array.from({ length: 400 }, (_, index) => [`d${index % 40}/${'n'.repeat(200)}${index}`, '']);
    const text = await openEditor(Object.fromEntries(names)).view('.');
    expect(text.length).toBeLessThan(30_000);
    expect(text.match(/^d\d+\/$/gm)).toHaveLength(40);
    expect(text).toContain('Cut short');
  });
});

test('what is not a text file is refused with the reason', async () => {
  const { box, view, replace, create } = openEditor({
    binary: 'a\0b',
    'folder/f': '',
  });
  box.sh('mkfifo pipe; truncate -s 11M large; ln -s loop loop');
  for (const [path, reason] of [
    ['binary', 'binary file'],
    ['pipe', 'a pipe'],
    ['/dev/null', 'a device'],
    ['large', 'limit is 10 MB'],
    ['loop', 'circle'],
    ['binary/f', 'is a file, not a folder'],
    ['missing', `does not exist. A relative path starts at the workspace, ${box.workspace}.`],
  ]) {
    expect(await refusal(view(path))).toContain(reason);
    expect(await refusal(replace(path, 'a', 'b'))).toContain(reason);
  }
  expect(await refusal(create('folder', 'a'))).toContain('It is a folder');
  expect(await refusal(create('new/', 'a'))).toContain('path of a folder');
  expect(await refusal(create('pipe', 'a'))).toContain('a pipe');
  expect(await refusal(create('huge', 'a'.repeat(11 * 2 ** 20)))).toContain('limit of 10 MB');
});

describe('an edit', () => {
  test('shows the model its lines and people its diff, and says if it was loose', async () => {
    const { box, replace } = openEditor({ f: 'a \nb\n' });
    const { text, observation } = await replace('f', 'a\nb', 'a\nc');
    expect(text).toMatch(/ignoring trailing space.*\n {5}1\ta\n {5}2\tc$/);
    expect(observation).toMatchObject({ path: box.path('f'), diff: '@@ -1,2 +1,2 @@\n-a \n-b\n+a\n+c\n' });
  });

  test('keeps links, mode and owner, and a new file follows the umask', async () => {
    const { box, replace, create } = openEditor({ script: 'a', twin: 'a', ordinary: '' });
    box.sh('chmod 755 script; ln -s script link; ln twin hard');
    await replace('link', 'a', 'b');
    await replace('twin', 'a', 'b');
    await create('new dir/ä', 'a');
    expect([box.text('script'), box.text('hard')]).toEqual(['b', 'b']);
    expect(lstatSync(box.path('link')).isSymbolicLink()).toBe(true);
    expect(statSync(box.path('script'))).toMatchObject({
      mode: 0o100755,
      uid: process.getuid(),
      gid: process.getgid(),
    });
    expect(statSync(box.path('new dir/ä')).mode).toBe(statSync(box.path('ordinary')).mode);
  });

  test('follows `link/..` as the shell does', async () => {
    const { box, replace } = openEditor({ f: 'a', 'far/f': 'a', 'far/inner/g': '' });
    box.sh('ln -s far/inner link');
    await replace('link/../f', 'a', 'b');
    expect([box.text('f'), box.text('far/f')]).toEqual(['a', 'b']);
  });

  test('of a read-only file or place is refused', async () => {
    const { box, replace, create } = openEditor({ f: 'a' });
    box.sh('chmod 444 f');
    expect(await refusal(replace('f', 'a', 'b'))).toContain('Permission is denied');
    expect(await refusal(create('/usr/glovebox-editor-test', 'a'))).toMatch(/read-only|Permission is denied/);
    expect(box.text('f')).toBe('a');
  });

  test('that fails half way leaves the original and nothing else', async () => {
    const { box, sandbox, replace, create } = openEditor({ f: 'a', twin: 'a' });
    box.sh('ln twin hard');
    // The guest is the parent of what it runs.
    expect(await sandbox.exec(['sh', '-c', 'prlimit --pid $PPID --fsize=4096'])).toMatchObject({ exitCode: 0 });
    const long = 'b'.repeat(10_000);
    expect(await refusal(replace('f', 'a', long))).toContain('EFBIG');
    expect(await refusal(replace('twin', 'a', long))).toContain('EFBIG');
    expect(await refusal(create('new', long))).toContain('EFBIG');
    expect([box.text('f'), box.text('twin')]).toEqual(['a', 'a']);
    expect(readdirSync(box.workspace)).toEqual(['f', 'hard', 'twin']);
  });
});

describe('undo', () => {
  test('walks back one history under every name of the file, to before its creation', async () => {
    const { box, call, create, replace, undo } = openEditor({ other: 'x' });
    box.sh('ln -s f link');
    await create('link', 'one\n');
    await replace('./f', 'one', 'two');
    await replace('other', 'x', 'y');
    await call('replace_lines', 'f', { start_line: 1, end_line: 1, new_str: 'three' });
    await undo('link');
    expect(box.text('f')).toBe('two\n');
    await call('insert', box.path('f'), { insert_line: 0, new_str: 'zero' });
    await undo('f');
    expect((await undo('f')).observation.diff).toBe('@@ -1,1 +1,1 @@\n-two\n+one\n');
    await undo('link');
    expect(readdirSync(box.workspace)).toEqual(['link', 'other']);
    expect(box.text('other')).toBe('y');
  });

  test.each([
    ['text', Buffer.from('\ufeffa\r\n', 'utf16le'), Buffer.from('\ufeffb\r\n', 'utf16le')],
    ['binary', Buffer.from([0, 255, 1]), Buffer.from('b\n')],
    ['empty', Buffer.alloc(0), Buffer.from('b\n')],
  ])('restores an overwritten %s file', async (_, before, after) => {
    const { box, create, undo } = openEditor({ f: before });
    expect((await create('f', 'b\n')).text).toContain('Overwrote');
    expect(box.bytes('f')).toEqual(after);
    await undo('f');
    expect(box.bytes('f')).toEqual(before);
    expect(await refusal(undo('f'))).toContain('left to undo');
  });

  test('changes nothing if the file has changed since, or the removed text is gone', async () => {
    const { box, blobs, replace, undo } = openEditor({ f: 'a', g: 'a' });
    await replace('f', 'a', 'b');
    await replace('g', 'a', 'b');
    box.write('f', 'c');
    expect(await refusal(undo('f'))).toContain('has changed since');
    blobs.clear();
    expect(await refusal(undo('g'))).toContain('no longer stored');
    expect([box.text('f'), box.text('g')]).toEqual(['c', 'b']);
  });
});

test('a short view_range does not spoil an edit, and in a view it runs to the end', () => {
  const filler = { path: 'a', file_text: 'x', old_str: '', new_str: '', insert_line: 1 };
  expect(fileEditor.parse({ ...filler, command: 'create', view_range: [] }).edit).toEqual({
    kind: 'create',
    text: 'x',
  });
  expect(fileEditor.parse({ ...filler, command: 'view', view_range: [3] })).toEqual({
    kind: 'read_file',
    path: 'a',
    startLine: 3,
  });
});
