// A real Ollama. Its model is far too small to do a task, so only the mechanics are checked.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { textOf } from '../../src/events/reply.js';
import { Model } from '../../src/model/model.js';
import { listen } from '../support/loopback.js';
import { fromCondaForge, run } from '../support/programs.js';
import { answered, HELLO, LS, picture, readBlob } from '../support/provider.js';
import { scratch } from '../support/scratch.js';
import { smallModel } from '../support/small-model.js';

const PLAIN =
  '{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n';
const WITH_TOOLS = `{{ range .Tools }}{{ . }}{{ end }}${PLAIN.replace('{{ .Content }}', '$&{{ range .ToolCalls }}<tool_call>{{ .Function }}</tool_call>{{ end }}')}`;

async function serve(program, weights) {
  const { server, url } = await listen(() => {});
  server.close();
  const box = scratch();
  const env = { PATH: process.env.PATH, HOME: box.home, OLLAMA_HOST: url, OLLAMA_NO_CLOUD: '1' };
  // In a group of its own, which the runners that it starts are ended with.
  const child = spawn(program, ['serve'], { env, stdio: 'ignore', detached: true });
  onTestFinished(() => void process.kill(-child.pid, 'SIGKILL'));
  await vi.waitFor(() => fetch(url), { timeout: 120_000, interval: 250 });
  for (const [name, template] of Object.entries({ plain: PLAIN, tools: WITH_TOOLS })) {
    box.write('Modelfile', `FROM ${weights}\nTEMPLATE """${template}"""\n`);
    await run(program, ['create', name, '-f', box.path('Modelfile')], { env });
  }
  return url;
}

test('Ollama takes our window, calls and results, and what it refuses is understood', async ({ skip }) => {
  const baseUrl = await serve(join(await fromCondaForge('ollama=0.24.0=cpu*', skip), 'ollama'), await smallModel());
  const options = { baseUrl, contextWindow: 1024, maxOutputTokens: 8, temperature: 0, retries: 0, env: {} };
  const call = { type: 'call', id: 'a', name: 'ls', arguments: '{"path":"."}' };
  const request = answered({ ...HELLO, tools: [LS], readBlob }, { parts: [call] }, { images: [picture(1)] });
  const warnings = [];
  const onWarning = (text) => void warnings.push(text);

  const native = new Model('ollama/tools', options);
  const reply = await native.complete(request, { onWarning });
  expect(textOf(reply)).not.toBe('');
  expect(reply.usage.prompt).toBeGreaterThan(50);
  expect(warnings.join()).not.toMatch(/no native tool calls/);
  const { models } = await (await fetch(`${baseUrl}/api/ps`)).json();
  expect(models[0].context_length).toBe(1024);
  await expect(native.complete({ ...HELLO, system: 'word '.repeat(3000) })).rejects.toMatchObject({ isTooLong: true });

  const plain = new Model('ollama/plain', { ...options, reasoningEffort: 'high' });
  expect(textOf(await plain.complete(request, { onWarning }))).not.toBe('');
  expect(warnings.join()).toMatch(/no native tool calls/);
  expect(warnings.join()).toMatch(/reasoning effort/);
  await expect(new Model('ollama/absent', options).complete(HELLO)).rejects.toMatchObject({ kind: 'not_found' });
});
