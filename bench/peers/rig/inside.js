// One run of one agent, with its model. trial.js starts this in namespaces of its own, and reads what it prints.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { watchMemory } from './memory.js';
import { startModel } from './model.js';

/** @type {import('./trial.js').Order} */
const { command, env, cwd, log, port, script, watchesMemory } = JSON.parse(process.argv[2] ?? '');

const model = await startModel(script, port);
// The model's own first answers are slow, and would count against the agent.
for (let count = 0; count < 20; count++) {
  await (await fetch(`${model.url}/chat/completions`, { method: 'POST', body: '{}' })).text();
}

// Its output goes to a file, so that no reading of it is timed. Some agents wait for an open input to end.
const output = openSync(log, 'w');
const stopWatching = watchesMemory ? watchMemory() : undefined;
const [program, ...args] = command;
try {
  model.startClock();
  const [code, signal] = await once(spawn(program, args, { cwd, env, stdio: ['ignore', output, output] }), 'exit');
  if (code !== 0) throw new Error(`It ended with ${signal ?? `exit code ${code}`}.`);
  console.log(JSON.stringify({ requests: model.finish(), memory: stopWatching?.() }));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  console.error(readFileSync(log, 'utf8').slice(-2000));
  process.exit(1);
}
