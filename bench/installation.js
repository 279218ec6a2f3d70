// A throwaway installation for the soak and the scale benchmark: its folders, a scripted model, and real processes.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { root } from '../scripts/dependencies.js';

export const TOKEN = 'made-up-token-for-the-benchmark-0123456789';

/** @type {typeof import('../src/client/index.js')} */
const { Client } = await import(pathToFileURL(join(root, 'dist', 'client.js')).href);

/**
 * What the model does with one request. A function is called when that request comes.
 * @typedef {{ tool: string, input: object } | { text: string } | { status: number } | { stream: 'cut' | 'stall' }} Reply
 * @typedef {Reply | (() => Reply | Promise<Reply>)} Turn
 */

/**
 * @param {string} command
 * @param {object} [more]
 * @returns {Reply}
 */
export function shell(command, more) {
  return { tool: 'terminal', input: { command, ...more } };
}

export class Installation {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'glovebox-bench-')));
  projects = join(this.folder, 'projects');
  state = join(this.folder, 'state');
  home = join(this.folder, 'home');
  temporary = join(this.folder, 'tmp');
  modelPort = 0;
  /** @type {Set<number | undefined>} Of every process of Glovebox that was started here. */
  pids = new Set();
  /** @type {Map<string, Turn[]>} */
  #scripts = new Map();
  #calls = 0;
  #model = createServer((request, response) => {
    text(request).then(
      (body) => this.#answer(body, response),
      () => response.destroy(),
    );
  });

  static async make() {
    const made = new Installation();
    for (const path of [made.projects, made.home, made.temporary]) mkdirSync(path);
    await once(made.#model.listen(0, '127.0.0.1'), 'listening');
    const address = made.#model.address();
    made.modelPort = typeof address === 'object' && address ? address.port : 0;
    return made;
  }

  get env() {
    return {
      PATH: process.env.PATH,
      DOCKER_HOST: process.env.DOCKER_HOST,
      HOME: this.home,
      TMPDIR: this.temporary,
      GLOVEBOX_HOME: this.state,
      GLOVEBOX_TOKEN: TOKEN,
      LLM_MODEL: 'openai/scripted',
      LLM_BASE_URL: `http://127.0.0.1:${this.modelPort}/v1`,
    };
  }

  /**
   * Gives a message. The model takes these turns in the conversation that gets it, and then says that it is done.
   * @param {Turn[]} turns
   */
  task(turns) {
    const name = `task-${this.#scripts.size}.`;
    this.#scripts.set(name, [...turns]);
    return `Do ${name}`;
  }

  /**
   * @param {string[]} args
   * @param {string[]} [nodeFlags]
   */
  start(args, nodeFlags = []) {
    const argv = [...nodeFlags, join(root, 'bin', 'glovebox.js'), ...args];
    const child = spawn(process.execPath, argv, { cwd: this.projects, env: this.env });
    this.pids.add(child.pid);
    return child;
  }

  /**
   * @param {string[]} flags
   * @param {string[]} [nodeFlags]
   */
  async serve(flags, nodeFlags) {
    const child = this.start(['serve', '--port', '0', '--projects', this.projects, ...flags], nodeFlags);
    const closed = once(child, 'close');
    child.stderr.pipe(process.stderr, { end: false });
    const [greeting] = await Promise.race([once(createInterface(child.stdout), 'line'), closed]);
    const url = /http\S+/.exec(greeting)?.[0];
    if (!url || !child.pid) throw new Error('The server did not start.');
    const stop = async () => {
      child.kill('SIGTERM');
      await closed;
    };
    return { child, pid: child.pid, url, client: new Client({ url, token: TOKEN }), stop };
  }

  hangUp() {
    this.#model.closeIdleConnections();
  }

  remove() {
    this.#model.close().closeAllConnections();
    // Node's own is slow over 200,000 files.
    execFileSync('rm', ['-rf', this.folder]);
  }

  /**
   * @param {string} body
   * @param {import('node:http').ServerResponse} response
   */
  async #answer(body, response) {
    if (!body) return void response.end('A page.\n');
    /** @type {{ messages: { role: string, content: unknown }[], tools?: unknown[] }} */
    const { messages, tools } = JSON.parse(body);
    const said = JSON.stringify(messages.filter(({ role }) => role === 'user'));
    const turns = tools && this.#scripts.get(said.match(/task-\d+\./g)?.at(-1) ?? '');
    const turn = turns?.shift() ?? { text: 'All went well.' };
    const reply = typeof turn === 'function' ? await turn() : turn;
    if ('status' in reply) return void response.writeHead(reply.status).end('{"error":{"message":"Scripted."}}');
    /** @type {(delta: object, reason?: string) => string} */
    const frame = (delta, reason) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason: reason }] })}\n\n`;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if ('stream' in reply) {
      return void response.write(frame({ content: 'Let me ' }), () => reply.stream === 'cut' && response.destroy());
    }
    const call = 'tool' in reply && { name: reply.tool, arguments: JSON.stringify(reply.input) };
    response.write(frame({ content: 'text' in reply ? reply.text : 'Next. ' }));
    if (call) response.write(frame({ tool_calls: [{ index: 0, id: `call_${++this.#calls}`, function: call }] }));
    response.end(`${frame({}, 'stop')}data: [DONE]\n\n`);
  }
}
