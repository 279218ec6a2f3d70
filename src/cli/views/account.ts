// A conversation as a person reads it, live or from the log. Whatever the agent or its commands wrote is indented,
// so only Glovebox's own lines start at the left edge.
import type { Conversation } from '../../conversation/conversation.js';
import { addCharge, type Metrics, NO_METRICS } from '../../conversation/folds/metrics.js';
import { askerOf, titleOf, wholeAction } from '../../events/action-text.js';
import type { Delta, Event, EventOf } from '../../events/events.js';
import { editsOf, isFailure } from '../../events/observations.js';
import { textOf } from '../../events/reply.js';
import type { Settings } from '../../events/settings.js';
import { counted, duration, withCommas } from '../../host/text.js';
import { print, type Style } from '../output.js';
import { ChildLines } from './child-lines.js';
import { closingLine, nextStep, testWarning } from './closing.js';
import { limitsLine, setUpLine } from './heading.js';
import { INDENT, Screen } from './screen.js';

const BAR = '  │ ';
const FIRST_LINES = 20;
const DIFF_LINES = 80;

const NEVER_STARTED = ['invalid_call', 'refused', 'not_run'];
const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

export class Account {
  /** The `seq` of the last request for approval that it has shown. */
  lastRequest: number | undefined;
  #isFull: boolean;
  #isChat: boolean;
  #mode: Settings['mode'] = 'mount';
  #isPlanning = false;
  #metrics: Metrics = NO_METRICS;
  #hasStreamedText = false;
  #liveLines: string[] = [];
  #screen = new Screen();
  #children = new ChildLines((text, style) => this.#screen.line(text, style));

  constructor({ full = false, isChat = false }: { full?: boolean; isChat?: boolean } = {}) {
    this.#isChat = isChat;
    this.#isFull = full;
  }

  /** Prints the heading, and then all that happens. */
  follow(conversation: Pick<Conversation, 'id' | 'settings' | 'on'>): void {
    this.heading(conversation.id, conversation.settings);
    conversation.on('event', (event) => this.event(event));
    conversation.on('child', (event) => this.child(event));
    conversation.on('delta', (delta) => this.delta(delta));
  }

  heading(id: string, settings: Settings): void {
    this.#mode = settings.mode;
    this.#isPlanning = Boolean(settings.plan);
    this.#screen.line(`Conversation ${id} in ${settings.workspace}`, 'bold');
    this.#screen.line(setUpLine(settings), 'dim');
    this.#screen.line(limitsLine(settings), 'dim');
  }

