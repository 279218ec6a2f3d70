// The yardstick: the least that Node can do for a step. It posts the history and runs the command in a kept shell,
// with no sandbox, log, streaming or checks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

const shell = spawn('bash');
/** @type {object[]} */
const messages = [{ role: 'user', content: 'Do the task.' }];

for (;;) {
  const sent = request(`${process.argv[2]}/chat/completions`, { method: 'POST' });
  const [response] = await once(sent.end(JSON.stringify({ messages, tools: [{}] })), 'response');
  const { message } = JSON.parse(await text(response)).choices[0];
  const call = message.tool_calls?.[0];
  if (!call) process.exit();
  shell.stdin.write(`${JSON.parse(call.function.arguments).command}\n`);
  const [output] = await once(shell.stdout, 'data');
  messages.push(message, { role: 'tool', tool_call_id: call.id, content: String(output) });
}
