// One conversation, as an editor steers it. Turns run one at a time, and so do changes of mode.
import type {
  AgentContext,
  ContentBlock,
  PermissionOption,
  RequestPermissionRequest,
  SessionUpdate,
  StopReason,
} from '@agentclientprotocol/sdk';
import * as z from 'zod';
import type { Approve } from '../../conversation/calls/approval.js';
import type { Conversation, RunResult } from '../../conversation/conversation.js';
import { rewindsOf } from '../../conversation/folds/load.js';
import { Rewinds } from '../../conversation/folds/rewinds.js';
import type { Home } from '../../conversation/home.js';
import type { EventOf } from '../../events/events.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { Hold } from './hold.js';
import { checkMode, type Mode, type Modes, modeOf, modesAt } from './modes.js';
import { messageFrom } from './prompt.js';
import { Updates } from './updates.js';

const CANCELLED = new Error('The user cancelled the turn.');
const ANSWERS: PermissionOption[] = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];

const Answered = z.object({ outcome: z.object({ outcome: z.string(), optionId: z.string().optional() }) });

export class Session {
  readonly id: string;
  #hold: Hold;
  #home: Home;
  #client: AgentContext;
  #updates: Updates;
  /** As the editor was last told. */
  #mode: Mode;
  /** Ends the turn under way, and those that wait for it. */
  #cancel = new AbortController();
  #turns: Promise<unknown> = Promise.resolve();
  #modeChanges: Promise<unknown> = Promise.resolve();
  #run: { interrupt: AbortController; result: Promise<unknown> } | undefined;
  /** Resolves when the editor has been sent every update so far. */
  #sent: Promise<unknown> = Promise.resolve();

  constructor(
    conversation: Conversation,
    home: Home,
    editor: { client: AgentContext; takesNotices: boolean },
    resume: () => Promise<Conversation>,
  ) {
    this.id = conversation.id;
    this.#home = home;
    this.#client = editor.client;
    this.#mode = modeOf(conversation.settings);
    const place = { workspace: conversation.settings.workspace, takesNotices: editor.takesNotices };
    this.#updates = new Updates((update) => this.#send(update), place);
    this.#hold = new Hold(this.#follow(conversation), home, async () => this.#follow(await resume()));
  }