  delta({ type, text }: Delta): void {
    if (type === 'progress') {
      this.#screen.line(BAR + text, 'dim');
      return;
    }
    if (type === 'output') {
      const shown = linesOf(text).slice(0, Math.max(0, FIRST_LINES - this.#liveLines.length));
      this.#liveLines.push(...shown);
      this.#screen.block(shown, BAR, 'dim');
      return;
    }
    const isShown = this.#screen.stream(type, text);
    this.#hasStreamedText ||= isShown && type === 'text';
  }

  /** An event of a sub-agent's log. */
  child(event: Event): void {
    this.#children.add(event);
  }

  event(event: Event): void {
    this.#children.addOwn(event);
    if (event.type === 'settings') this.#isPlanning = Boolean(event.settings.plan);
    switch (event.type) {
      case 'run_started':
        if (!event.isSequel) this.#metrics = NO_METRICS;
        this.lastRequest = undefined;
        break;
      case 'message':
        this.#screen.line('');
        this.#screen.block(linesOf(event.text), '> ', 'bold', this.#cap(FIRST_LINES));
        if (event.images) this.#screen.line(`> (with ${counted(event.images.length, 'image')})`, 'dim');
        break;
      case 'reply':
        this.#reply(event);
        break;
      case 'action':
        this.#title(titleOf(event.action), event.seq, event.action.kind === 'think' ? 'dim' : 'cyan', event.isReported);
        break;
      case 'approval_requested':
        this.lastRequest = event.seq;
        this.#screen.line('');
        this.#screen.line(questionOf(event), 'yellow');
        this.#screen.line(wholeAction(event.action), 'bold');
        break;
      case 'approval':
        this.#screen.line(event.approved ? 'Approved.' : 'Rejected.', 'dim');
        break;
      case 'approval_withdrawn':
        this.#screen.line('That needs no answer any more.', 'dim');
        break;
      case 'verification_started':
        this.#title(`Verify: ${event.command}`, event.seq, 'cyan');
        break;
      case 'verification':
        this.#output([...linesOf(event.output), verdictOf(event)], event.exitCode !== 0);
        break;
      case 'notice':
        if (event.reason === 'repetition') this.#screen.remark(`The agent was told: ${event.text}`);
        if (event.paths) this.#screen.line(`The agent was shown ${event.paths.join(', ')}`, 'dim');
        break;
      case 'model_call':
        this.#metrics = addCharge(this.#metrics, event);
        break;
      case 'condensation':
        this.#condensation(event);
        break;
      case 'rewound':
        this.#screen.line(`\n↶ Rewound to event ${event.to}.`, 'bold');
        break;
      case 'attempts':
        this.#screen.line(
          `One of ${counted(event.ids.length, 'attempt')}: glovebox attempts ${event.conversation}`,
          'dim',
        );
        break;
      case 'foreign':
        if (this.#isFull) this.#screen.line(`(${event.kind}) ${JSON.stringify(event.stored)}`, 'dim');
        break;
      case 'copied':
        this.#screen.line(`\n${event.how === 'fork' ? 'Forked' : 'Imported'} here from ${event.from}.`, 'bold');
        break;
      case 'observation':
        this.#observation(event);
        break;
      case 'model_retry':
        this.#hasStreamedText = false;
        this.#screen.remark(`${event.cause} Trying again in ${duration(event.waitSeconds)}.`);
        break;
      case 'sandbox_waiting':
        this.#screen.line(`… ${event.stage}`, 'dim');
        break;
      case 'warning':
        this.#screen.remark(event.text);
        break;
      case 'network_allowed':
        this.#screen.line(`↗ ${event.host}:${event.port}`, 'dim');
        break;
      case 'network_refused':
        this.#screen.remark(`Refused a connection to ${event.host}:${event.port}. ${event.reason}`);
        break;
      case 'network_port_published':
        this.#screen.remark(`Port ${event.port} of the sandbox is at 127.0.0.1:${event.hostPort}.`);
        break;
      case 'network_credential_used':
        this.#screen.line(`↗ ${event.url}: ${event.action}`, 'dim');
        break;
      case 'network_credential_refused':
        this.#screen.remark(`Refused the use of a token. ${event.reason}`);
        break;
      case 'unknown':
        this.#screen.remark(
          `Event ${event.seq} is ${event.reason === 'newer' ? 'of a kind this version does not know' : 'damaged'}.`,
        );
        break;
      case 'run_ended':
        this.#ending(event);
        break;
    }
  }

  endLine(): void {
    this.#screen.endLine();
  }

  #reply(reply: EventOf<'reply'>): void {
    this.#metrics = addCharge(this.#metrics, reply);
    if (this.#isFull) {
      for (const part of reply.parts) if (part.type === 'reasoning') this.delta(part);
    }
    if (!this.#hasStreamedText) this.delta({ type: 'text', text: textOf(reply) });
    this.#hasStreamedText = false;
    this.endLine();
  }

  /** The number is the one to give to `rewind` or `fork`, to get to just before this. */
  #title(title: string, seq: number, restStyle: Style, isReported = false): void {
    const [first = '', ...rest] = linesOf(title);
    this.#liveLines = [];
    this.#screen.line('');
    print(first, 'cyan');
    this.#screen.line(`  #${seq}${isReported ? ' (reported)' : ''}`, 'dim');
    this.#screen.block(rest, INDENT, restStyle, this.#cap(DIFF_LINES));
  }

  #condensation({ through, summary, condenser, learnt }: EventOf<'condensation'>): void {
    const limit = learnt ? ` ${learnt.model} takes only ${withCommas(learnt.window)} tokens.` : '';
    this.#screen.line(`\n≈ Condensed the history up to event ${through} (${condenser}).${limit}`, 'dim');
    if (this.#isFull) this.#screen.block(linesOf(summary ?? ''), BAR, 'dim');
  }

