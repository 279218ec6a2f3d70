// Saves V8's compiled form of the command line, once it has been through a run: V8 compiles a function only when it is
// first called. The model is a stand-in on loopback. Where no sandbox can start, less is compiled, and that is saved.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compile, start } from '../bin/compiled.js';

const REPLIES = [
  { tool_calls: [{ index: 0, id: 'a', function: { name: 'terminal', arguments: '{"command":"true"}' } }] },
  { content: 'Done.' },
];

const server = createServer((request, response) => {
  const chunk = { choices: [{ delta: REPLIES.shift(), finish_reason: 'stop' }] };
  request.resume().on('end', () => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const address = server.address();
const url = `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`;

const folder = mkdtempSync(join(tmpdir(), 'glovebox-build-'));
const workspace = join(folder, 'project');
mkdirSync(workspace);
process.env.HOME = join(folder, 'home');
const flags = ['--workspace', workspace, '--sandbox', 'bubblewrap', '--network', 'none', '--max-time', '20s'];
process.argv.splice(2, Infinity, 'run', 'Rehearse.', '--model', 'openai/none', '--base-url', url, ...flags);

const { script, cache } = compile();
process.on('exit', () => {
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
  rmSync(folder, { recursive: true, force: true });
});
start(script);
