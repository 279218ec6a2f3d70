// An agent is anything with a `step`. This one needs no model: it runs the message as a command, and reports.
//   npx tsx custom-agent.ts "npm test"
import { type Agent, Conversation, callTool, defaultTools } from 'glovebox';

const runner: Agent = {
  name: 'runner',
  tools: defaultTools(),
  // It keeps nothing between steps, so it carries on rightly after a crash: the log is its memory.
  step({ messages }) {
    const last = messages.at(-1);
    if (last?.role === 'user') return callTool('terminal', { command: last.text });
    const result = last?.role === 'tool' ? last.text : '';
    if (result.includes('[still running')) return callTool('terminal', { command: '' });
    return callTool('finish', { message: result, outcome: result.endsWith('[exit code 0]') ? 'done' : 'blocked' });
  },
};

await using conversation = await Conversation.start({ agent: runner, limits: { seconds: 600 } });
await conversation.send(process.argv[2] ?? 'ls');
const { status, message } = await conversation.run();
console.log(`${message}\n${status}`);
