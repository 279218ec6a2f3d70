// A conversation as a person reads it, live or from the log. Whatever the agent or its commands wrote is indented,
// so only Glovebox's own lines start at the left edge.
import { addReply, type Metrics, NO_METRICS } from '../conversation/metrics.js';
import type { Action } from '../events/actions.js';
import type { Delta, Ending, Event, EventOf } from '../events/events.js';
import { textOf } from '../events/reply.js';
import type { Settings } from '../events/settings.js';
import { counted, dollars, duration, withCommas } from '../host/text.js';
import { print, type Style } from './output.js';

const INDENT = '  ';
const BAR = '  │ ';
const FIRST_LINES = 20;
const LAST_LINES = 10;
const DIFF_LINES = 80;

const HEADLINES: Record<Ending, [string, Style]> = {
  finished: ['✔ Finished', 'green'],
  blocked: ['■ Blocked', 'yellow'],
  limit: ['■ Stopped at a limit', 'yellow'],
  stuck: ['■ Stuck', 'yellow'],
  interrupted: ['■ Interrupted', 'yellow'],
  failed: ['✘ Failed', 'red'],
};
const DIFF_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

export class Account {
  #isFull: boolean;
  #metrics: Metrics = NO_METRICS;
  /** The kind of text that is streaming in. */
  #streaming: Delta['type'] | undefined;
  #isMidLine = false;
  #hasStreamedText = false;
  #liveLines: string[] = [];

  constructor({ full = false }: { full?: boolean } = {}) {
    this.#isFull = full;
  }

  heading(id: string, { workspace, sandbox, network, limits, model, agent }: Settings): void {
    const caps = [
      limits.iterations === null ? 'no step limit' : counted(limits.iterations, 'step'),
      limits.budget === null ? 'no budget' : dollars(limits.budget),
      limits.seconds === null ? 'no time limit' : duration(limits.seconds),
    ];
    const hosts = network.allowHosts.map((host) => `, ${host}`).join('');
    this.#line(`Conversation ${id} in ${workspace}`, 'bold');
    this.#line(`${model?.name ?? agent} · sandbox ${sandbox} · network ${network.mode}${hosts}`, 'dim');
    this.#line(`Limits: ${caps.join(' · ')}`, 'dim');
  }

  delta({ type, text }: Delta): void {
    if (type === 'output') {
      const shown = linesOf(text).slice(0, Math.max(0, FIRST_LINES - this.#liveLines.length));
      this.#liveLines.push(...shown);
      this.#block(shown, BAR, 'dim');
      return;
    }
    const isOpening = this.#streaming !== type;
    const fresh = isOpening ? text.trimStart() : text;
    if (fresh === '') return;
    if (isOpening) this.#line('');
    this.#streaming = type;
    this.#hasStreamedText ||= type === 'text';
    const indented = (this.#isMidLine ? '' : INDENT) + fresh.replace(/\n(?!$)/g, `\n${INDENT}`);
    print(indented, type === 'text' ? 'plain' : 'dim');
    this.#isMidLine = !fresh.endsWith('\n');
  }

  event(event: Event): void {
    switch (event.type) {
      case 'run_started':
        this.#metrics = NO_METRICS;
        break;
      case 'message':
        this.#line('');
        this.#block(linesOf(event.text), '> ', 'bold', this.#cap(FIRST_LINES));
        break;
      case 'reply':
        this.#reply(event);
        break;
      case 'action':
        this.#action(event.action);
        break;
      case 'observation':
        this.#observation(event);
        break;
      case 'model_retry':
        this.#hasStreamedText = false;
        this.#remark(`${event.cause} Trying again in ${duration(event.waitSeconds)}.`);
        break;
      case 'warning':
        this.#remark(event.text);
        break;
      case 'network_allowed':
        this.#line(`↗ ${event.host}:${event.port}`, 'dim');
        break;
      case 'network_refused':
        this.#remark(`Refused a connection to ${event.host}:${event.port}. ${event.reason}`);
        break;
      case 'unknown':
        this.#remark(
          `Event ${event.seq} is ${event.reason === 'newer' ? 'of a kind this version does not know' : 'damaged'}.`,
        );
        break;
      case 'run_ended':
        this.#ending(event);
        break;
    }
  }

  #reply(reply: EventOf<'reply'>): void {
    this.#metrics = addReply(this.#metrics, reply);
    if (this.#isFull) {
      for (const part of reply.parts) if (part.type === 'reasoning') this.delta(part);
    }
    if (!this.#hasStreamedText) this.delta({ type: 'text', text: textOf(reply) });
    this.#hasStreamedText = false;
    this.#endStream();
  }

  #action(action: Action): void {
    const [first = '', ...rest] = linesOf(titleOf(action));
    this.#liveLines = [];
    this.#line('');
    this.#line(first, 'cyan');
    this.#block(rest, INDENT, action.kind === 'think' ? 'dim' : 'cyan', this.#cap(DIFF_LINES));
  }

  #observation({ observation, text }: EventOf<'observation'>): void {
    if (observation.kind === 'finished') {
      this.#block(linesOf(observation.message), INDENT);
    } else if (observation.kind === 'file_edited') {
      const styleOf = (line: string) => DIFF_STYLES[line.charAt(0)] ?? 'dim';
      this.#block(linesOf(observation.diff), BAR, styleOf, this.#cap(DIFF_LINES));
    } else if (
      observation.kind === 'error' &&
      (observation.reason === 'invalid_call' || observation.reason === 'not_run')
    ) {
      this.#remark(`A call was not run: ${text}`);
    } else if (observation.kind !== 'thought' && (observation.kind !== 'file_read' || this.#isFull)) {
      const isFailure =
        observation.kind === 'error' || (observation.kind === 'command' && Boolean(observation.exitCode));
      this.#output(linesOf(text), isFailure);
    }
  }

  /** The part of a result that was not shown live. Its last line says how the action ended. */
  #output(lines: string[], isFailure: boolean): void {
    const live = this.#liveLines;
    const continuesLive = live.every((line, index) => line === lines[index]);
    const rest = continuesLive ? lines.slice(live.length) : lines;
    const last = rest.splice(-1);
    this.#block(rest, BAR, 'dim', this.#cap(FIRST_LINES - live.length));
    this.#block(last, BAR, isFailure ? 'red' : 'dim');
  }

