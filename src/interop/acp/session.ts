// An outside agent's process and its session, for the length of one run.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { overBudget } from '../../conversation/between-steps/limits.js';
import type { Outcome } from '../../conversation/folds/story.js';
import type { Run } from '../../conversation/run.js';
import { unlessAborted } from '../../conversation/unless-aborted.js';
import { GloveboxError } from '../../host/errors.js';
import { duration } from '../../host/text.js';
import { AgentRefusal, Connection } from './connection.js';
import { directoryOf, type Launched, launch } from './launch.js';
import { Initialized, NewSession, Notification, PermissionRequest, TurnEnd } from './messages.js';
import { ModelGateway } from './model-gateway.js';
import { isKnown } from './names.js';
import { isGuarded, type Permissions } from './permission.js';
import { promptFor } from './prompt.js';
import { ReportedCost } from './reported-cost.js';
import { Turn } from './turn.js';

/** How long an agent has to end a turn that is cancelled, and the far shorter time when the user has stopped the run. */
const CANCEL_MS = 15_000;
const STOP_MS = 1500;
/** How long it has to save its session and exit. */
const EXIT_MS = 3000;
const NOT_SIGNED_IN = -32_000;

export class Session {
  readonly #run: Run;
  readonly #permissions: Permissions;
  readonly #gateway: ModelGateway | undefined;
  /** Only where no gateway counts. */
  readonly #reportedCost: ReportedCost | undefined;
  #connection: Connection | undefined;
  #id = '';
  #isNew = false;
  #takesImages = false;
  #turn: Turn | undefined;
  #hasLeftWork = false;
  /** False once it has failed to end a turn. */
  #isSound = true;
  /** A known agent is told at its start how much to ask about. */
  #asksLittle = false;

  constructor(run: Run, permissions: Permissions) {
    const { model } = run.agent;
    this.#run = run;
    this.#permissions = permissions;
    this.#gateway = model && new ModelGateway(model, run, () => this.#whyNoRequest());
    this.#reportedCost = model ? undefined : new ReportedCost(run);
  }

  /** If not, the next turn needs a new process. */
  get isUsable(): boolean {
    return this.#isSound && !this.#isOutdated();
  }

