// A real model behind a real server. It is far too small to do a task, so only the mechanics are checked.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { glovebox, ROOT } from '../support/cli.js';
import { listen } from '../support/loopback.js';
import { fromCondaForge } from '../support/programs.js';
import { scratch } from '../support/scratch.js';
import { smallModel } from '../support/small-model.js';

async function serve(bin, model, window) {
  const { server, port, url } = await listen(() => {});
  server.close();
  const options = {
    '--model': model,
    '--host': '127.0.0.1',
    '--port': port,
    '--ctx-size': window,
    '--parallel': 1,
    '--temp': 0,
  };
  const template = ['--jinja', '--chat-template-file', join(ROOT, 'test/support/tool-chat.jinja')];
  const child = spawn(join(bin, 'llama-server'), [...Object.entries(options).flat().map(String), ...template], {
    stdio: 'ignore',
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  await vi.waitUntil(
    () =>
      fetch(`${url}/health`).then(
        ({ ok }) => ok,
        () => false,
      ),
    { timeout: 120_000, interval: 250 },
  );
  return ['--model', 'openai/smollm2', '--base-url', `${url}/v1`, '--json', '--max-output-tokens', '64'];
}

test("llama.cpp's server takes our requests, and its counts and its refusal are understood", async ({ skip }) => {
  const flags = await serve(await fromCondaForge('llama.cpp', skip), await smallModel(), 4096);
  const box = scratch();
  const first = await glovebox(box, 'run', 'Say hello.', '--max-iterations', '2', ...flags);
  expect([0, 3], first.stderr).toContain(first.code);
  const second = await glovebox(box, 'resume', first.id(), 'Say it again.', '--json');
  expect([0, 3], second.stderr).toContain(second.code);
  const { usage, parts } = second.events().find(({ type }) => type === 'reply');
  expect(parts).not.toEqual([]);
  expect(usage.prompt).toBeGreaterThan(1000);
  expect(usage.cacheRead).toBeGreaterThan(1000);

  const tooLong = await glovebox(box, 'run', 'word '.repeat(6000), ...flags);
  expect([tooLong.code, tooLong.stderr]).toEqual([1, expect.stringContaining('4,096')]);
});
