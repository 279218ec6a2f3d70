// A conversation at the keyboard. A line is a message, a command, or the answer to an open question.
import { agentFrom, modelFrom, policyFrom } from '../../choices/assemble.js';
import { fromFlags, fromPolicy, override } from '../../choices/choices.js';
import type { Choices } from '../../choices/options.js';
import type { Answer, Approve } from '../../conversation/calls/approval.js';
import type { Conversation } from '../../conversation/conversation.js';
import type { Home } from '../../conversation/home.js';
import { GloveboxError, UsageError } from '../../host/errors.js';
import { APPROVAL_PROMPT, readAnswer } from '../ask.js';
import { describe } from '../attend.js';
import { printMetrics } from '../commands/cost.js';
import { print } from '../output.js';
import { Account } from '../views/account.js';
import { printDiff } from '../views/files.js';
import { Keyboard, PROMPT } from './keyboard.js';

const HELP = `Type a message, also while the agent works. Esc interrupts it, ↑ brings back earlier lines, Ctrl-D leaves.
/model NAME [URL]   go on with another model     /diff    show the changes so far
/confirm MODE       never, risky or always       /cost    show tokens and cost
/pause              stop after this step         /resume  carry on with no message
/plan on|off        read-only, or free to write  /help    /exit
`;
const REPLAYED_EVENTS = 40;

export class Chat {
  #conversation: Conversation;
  #home: Home;
  #choices: Choices;
  #account = new Account({ isChat: true });
  #keyboard: Keyboard | undefined;
  #run: AbortController | undefined;
  #onAnswer: ((answer: Answer) => void) | undefined;
  /** Lines are dealt with one at a time. */
  #turn: Promise<void> = Promise.resolve();
  #fail: (error: unknown) => void = () => {};

  constructor(conversation: Conversation, home: Home, choices: Choices) {
    this.#conversation = conversation;
    this.#home = home;
    this.#choices = choices;
  }

  /** Resolves when the person leaves. */
  async attend(): Promise<void> {
    this.#account.heading(this.#conversation.id, this.#conversation.settings);
    print('/help shows the keys and commands.\n', 'dim');
    const keyboard = new Keyboard(await this.#catchUp(), {
      line: (text) => this.#onLine(text),
      interrupt: () => {
        this.#run?.abort();
        return this.#run !== undefined;
      },
      endLine: () => this.#account.endLine(),
    });
    this.#keyboard = keyboard;
    // The person's own line is on the screen already.
    this.#conversation.on(
      'event',
      (event) => event.type !== 'message' && keyboard.show(() => this.#account.event(event)),
    );
    this.#conversation.on('child', (event) => keyboard.show(() => this.#account.child(event)));
    this.#conversation.on('delta', (delta) => keyboard.show(() => this.#account.delta(delta)));
    for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => keyboard.close());
    const failed = new Promise<void>((_, reject) => {
      this.#fail = reject;
    });
    if (this.#conversation.request) this.#start();
    else keyboard.prompt(PROMPT);
    await Promise.race([keyboard.closed.then(() => this.#turn), failed]).finally(() => keyboard.close());
  }

  /** Shows the end of the log, and returns earlier lines for the arrow keys, newest first. */
  async #catchUp(): Promise<string[]> {
    const { id, lastSeq } = await this.#home.find(this.#conversation.id);
    for await (const event of this.#home.events(id, { after: Math.max(0, lastSeq - REPLAYED_EVENTS) })) {
      if (event.type !== 'run_ended' && event.type !== 'approval_requested') this.#account.event(event);
    }
    const others = (await this.#home.list({ limit: 20 })).filter((other) => other.id !== id);
    const firsts = await Promise.all(
      others.map((other) => this.#home.store.read(other.id, { type: 'message', limit: 1 })),
    );
    const events = [...(await this.#home.eventsOfType(id, 'message')).reverse(), ...firsts.flat()];
    return events.flatMap((event) => (event.type === 'message' && !/\p{Cc}/u.test(event.text) ? [event.text] : []));
  }

  #onLine(line: string): void {
    const onAnswer = this.#onAnswer;
    const [, command, words = ''] = /^\/([a-z]+)(?:\s+(.*))?$/.exec(line.trim()) ?? [];
    const work = async () => {
      const answer = onAnswer && readAnswer(line);
      if (command) await this.#obey(command, words.split(/\s+/));
      else if (answer) onAnswer?.(answer);
      else if (line.trim() !== '') await this.#say(line);
    };
    this.#turn = this.#turn
      .then(work)
      .catch((error: unknown) =>
        error instanceof GloveboxError ? print(`! ${error.message}\n`, 'yellow') : this.#fail(error),
      )
      .then(() => {
        if (onAnswer && onAnswer === this.#onAnswer) this.#keyboard?.prompt(APPROVAL_PROMPT);
        else if (!this.#run) this.#keyboard?.prompt(PROMPT);
      });
  }

  async #say(text: string): Promise<void> {
    await this.#conversation.send(text);
    if (this.#run) print('The agent gets it before its next step.\n', 'dim');
    else this.#start();
  }

  async #obey(command: string, [first = '', second]: string[]): Promise<void> {
    const conversation = this.#conversation;
    switch (command) {
      case 'model': {
        const choices = override(this.#choices, fromFlags({ model: [first], baseUrl: second && [second] }));
        conversation.setAgent(agentFrom(choices, modelFrom(choices, { isSameEnvironment: true })));
        this.#choices = choices;
        return print(`The model is now ${first}.\n`, 'dim');
      }
      case 'confirm': {
        const earlier = fromPolicy(conversation.settings.confirmation);
        await conversation.setConfirmation(policyFrom(override(earlier, fromFlags({ confirm: [first] }))));
        return print(`The policy is now "${first}".\n`, 'dim');
      }
      case 'plan': {
        const { plan = true } = fromFlags({ plan: first ? [first] : [] });
        await conversation.setPlan(plan);
        return print(plan ? 'Plan mode is on: your files are read-only.\n' : 'Plan mode is off.\n', 'dim');
      }
      case 'diff':
        if (!(await printDiff(this.#home.diff(conversation.id)))) print('No file has changed.\n');
        return;
      case 'cost':
        return printMetrics(conversation.metrics);
      case 'pause':
        return conversation.pause();
      case 'resume':
        return this.#start();
      case 'help':
        return print(HELP);
      case 'exit':
      case 'quit':
        return this.#keyboard?.close();
      default:
        throw new UsageError(`There is no command /${command}. /help lists them.`);
    }
  }

  #start(): void {
    if (this.#run) return;
    this.#run = new AbortController();
    this.#conversation
      .run({ signal: this.#run.signal, approve: this.#approve })
      .catch((error: unknown) =>
        error instanceof UsageError ? print(`! ${error.message}\n`, 'yellow') : this.#fail(error),
      )
      .finally(() => {
        this.#run = undefined;
        this.#keyboard?.prompt(PROMPT);
      });
  }

  #approve: Approve = (request, { signal }) =>
    new Promise((resolve) => {
      let isShown = false;
      signal.addEventListener('abort', () => {
        if (this.#onAnswer && isShown) this.#keyboard?.withdrawPrompt();
        this.#onAnswer = undefined;
      });
      this.#keyboard?.show(() => {
        if (signal.aborted) return;
        if (this.#account.lastRequest !== request.seq) print(`${describe(request)}\n`, 'yellow');
        this.#keyboard?.prompt(APPROVAL_PROMPT, () => {
          isShown = true;
          this.#onAnswer = (answer) => {
            this.#onAnswer = undefined;
            resolve(answer);
          };
        });
      });
    });
}
