// `npm run pin:stored`: has this version store one of everything, and packs that as the next fixture in test/released.
import { execFileSync } from 'node:child_process';
import { createWriteStream, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import Database from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { backUp, Home } from '../../../src/index.js';
import { glovebox, ROOT, runScript } from '../cli.js';
import { jsonLines, QUIZ, questions } from '../evaluation.js';
import { removeFolder } from '../scratch.js';
import { makeConversations } from './make-conversations.js';
import { makeRecords } from './make-records.js';
import { released } from './pinned.js';
import { boxAt, contentsOf, EVALUATION, fixtures, formatsOf, MADE_IN } from './stored.js';

// Records name the machine of the process that holds them.
vi.mock('node:os', async (original) => ({ ...(await original()), hostname: () => 'made-up-host' }));

const CONFIG = `# As a user wrote it.
max-iterations: 77
max-budget: none
network: allowlist
allow-host: [example.invalid]
confirm: risky
deny: rm -rf *
condenser: mask
`;

test('makes the next fixture', async () => {
  // A sandbox's shell saves its variables.
  vi.stubEnv('PATH', '/usr/local/bin:/usr/bin:/bin');
  mkdirSync(MADE_IN);
  onTestFinished(() => removeFolder(MADE_IN));
  const box = boxAt(MADE_IN);
  const { ids, requests } = await makeConversations(box);

  box.write('../config.yaml', CONFIG);
  const configured = await runScript(box, [], { env: { GLOVEBOX_CONFIG: box.path('../config.yaml') } });
  const { limits, network, confirmation, condenser } = configured.events()[0].settings;
  box.write('../quiz/quiz.mjs', QUIZ);
  box.write('../quiz/quiz.jsonl', jsonLines(questions(2)));
  const evaluated = await glovebox(box, ...EVALUATION);
  expect(evaluated.code, evaluated.stderr).toBe(0);
  const { records, server } = await makeRecords(box);

  const home = await Home.open({ env: box.env });
  await pipeline(home.export(ids.mended), createWriteStream(join(MADE_IN, 'mended.glovebox')));
  const conversations = await contentsOf(home);
  const diffs = {};
  for (const name of ['mended', 'cloned']) diffs[name] = (await glovebox(box, 'diff', ids[name], '--patch')).stdout;
  await home.close();
  await backUp(join(MADE_IN, 'all.backup'), { env: box.env });

  const config = { limits, network, confirmation, condenser };
  const report = JSON.parse(evaluated.stdout);
  const formats = await formatsOf(MADE_IN);
  const expected = { formats, ids, conversations, requests, diffs, records, server, config, report };
  writeFileSync(join(MADE_IN, 'expected.json'), JSON.stringify(expected, undefined, 1));
  compact(join(box.env.GLOVEBOX_HOME, 'glovebox.db'));
  expectNoPathOfThisMachine();
  const file = released(`stored-${fixtures().length + 1}.tar.gz`);
  execFileSync('tar', ['--owner=0', '--group=0', '--numeric-owner', '--sort=name', '-czf', file, '-C', MADE_IN, '.']);
});

/** Free pages and the write-ahead log still hold the leases of the past, with this machine's name. */
function compact(path) {
  const database = new Database(path);
  database.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
  database.close();
  for (const end of ['-wal', '-shm']) rmSync(path + end, { force: true });
}

function expectNoPathOfThisMachine() {
  const words = [ROOT.slice(0, -1), `${process.env.HOME}/`];
  const files = readdirSync(MADE_IN, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const path of files.map(({ parentPath, name }) => join(parentPath, name))) {
    const bytes = readFileSync(path);
    expect(
      words.filter((word) => bytes.includes(word)),
      path,
    ).toEqual([]);
  }
}
