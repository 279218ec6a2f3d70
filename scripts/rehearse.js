// Saves V8's compiled form of the command line, once it has been through a run: V8 compiles a function only when it is
// first called. The model is a stand-in on loopback. Where no sandbox can start, less is compiled, and that is saved.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import v8 from 'node:v8';
import { compile, start } from '../bin/compiled.js';

const REPLIES = [
  { tool_calls: [{ index: 0, id: 'a', function: { name: 'terminal', arguments: '{"command":"pwd"}' } }] },
  { content: 'Done.' },
];
const USAGE = { prompt_tokens: 2000, completion_tokens: 10 };

const server = createServer((request, response) => {
  const chunk = { choices: [{ delta: REPLIES.shift(), finish_reason: 'stop' }], usage: USAGE };
  request.resume().on('end', () => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const address = server.address();
const url = `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`;

const folder = mkdtempSync(join(tmpdir(), 'glovebox-build-'));
const workspace = join(folder, 'project');
for (const name of ['objects', 'refs']) mkdirSync(join(workspace, '.git', name), { recursive: true });
writeFileSync(join(workspace, '.git/HEAD'), 'ref: refs/heads/main\n');
writeFileSync(join(workspace, '.git/config'), '[core]\n\tbare = false\n');
process.env.LLM_API_KEY = 'made-up-for-the-rehearsal';
process.env.HOME = join(folder, 'home');
const flags = ['--workspace', workspace, '--sandbox', 'bubblewrap', '--network', 'none', '--max-time', '20s'];
process.argv.splice(2, Infinity, 'run', 'Rehearse.', '--model', 'openai/none', '--base-url', url, ...flags);

// The compiled form is good only under the flags that it was saved with.
v8.setFlagsFromString = () => {};
const { script, cache } = compile();
process.on('exit', () => {
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
  rmSync(folder, { recursive: true, force: true });
});
start(script);