  #ending({ conversation, status, message, seconds }: EventOf<'run_ended'>): void {
    const { steps, tokens, cost, unpricedSteps } = this.#metrics;
    const [headline, style] = HEADLINES[status];
    const spent = unpricedSteps === 0 ? dollars(cost) : cost > 0 ? `over ${dollars(cost)}` : 'cost unknown';
    const used = `${withCommas(tokens.prompt + tokens.completion)} tokens`;
    this.#line('');
    if (status !== 'finished' && status !== 'blocked') this.#remark(message, style);
    if (status !== 'finished') this.#line(`To carry on: glovebox resume ${conversation}`, 'dim');
    this.#line(
      [headline, counted(steps, 'step'), seconds && duration(seconds), used, spent].filter(Boolean).join(' · '),
      style,
    );
  }

  #cap(firstLines: number): number {
    return this.#isFull ? Number.POSITIVE_INFINITY : firstLines;
  }

  #remark(text: string, style: Style = 'yellow'): void {
    this.#line(`! ${text.replaceAll('\n', `\n${INDENT}`)}`, style);
  }

  /** Past `firstLines`, only the last few are shown. */
  #block(
    lines: string[],
    margin: string,
    style: Style | ((line: string) => Style) = 'plain',
    firstLines = lines.length,
  ): void {
    const hidden = lines.length - firstLines - LAST_LINES;
    const gap = `… ${counted(hidden, 'more line')} (glovebox log --full)`;
    const shown = hidden > 1 ? lines.toSpliced(firstLines, hidden, gap) : lines;
    for (const line of shown) this.#line(margin + line, typeof style === 'string' ? style : style(line));
  }

  #line(text: string, style?: Style): void {
    this.#endStream();
    print(`${text}\n`, style);
  }

  #endStream(): void {
    if (this.#isMidLine) print('\n');
    this.#isMidLine = false;
    this.#streaming = undefined;
  }
}

function titleOf(action: Action): string {
  switch (action.kind) {
    case 'run_command': {
      const reset = action.reset ? '(new shell) ' : '';
      if (action.isInput) return `$ ${reset}(typing) ${action.command}`;
      return `$ ${reset}${action.command || (reset ? '' : '(waiting)')}`;
    }
    case 'read_file': {
      const range =
        action.startLine === undefined ? '' : `, lines ${action.startLine} to ${action.endLine ?? 'the end'}`;
      return `Read ${action.path}${range}`;
    }
    case 'edit_file':
      return `${action.edit.kind === 'create' ? 'Write' : action.edit.kind === 'undo' ? 'Undo in' : 'Edit'} ${action.path}`;
    case 'track_tasks':
      return 'Tasks';
    case 'think':
      return `Think\n${action.thought}`;
    case 'finish':
      return 'Report';
    case 'call_tool':
      return `${action.tool} ${JSON.stringify(action.input)}`;
  }
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}