  get modes(): Modes {
    return modesAt(this.#mode);
  }

  /** Sends the stored log, less what was rewound. */
  async retell(): Promise<void> {
    const rewinds = new Rewinds(await rewindsOf(this.#home, this.id));
    for await (const event of this.#home.events(this.id)) {
      if (rewinds.covers(event.seq) || event.type === 'warning' || event.type === 'model_retry') continue;
      if (event.type === 'message') this.#updates.message(event.text, await this.#imagesOf(event));
      else this.#updates.event(event);
      await this.#sent;
    }
  }

  prompt(blocks: readonly ContentBlock[], withdrawn: AbortSignal): Promise<StopReason> {
    const message = messageFrom(blocks);
    const signal = AbortSignal.any([this.#cancel.signal, withdrawn]);
    const turn = this.#turns.then(async () => {
      try {
        return await this.#hold.use(async (conversation) => {
          await conversation.send(message.text, { images: message.images });
          return this.#takeTurn(conversation, signal);
        });
      } finally {
        this.#updates.settle();
        await this.#sent;
      }
    });
    this.#turns = turn.catch(() => {});
    return turn;
  }

  cancel(): void {
    this.#cancel.abort(CANCELLED);
    this.#cancel = new AbortController();
  }

  /** The mode holds when this returns, also during a turn. */
  setMode(given: string): Promise<void> {
    const mode = checkMode(given);
    const apply = async (conversation: Conversation) => {
      if (mode !== 'plan') await conversation.setConfirmation({ ...conversation.settings.confirmation, mode });
      if ((mode === 'plan') !== Boolean(conversation.settings.plan)) {
        // The sandbox has to start again. The turn then goes on.
        this.#run?.interrupt.abort();
        await this.#run?.result.catch(() => {});
        await conversation.setPlan(mode === 'plan');
      }
      this.#tellMode(mode);
    };
    const change = this.#modeChanges.then(() => this.#hold.use(apply));
    this.#modeChanges = change.catch(() => {});
    return change;
  }

  /** False if the conversation had been let go. */
  async close(): Promise<boolean> {
    this.#cancel.abort();
    await this.#turns;
    await this.#modeChanges;
    return this.#hold.close();
  }

  #follow(conversation: Conversation): Conversation {
    // A terminal may have changed it while it had the conversation.
    this.#tellMode(modeOf(conversation.settings));
    conversation.on('delta', (delta) => this.#updates.delta(delta));
    conversation.on('child', (event) => this.#updates.child(event));
    conversation.on('event', (event) => {
      // `glovebox confirm` can change it too.
      if (event.type === 'settings') this.#tellMode(modeOf(conversation.settings));
      this.#updates.event(event);
    });
    return conversation;
  }

  async #takeTurn(conversation: Conversation, signal: AbortSignal): Promise<StopReason> {
    for (let sequelAfter: number | undefined; !signal.aborted; ) {
      const modeChanges = this.#modeChanges;
      await modeChanges;
      if (modeChanges !== this.#modeChanges) continue;
      const interrupt = new AbortController();
      const either = AbortSignal.any([signal, interrupt.signal]);
      const running = conversation.run({ signal: either, approve: this.#approve, sequelAfter });
      this.#run = { interrupt, result: running };
      const result = await running.finally(() => {
        this.#run = undefined;
      });
      if (signal.aborted) break;
      if (!interrupt.signal.aborted || result.status !== 'interrupted') return stopReasonOf(result);
      sequelAfter = result.seconds;
    }
    // To cancel is to say no. If the editor has only gone away, the question is kept for later.
    if (signal.reason === CANCELLED && conversation.request) await conversation.reject();
    return 'cancelled';
  }

  #approve: Approve = async (request, { signal }) => {
    const question: RequestPermissionRequest = {
      sessionId: this.id,
      toolCall: this.#updates.question(request),
      options: ANSWERS,
    };
    await this.#sent;
    const asked = this.#client.request('session/request_permission', question, { cancellationSignal: signal });
    const { outcome } = await answerTo(asked);
    const approved = outcome.outcome === 'selected' && outcome.optionId === 'allow';
    if (signal.aborted) return false;
    this.#updates.answered(request, approved);
    if (outcome.outcome === 'cancelled') this.cancel();
    return approved;
  };

  #tellMode(mode: Mode): void {
    if (mode === this.#mode) return;
    this.#mode = mode;
    this.#send({ sessionUpdate: 'current_mode_update', currentModeId: mode });
    this.#send({ sessionUpdate: 'config_option_update', configOptions: this.modes.configOptions });
  }

  /** It fails only if the editor is gone, which ends the connection anyway. */
  #send(update: SessionUpdate): void {
    this.#sent = this.#client.notify('session/update', { sessionId: this.id, update }).catch(() => {});
  }

  async #imagesOf({ images = [] }: EventOf<'message'>): Promise<{ data: string; mimeType: string }[]> {
    const read = images.map(async ({ blob, mediaType }) => {
      const bytes = await this.#home.blob(this.id, blob);
      return bytes ? [{ data: Buffer.from(bytes).toString('base64'), mimeType: mediaType }] : [];
    });
    return (await Promise.all(read)).flat();
  }
}

async function answerTo(asked: Promise<unknown>): Promise<z.infer<typeof Answered>> {
  const unanswered = (cause: string) =>
    new GloveboxError(`The editor did not answer a request for permission: ${cause}. The next prompt asks again.`);
  const given = await asked.catch((error: unknown) => Promise.reject(unanswered(messageOf(error))));
  const answer = Answered.safeParse(given).data;
  if (!answer) throw unanswered('what it sent has no outcome');
  return answer;
}

function stopReasonOf({ status, message }: RunResult): StopReason {
  if (status === 'failed') throw new GloveboxError(message);
  if (status === 'limit') return 'max_turn_requests';
  return status === 'interrupted' || status === 'paused' ? 'cancelled' : 'end_turn';
}
