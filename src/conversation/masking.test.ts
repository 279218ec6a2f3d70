import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { converse } from '../../test/support/conversation.js';
import { scratch } from '../../test/support/scratch.js';
import { call, edit, sh } from '../../test/support/scripted-model.js';
import { defaultTools, defineTool } from '../index.js';

const SECRET = 'qzx-made-up-7c1e9b4d02';
/** Half a secret is a leak too. */
const PARTS = new RegExp(
  `${SECRET.slice(0, 6)}|${SECRET.slice(-6)}|${Buffer.from(SECRET).toString('base64').slice(0, 20)}`,
);

function everyFileIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join('\n');
}

test('a secret works inside, and is in no request, event, delta, stored file or export', async () => {
  const box = scratch({ '.env': `TOKEN=${SECRET}\n`, long: `${'x'.repeat(1990)}${SECRET}\n` });
  const leaky = defineTool({
    name: 'leaky',
    description: '',
    input: z.object({}),
    run: (_input, { showOutput }) => showOutput(SECRET) ?? `${'x'.repeat(24_990)}${SECRET}${'x'.repeat(50_000)}`,
  });
  const turns = [
    sh('echo "${#TOKEN} $TOKEN"; echo "$TOKEN" | base64; grep --color=always made .env'),
    sh('printf "%8990s" ""; echo "$TOKEN"; seq 9000'),
    sh('printf %s "${TOKEN:0:10}"; sleep 1; echo "${TOKEN:10}"', { timeout: 0.3 }),
    sh(''),
    edit('view', 'long'),
    edit('create', '.env', { file_text: 'nothing\n' }),
    edit('undo_edit', '.env'),
    call('leaky', {}),
  ];
  const options = { secrets: { TOKEN: SECRET }, tools: [...defaultTools(), leaky], verify: 'echo "$TOKEN"' };
  const scene = await converse(box, turns, options);
  const deltas = [];
  scene.conversation.on('delta', ({ text }) => deltas.push(text));
  await scene.conversation.send(`The token is ${SECRET}.`);
  expect((await scene.run()).status).toBe('finished');
  expect(scene.model.results[0]).toContain(`${SECRET.length} <secret:TOKEN>\n`);
  expect(box.text('.env')).toBe(`TOKEN=${SECRET}\n`);

  const home = await scene.leave();
  const exported = gunzipSync(await buffer(home.export(scene.conversation.id))).toString();
  expect(exported).not.toContain('{"files"');
  const outputs = {
    requests: scene.model.requests,
    events: scene.events,
    deltas,
    exported,
    stored: everyFileIn(box.home),
  };
  for (const [name, output] of Object.entries(outputs))
    expect(PARTS.exec(JSON.stringify(output))?.[0], name).toBeUndefined();
});

test('a resume takes the secret from the environment, and refuses to go on without it', async () => {
  const box = scratch({ note: SECRET });
  const turns = [sh('export KEPT=1'), sh('cat note; echo " $KEPT ${#TOKEN}"')];
  const scene = await converse(box, turns, { secrets: { TOKEN: SECRET }, limits: { iterations: 1 } });
  await scene.run();
  await expect(scene.reopen()).rejects.toThrow('The secret TOKEN is not in the environment');
  await scene.reopen({ env: { ...box.env, TOKEN: SECRET }, limits: { iterations: null } });
  await scene.run();
  expect(scene.model.results[1]).toContain(`<secret:TOKEN> 1 ${SECRET.length}\n`);
});

test("a secret that is one of the log's own words does not damage the log", async () => {
  const secrets = { A: 'finished', B: 'run_command', C: 'observation', D: 'invalid_call' };
  const scene = await converse(scratch(), [sh('echo $A'), call('terminal', {})], { secrets });
  await scene.run();
  const stored = [];
  for await (const event of scene.conversation.events()) stored.push(event.type);
  expect(stored).not.toContain('unknown');
  expect(scene.model.results[0]).toContain('<secret:A>');
});

test('the editor does not write a mask over its secret, and a diff masks it', async () => {
  const box = scratch({ '.env': `T=${SECRET}\nDEBUG=0\n` });
  box.env.TOKEN = SECRET;
  const turns = [edit('create', '.env', { file_text: 'T=<secret:TOKEN>\nDEBUG=1\n' }), sh('echo "$TOKEN" > copy')];
  const scene = await converse(box, turns, { secrets: { TOKEN: SECRET } });
  await scene.run();
  expect([box.text('.env'), scene.model.results[0]]).toEqual([
    `T=${SECRET}\nDEBUG=0\n`,
    expect.stringContaining('$TOKEN'),
  ]);
  expect(String(await buffer((await scene.leave()).diff(scene.conversation.id)))).toContain('+<secret:TOKEN>\n');
});
