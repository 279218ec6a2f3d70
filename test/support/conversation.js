import { onTestFinished } from 'vitest';
import { CodeActAgent, Conversation, Home, Model } from '../../src/index.ts';
import { scriptedModel } from './scripted-model.js';

/**
 * A conversation in a real sandbox, through the SDK, with a scripted model and a first message.
 * `reopen` closes it and resumes it as another owner would.
 */
export async function converse(
  box,
  turns,
  { name = 'openai/gpt-4o', tools, window, aside, modelOptions, ...given } = {},
) {
  const model = await scriptedModel(turns, { window, aside });
  const events = [];
  const options = () => ({
    agent: new CodeActAgent({ model: new Model(name, { baseUrl: model.url, env: box.env, ...modelOptions }), tools }),
    env: box.env,
  });
  const adopt = (conversation) => {
    onTestFinished(() => conversation.close());
    conversation.on('event', (event) => events.push(event));
    scene.conversation = conversation;
    return conversation;
  };
  const scene = {
    model,
    events,
    ofType: (type) => events.filter((event) => event.type === type),
    /** Closes the conversation, and gives the home that it is in. */
    async leave() {
      await scene.conversation.close();
      const home = await Home.open({ env: box.env });
      onTestFinished(() => home.close());
      return home;
    },
    run: (runOptions) => scene.conversation.run(runOptions),
    async reopen(changes = {}) {
      await scene.conversation.close();
      return adopt(await Conversation.resume(scene.conversation.id, { ...options(), ...changes }));
    },
  };
  await adopt(await Conversation.start({ ...options(), workspace: box.workspace, ...given })).send('Do the task.');
  return scene;
}
