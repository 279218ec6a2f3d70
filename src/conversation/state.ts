// All that is known of a conversation, folded from its log. Each event costs the same, however long the log is.
import { History } from '../agent/history.js';
import type { BodyOf, Ending, Event, EventOf, Status } from '../events/events.js';
import { type Call, callsOf, textOf } from '../events/reply.js';
import type { Settings } from '../events/settings.js';
import { shorten } from '../host/text.js';
import type { Digest } from '../store/store.js';
import { addReply, type Metrics, NO_METRICS } from './metrics.js';
import { faultOf } from './reply-faults.js';

const TITLE_CHARACTERS = 120;

export interface Outcome {
  status: Ending;
  message: string;
}

export interface PendingCall {
  call: Call;
  /** It may have had an effect, so it must never be run again. */
  isStarted: boolean;
  /** The reply hit the output limit in this call. Some servers close the JSON, so it may still parse. */
  isCutOff: boolean;
}

export interface State {
  seq: number;
  title: string;
  status: Status;
  settings?: Settings;
  instructions: Omit<BodyOf<'instructions'>, 'type'>;
  history: History;
  /** The calls of the latest reply that have no result yet, in order. */
  pending: PendingCall[];
  /** Set when the agent has ended its turn, until someone speaks to it again. */
  conclusion?: Outcome;
  total: Metrics;
  thisRun: Metrics;
  /** Replies in a row that led to no action, and what was wrong with the last. */
  wasted: { replies: number; cause: string };
  /** The events that could not be read. */
  unreadable: number[];
}

const NONE_WASTED = { replies: 0, cause: '' };

export function emptyState(): State {
  return {
    seq: 0,
    title: '',
    status: 'idle',
    instructions: { text: '', tools: [] },
    history: new History(),
    pending: [],
    total: NO_METRICS,
    thisRun: NO_METRICS,
    wasted: NONE_WASTED,
    unreadable: [],
  };
}

export function fold(state: State, event: Event): void {
  state.seq = event.seq;
  state.history.add(event);
  switch (event.type) {
    case 'settings':
      state.settings = event.settings;
      break;
    case 'instructions':
      state.instructions = { text: event.text, tools: event.tools };
      break;
    case 'run_started':
      state.status = 'running';
      state.thisRun = NO_METRICS;
      state.wasted = NONE_WASTED;
      break;
    case 'run_ended':
      state.status = event.status;
      break;
    case 'message':
      state.title ||= shorten(event.text.trim().split('\n', 1).join('').trim(), TITLE_CHARACTERS);
      state.conclusion = undefined;
      state.wasted = NONE_WASTED;
      break;
    case 'notice':
      state.conclusion = undefined;
      break;
    case 'reply':
      foldReply(state, event);
      break;
    case 'action':
      for (const pending of state.pending) pending.isStarted ||= pending.call.id === event.callId;
      state.wasted = NONE_WASTED;
      break;
    case 'observation':
      foldObservation(state, event);
      break;
    case 'unknown':
      // For all we know, this was the record of an action's start.
      for (const pending of state.pending) pending.isStarted = true;
      state.unreadable.push(event.seq);
      break;
  }
}

function foldReply(state: State, reply: EventOf<'reply'>): void {
  const calls = callsOf(reply);
  const fault = faultOf(reply);
  const cutOff = reply.ending === 'complete' ? undefined : calls.at(-1);
  state.total = addReply(state.total, reply);
  state.thisRun = addReply(state.thisRun, reply);
  state.pending = calls.map((call) => ({ call, isStarted: false, isCutOff: call === cutOff }));
  state.wasted = { replies: state.wasted.replies + 1, cause: fault?.cause ?? '' };
  state.conclusion = calls.length > 0 || fault ? undefined : { status: 'finished', message: textOf(reply) };
}

function foldObservation(state: State, { callId, observation, text }: EventOf<'observation'>): void {
  state.pending = state.pending.filter(({ call }) => call.id !== callId);
  if (observation.kind === 'finished') {
    state.conclusion = {
      status: observation.outcome === 'done' ? 'finished' : 'blocked',
      message: observation.message,
    };
  } else if (observation.kind === 'error' && observation.reason === 'invalid_call') {
    state.wasted = { ...state.wasted, cause: `It was told: ${shorten(text, 300)}` };
  }
}

export function digestOf({ title, settings, status, total }: State): Digest {
  const cost = total.unpricedSteps > 0 ? null : total.cost;
  return { title, workspace: settings?.workspace ?? '', status, steps: total.steps, cost };
}
