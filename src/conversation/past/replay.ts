// Repeats a conversation's actions in another folder. The replay is a conversation of its own, whose agent is a list.
import { type Agent, say } from '../../agent/agent.js';
import type { Action } from '../../events/actions.js';
import { type Call, callsOf } from '../../events/reply.js';
import { UsageError } from '../../host/errors.js';
import { changed } from '../../host/options.js';
import { counted, shorten } from '../../host/text.js';
import { BACKEND_NAMES } from '../../sandbox/backends/backends.js';
import { checkSandbox } from '../../sandbox/settings.js';
import { defaultTools } from '../../tools/default-tools.js';
import type { Tool } from '../../tools/tool.js';
import { Conversation } from '../conversation.js';
import { rewindsOf } from '../folds/load.js';
import { Rewinds } from '../folds/rewinds.js';
import { steadyText } from '../folds/steady-text.js';
import type { Home } from '../home.js';
import { secretsFrom } from '../parts.js';
import type { ConversationOptions, WorkspaceOptions } from '../settings.js';
import { claimFolder, fillFolder, inheritBuilds, modeIn, recordsOf } from './records.js';

const NOT_REPEATED: readonly Action['kind'][] = ['think', 'recall', 'finish', 'delegate'];
const NEW_SHELL = /^\[This is a new (?:shell|browser).*\n/;

export interface ReplayOptions extends Pick<ConversationOptions, 'limits' | 'confirmation' | 'secrets'> {
  /** A folder that is missing or empty gets the files that the conversation started with. */
  workspace: string | (WorkspaceOptions & { path: string });
  /** Default: `defaultTools()`. The calls of any other tool are left out, and count as differences. */
  tools?: readonly Tool[];
  /** @internal Default: the home's. */
  env?: ConversationOptions['env'];
}

export interface Difference {
  /** Of the recorded action. */
  seq: number;
  recorded: string;
  replayed: string;
}

export interface Replay {
  /** Ready to run. */
  conversation: Conversation;
  /** Fills as it runs. Times, durations and the workspace's path do not count. */
  differences: Difference[];
}

interface Step {
  seq: number;
  call: Call;
  /** Set for a user's own tool, or an outside agent's. */
  tool?: string;
  result: string;
}

export async function replay(home: Home, idOrPrefix: string, options: ReplayOptions): Promise<Replay> {
  const { id, settings, checkpoints } = await recordsOf(home, idOrPrefix);
  const { tools = defaultTools(), workspace: where, ...others } = options;
  const given = typeof where === 'string' ? { path: where } : where;
  if (typeof given?.path !== 'string') throw new UsageError('Name the folder to replay in with --workspace.');
  const { workspace, isEmpty } = await claimFolder(given.path, home);
  if (workspace === settings.workspace) {
    throw new UsageError(
      `${workspace} is the conversation's own workspace, and a replay would change it. Name another folder.`,
    );
  }
  if (isEmpty && checkpoints[0]) await fillFolder(home, id, { ...settings, workspace }, checkpoints[0].id);

  const differences: Difference[] = [];
  const sandbox = checkSandbox(given.sandbox ?? {}, settings.sandbox, workspace, home.env);
  const start: ConversationOptions = {
    ...others,
    agent: repeater(await stepsOf(home, id, workspace), tools, differences),
    workspace: {
      path: workspace,
      mode: given.mode ?? modeIn({ isEmpty }, settings.mode),
      sandbox: { ...sandbox, name: BACKEND_NAMES.find((name) => name === sandbox.name) },
      // Nothing is pushed a second time unasked.
      network: changed({ ...settings.network, gitRemotes: [] }, given.network ?? {}),
    },
    limits: { ...others.limits, iterations: others.limits?.iterations ?? null },
    confirmation: others.confirmation ?? settings.confirmation,
    secrets: others.secrets ?? secretsFrom(home.env, settings.secrets),
    stuckDetection: false,
    repositoryMcp: false,
    hooks: settings.hooks,
    env: others.env ?? home.env,
  };
  const conversation = await Conversation.startWith(start, (newId) => inheritBuilds(home, id, newId));
  await home.send(conversation.id, `Replay of ${id}`);
  return { conversation, differences };
}

/** The actions that were started and not rewound, as they would be in `workspace`. */
async function stepsOf(home: Home, id: string, workspace: string): Promise<Step[]> {
  const rewinds = new Rewinds(await rewindsOf(home, id));
  const steps: Step[] = [];
  const stored = await home.store.list({ parent: id, limit: Number.MAX_SAFE_INTEGER });
  const children = new Set(stored.map((child) => child.id));
  let calls: Call[] = [];
  let oldPath = /$^/;
  let isPlanning = false;
  let isOutside = false;
  const moved = (text: string, path = workspace) => text.replace(oldPath, () => path);
  for await (const event of home.events(id)) {
    if (event.type === 'settings')
      oldPath = new RegExp(`${event.settings.workspace.replace(/\W/g, '\\$&')}(?![\\w-]|\\.\\w)`, 'g');
    if (event.type === 'settings') isPlanning = Boolean(event.settings.plan || event.settings.parent?.isReadOnly);
    // A write that plan mode refused would succeed here.
    if (isPlanning || rewinds.covers(event.seq)) continue;
    // A sub-agent's actions stand in for the call that started it. A read-only one has changed nothing.
    if (event.type === 'child_started' && children.delete(event.child)) {
      const own = await stepsOf(home, event.child, workspace);
      steps.push(...own.map((step) => ({ ...step, seq: event.seq })));
    }
    if (event.type === 'reply') calls = callsOf(event);
    if (event.type === 'reply') isOutside = Boolean(event.isReported);
    const call = calls.find((each) => 'callId' in event && each.id === event.callId);
    const last = steps.at(-1);
    if (call && event.type === 'action' && !NOT_REPEATED.includes(event.action.kind)) {
      const written = moved(call.arguments, JSON.stringify(workspace).slice(1, -1));
      const own = event.action.kind === 'call_tool' ? event.action.tool : undefined;
      const tool = isOutside ? `${call.name} of another agent's` : own;
      steps.push({
        seq: event.seq,
        call: { type: 'call', id: call.id, name: call.name, arguments: written },
        tool,
        result: '',
      });
    } else if (event.type === 'observation' && last?.call.id === event.callId) {
      last.result = moved(event.text);
    }
  }
  return steps;
}

function repeater(steps: Step[], tools: readonly Tool[], differences: Difference[]): Agent {
  const waiting = steps.values();
  let current: Step | undefined;
  return {
    name: 'replay',
    tools,
    step({ messages }, { onWarning }) {
      const compare = ({ seq, result: recorded }: Step, replayed: string) => {
        const where = firstDifference(recorded, replayed);
        if (!where) return;
        differences.push({ seq, recorded, replayed });
        onWarning(`The result differs from that of event ${seq}, ${where}`);
      };
      const last = messages.findLast((message) => message.role === 'tool');
      if (current && last) compare(current, last.text);
      for (current = waiting.next().value; current; current = waiting.next().value) {
        const { call, tool } = current;
        if (!tool || tools.some(({ name }) => name === tool))
          return { type: 'reply', parts: [call], ending: 'complete' };
        compare(current, `[not repeated: there is no tool ${tool} here]`);
      }
      const which = differences.map(({ seq }) => seq).join(', ');
      const verdict = which
        ? `Results differ at ${counted(differences.length, 'event')}: ${which}.`
        : 'Every result is the same.';
      return say(`Replayed ${counted(steps.length, 'action')}. ${verdict}`);
    },
  };
}

function firstDifference(recorded: string, replayed: string): string | undefined {
  const [then = [], now = []] = [recorded, replayed].map((text) => text.replace(NEW_SHELL, '').split('\n'));
  const longer = then.length > now.length ? then : now;
  const line = longer.findIndex((_, index) => steadyText(then[index] ?? '\0') !== steadyText(now[index] ?? '\0'));
  const shown = (lines: string[]) => shorten(lines[line] ?? '(no such line)', 200);
  return line < 0 ? undefined : `first in line ${line + 1}:\nthen: ${shown(then)}\nnow:  ${shown(now)}`;
}
