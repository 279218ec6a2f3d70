// The scripted model, over OpenAI's two protocols. It asks for one `echo` after another, and checks each one's output.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { chatReply } from '../../harness.js';

/**
 * @typedef {object} Script
 * @property {number} steps
 * @property {number} thinkMs
 * @property {import('./agent.js').Agent['shell']} shell
 * @property {string} [lastCommand]
 */

/**
 * The output is not in the command's text, so an agent can send it back only by running the command.
 * @param {number} step
 */
const commandAt = (step) => `echo step-$((1000 + ${step}))`;
/** @param {number} step */
const outputAt = (step) => `step-${1000 + step}`;

/**
 * `finish` closes the model and gives its requests, or throws if a command was not run.
 * @param {Script} script
 * @param {number} port
 */
export async function startModel({ steps, thinkMs, shell, lastCommand }, port) {
  /** @type {{ waitedMs: number, raw: Buffer }[]} */
  const requests = [];
  let waitingSince = 0;

  /** @param {number} step */
  function callAt(step) {
    if (step > steps) return undefined;
    const command = step < steps ? commandAt(step) : lastCommand;
    return command ? { name: shell.name, arguments: JSON.stringify({ [shell.argument]: command }) } : undefined;
  }

  const server = createServer(async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    const waitedMs = performance.now() - waitingSince;
    const reply = REPLIES.get(`${request.method} ${request.url}`);
    if (!raw || !reply) return void response.writeHead(404).end('{}');
    const { tools, stream } = JSON.parse(raw.toString());
    // A request that offers no tools is a side call, such as for a title, and takes no turn.
    const isStep = tools?.length > 0;
    const body = reply(isStep ? callAt(requests.length) : undefined, requests.length, raw.length, stream);
    if (isStep) {
      requests.push({ waitedMs, raw });
      await sleep(thinkMs);
      waitingSince = performance.now();
    }
    response.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = server.address();

  return {
    url: `http://127.0.0.1:${typeof address === 'object' && address?.port}/v1`,
    startClock() {
      waitingSince = performance.now();
    },
    finish() {
      server.close();
      server.closeAllConnections();
      if (requests.length !== steps + 1) throw new Error(`It made ${requests.length} requests, not ${steps + 1}.`);
      const missed = requests.slice(1).findIndex(({ raw }, step) => !raw.includes(outputAt(step)));
      if (missed >= 0) throw new Error(`It did not send back the output of \`${commandAt(missed)}\`.`);
      return requests.map(({ waitedMs, raw }) => ({ waitedMs, bytes: raw.length }));
    },
  };
}

/** @type {typeof chatReply} */
function responsesReply(call, index, requestBytes) {
  const item = call
    ? { type: 'function_call', call_id: `call_${index}`, ...call }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'All went well.' }] };
  const id = `reply_${index}`;
  const usage = { input_tokens: requestBytes >> 2, output_tokens: 20, total_tokens: (requestBytes >> 2) + 20 };
  const events = [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id, usage } },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
}

const REPLIES = new Map([
  ['POST /v1/chat/completions', chatReply],
  ['POST /v1/responses', responsesReply],
]);