  /** Undefined if the run goes on. */
  async takeTurn(): Promise<Outcome | undefined> {
    const { log, signal, checkpointer } = this.#run;
    const connection = this.#connection ?? (await this.#start());
    await checkpointer.settle(signal);
    // A prompt that led to nothing may never have reached its memory, so that is said again.
    const toldUntil = this.#isNew ? undefined : log.state.agentSession?.answered;
    this.#isNew = false;
    const prompt = await promptFor(log, toldUntil, this.#takesImages);
    signal.throwIfAborted();
    log.record({ type: 'agent_prompted', session: this.#id });
    await log.flush();

    const turn = new Turn(this.#run, this.#permissions, () => this.#isOutdated());
    const stop = () => turn.cancel();
    this.#turn = turn;
    turn.cancelled.addEventListener('abort', () => connection.notify('session/cancel', { sessionId: this.#id }));
    signal.addEventListener('abort', stop);
    let end: TurnEnd | undefined;
    let error: unknown;
    try {
      signal.throwIfAborted();
      const answered = connection.request('session/prompt', { sessionId: this.#id, prompt }, TurnEnd);
      end = await unlessAborted(unlessAborted(answered, turn.cancelled, CANCEL_MS), signal, STOP_MS);
    } catch (thrown) {
      this.#isSound = thrown instanceof AgentRefusal;
      if (!turn.cut) error = explained(thrown);
    }
    signal.removeEventListener('abort', stop);
    const failure = this.#gateway?.takeFailure();
    if (failure && !turn.cut) error = withCause(failure, error);
    const outcome = await connection.inOrder(() => {
      this.#turn = undefined;
      this.#hasLeftWork ||= signal.aborted || (!this.#isSound && turn.hasOpenCalls);
      this.#reportedCost?.addTurn(end);
      return turn.close(error ? undefined : end);
    });
    signal.throwIfAborted();
    if (error) throw error;
    return outcome;
  }

  async close(): Promise<void> {
    const { sandbox, signal } = this.#run;
    const connection = this.#connection;
    if (connection) {
      connection.endInput();
      await Promise.race([connection.ended, sleep(signal.aborted ? STOP_MS : EXIT_MS, undefined, { ref: false })]);
      connection.kill();
    }
    await this.#gateway?.close();
    if (!this.#hasLeftWork) return;
    // An agent puts its commands in process groups of their own, and none may go on past a stop.
    await sandbox.bringBack().finally(() => sandbox.stop());
  }

  #isOutdated(): boolean {
    return this.#asksLittle && isGuarded(this.#run.log.settings.confirmation);
  }

  async #start(): Promise<Connection> {
    const { agent, log, signal } = this.#run;
    await this.#gateway?.open();
    this.#asksLittle = isKnown(agent.name) && !isGuarded(log.settings.confirmation);
    const program = await launch(this.#run);
    const mask = (text: string) => log.secrets.mask(text);
    this.#connection = new Connection(program, (...message) => this.#handle(...message), mask);
    const { startupSeconds } = log.settings.sandbox;
    const late = AbortSignal.timeout(Math.ceil(startupSeconds * 1000));
    try {
      this.#id = await unlessAborted(this.#open(this.#connection, program), AbortSignal.any([signal, late]));
      return this.#connection;
    } catch (error) {
      if (signal.aborted || !late.aborted) throw explained(error);
      throw new GloveboxError(
        `The agent opened no session within ${duration(startupSeconds)}. Check that it speaks the Agent Client ` +
          'Protocol on its standard input and output, or raise --startup-timeout.',
      );
    }
  }

  async #open(connection: Connection, { mode, meta }: Launched): Promise<string> {
    const { log } = this.#run;
    // It is offered no files and no terminal: it has the sandbox's own.
    const hello = { protocolVersion: 1, clientCapabilities: {} };
    const { agentCapabilities: can } = await connection.request('initialize', hello, Initialized);
    this.#takesImages = Boolean(can?.promptCapabilities?.image);
    const place = {
      cwd: directoryOf(this.#run),
      mcpServers: [],
      _meta: meta,
    };
    const method = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession && 'session/load';
    let sessionId = method ? log.state.agentSession?.id : undefined;
    try {
      if (method && sessionId) await connection.request(method, { ...place, sessionId }, z.unknown());
    } catch (error) {
      if (!(error instanceof AgentRefusal)) throw error;
      log.warn(`The agent's own session is gone, so a new one gets a transcript. ${error.message}`);
      sessionId = undefined;
    }
    this.#isNew = sessionId === undefined;
    sessionId ??= (await connection.request('session/new', place, NewSession)).sessionId;
    if (mode) await connection.request('session/set_mode', { sessionId, modeId: mode }, z.unknown());
    return sessionId;
  }

  /** Between turns an agent only repeats what the log has, as when it loads a session. */
  async #handle(method: string, params: unknown, answer: (result: unknown) => void): Promise<void> {
    const turn = this.#turn;
    if (method === 'session/request_permission') {
      const request = PermissionRequest.safeParse(params).data;
      return turn && request ? turn.permit(request, answer) : answer({ outcome: { outcome: 'cancelled' } });
    }
    const update = method === 'session/update' ? Notification.safeParse(params).data?.update : undefined;
    if (update?.sessionUpdate !== 'usage_update') return update && turn?.update(update);
    const { log } = this.#run;
    const { cost } = log.state.thisRun;
    const wasOver = overBudget(log) !== undefined;
    this.#reportedCost?.add(update.cost, { isNews: turn !== undefined });
    // The reply that crosses the budget may still end the turn, as our own agent's may. One more may not.
    if (wasOver && log.state.thisRun.cost > cost) turn?.cancel(overBudget(log));
  }

  /** Not before the agent's messages that came first, since they may end the turn. */
  async #whyNoRequest(): Promise<string | undefined> {
    const why = async () => (this.#turn ? this.#turn.whyNoRequest() : overBudget(this.#run.log)?.message);
    return this.#connection ? this.#connection.inOrder(why) : why();
  }
}

function explained(error: unknown): unknown {
  if (!(error instanceof AgentRefusal) || error.code !== NOT_SIGNED_IN) return error;
  return new GloveboxError(
    `${error.message}\nIt is not signed in. Give it --model and a key, or its token with --secret.`,
  );
}

function withCause(cause: string, error: unknown): unknown {
  if (error && !(error instanceof GloveboxError)) return error;
  return new GloveboxError(error instanceof GloveboxError ? `${cause}\n${error.message}` : cause);
}
