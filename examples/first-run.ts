// Runs one task in the current folder.
//   LLM_MODEL=anthropic/claude-sonnet-4-5 LLM_API_KEY=… npx tsx first-run.ts "Fix the failing test"
import { CodeActAgent, Conversation, Model } from 'glovebox';

const model = new Model(process.env.LLM_MODEL ?? 'anthropic/claude-sonnet-4-5');

await using conversation = await Conversation.start({
  agent: new CodeActAgent({ model }),
  workspace: '.',
  limits: { iterations: 50, budget: 2 },
});

conversation.on('event', (event) => {
  if (event.type === 'action' && event.action.kind === 'run_command') console.log(`$ ${event.action.command}`);
});

await conversation.send(process.argv[2] ?? 'Describe this project in three sentences.');
const { status, message, metrics } = await conversation.run();
console.log(`${status} after ${metrics.steps} steps: ${message}`);