  #observation({ observation, text }: EventOf<'observation'>): void {
    if (observation.kind === 'finished') {
      this.#screen.block(linesOf(observation.message), INDENT);
    } else if (observation.kind === 'delegated') {
      this.#screen.line(
        `\n↳ ${observation.agent} ${observation.child}: ${observation.status}`,
        isFailure(observation) ? 'red' : 'cyan',
      );
      this.#screen.block(linesOf(text), BAR, 'dim', this.#cap(FIRST_LINES));
    } else if (editsOf(observation).length > 0) {
      const styleOf = (line: string) => DIFF_STYLES[line.charAt(0)] ?? 'dim';
      for (const { path, diff, reversal } of editsOf(observation)) {
        const remark = reversal?.removedMode === undefined ? '' : ' (removed)';
        if (observation.kind === 'files_patched') this.#screen.block(linesOf(path + remark), INDENT, 'dim');
        this.#screen.block(linesOf(diff), BAR, styleOf, this.#cap(DIFF_LINES));
      }
    } else if (observation.kind === 'page' && !this.#isFull) {
      this.#screen.block([`${observation.title} <${observation.url}>`.trim()], BAR, 'dim');
      this.#screen.block(linesOf(observation.error ?? ''), BAR, 'red');
      this.#screen.block((observation.messages ?? []).flatMap(linesOf), INDENT);
    } else if (observation.kind === 'error' && NEVER_STARTED.includes(observation.reason)) {
      this.#screen.remark(`A call was not run: ${text}`);
    } else if (observation.kind !== 'thought' && (observation.kind !== 'file_read' || this.#isFull)) {
      this.#output(linesOf(text), isFailure(observation));
    }
  }

  /** The part of a result that was not shown live. Its last line says how the action ended. */
  #output(lines: string[], hasFailed: boolean): void {
    const live = this.#liveLines;
    const continuesLive = live.every((line, index) => line === lines[index]);
    const rest = continuesLive ? lines.slice(live.length) : lines;
    const last = rest.splice(-1);
    this.#screen.block(rest, BAR, 'dim', this.#cap(FIRST_LINES - live.length));
    this.#screen.block(last, BAR, hasFailed ? 'red' : 'dim');
  }

  #ending(event: EventOf<'run_ended'>): void {
    const { conversation, status, message, seconds } = event;
    const tests = testWarning(event);
    this.#screen.line('');
    if (tests) this.#screen.remark(tests);
    if (!['finished', 'blocked', 'waiting'].includes(status))
      this.#screen.remark(message, status === 'failed' ? 'red' : 'yellow');
    // A crashed run is closed by the one that carries on from it.
    if (seconds === undefined) return;
    if (this.#isPlanning) this.#planHint(conversation, status);
    else if (this.#mode !== 'mount')
      this.#screen.line(`Your files are as they were until: glovebox apply ${conversation}`, 'dim');
    if (status !== 'finished' && !this.#isChat)
      this.#screen.line(nextStep(conversation, status, this.lastRequest), 'dim');
    this.#screen.line(...closingLine(event, this.#metrics));
  }

  #planHint(id: string, status: string): void {
    const how = this.#isChat ? '/plan off' : `glovebox resume ${id} --no-plan`;
    if (status === 'finished') this.#screen.line(`To let the agent carry out the plan: ${how}`, 'dim');
  }

  #cap(firstLines: number): number {
    return this.#isFull ? Number.POSITIVE_INFINITY : firstLines;
  }
}

function questionOf(request: EventOf<'approval_requested'>): string {
  const reason = request.reason.replaceAll('\n', ' ');
  return `? Needs approval${askerOf(request)}, in ${request.directory} (risk ${request.risk}). ${reason}`;
}

function verdictOf({ exitCode }: EventOf<'verification'>): string {
  if (exitCode === undefined) return '[failed]';
  return exitCode === 0 ? '[passed]' : `[failed, with exit code ${exitCode}]`;
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}
