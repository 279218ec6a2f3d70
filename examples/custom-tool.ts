// Gives the agent a tool of your own, beside the built-in ones.
import { CodeActAgent, Conversation, defaultTools, defineTool, Model } from 'glovebox';
import * as z from 'zod';

const countLines = defineTool({
  name: 'count_lines',
  description: 'Count the lines of a file in the workspace.',
  input: z.object({ path: z.string() }),
  // This function runs in your process, outside the sandbox. It reaches the workspace through `sandbox`.
  async run({ path }, { sandbox, signal }) {
    const { exitCode, stdout, stderr } = await sandbox.exec(['wc', '-l', '--', path], { signal });
    if (exitCode !== 0) throw new Error(stderr);
    return { lines: Number.parseInt(stdout, 10) };
  },
});

const model = new Model(process.env.LLM_MODEL ?? 'anthropic/claude-sonnet-4-5');

await using conversation = await Conversation.start({
  agent: new CodeActAgent({ model, tools: [...defaultTools(), countLines] }),
});

await conversation.send('How many lines does README.md have?');
console.log((await conversation.run()).message);
