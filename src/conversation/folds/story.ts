// The conversation as the agent has lived it: what it is shown, what it has asked for, and how its turn stands.
import { History } from '../../agent/history.js';
import type { Task } from '../../events/actions.js';
import type { BodyOf, Ending, Event, EventOf } from '../../events/events.js';
import { editsOf, isFailure } from '../../events/observations.js';
import { type Call, callsOf, textOf } from '../../events/reply.js';
import type { Settings } from '../../events/settings.js';
import { shorten } from '../../host/text.js';
import { type DueHook, emptyRepositoryState, foldRepository, type RepositoryState } from '../repository/state.js';
import { faultOf, type ReplyFault } from './reply-faults.js';
import type { Repetition } from './stuck.js';

const TITLE_CHARACTERS = 120;
const NONE_WASTED = { replies: 0, cause: '' };
/** A count outside this range is a server's mistake, or that of a prompt which it has cut. */
const TOKENS_A_CHARACTER = { least: 1 / 6, guess: 1 / 3, most: 2 };

export interface Outcome {
  status: Ending;
  message: string;
}

export interface Approval {
  request: EventOf<'approval_requested'>;
  answer?: BodyOf<'approval'>;
  /** The policy has changed since. */
  isStale?: boolean;
}

export interface PendingCall {
  call: Call;
  /** It may have had an effect, so it must never be run again. */
  isStarted: boolean;
  /** The reply hit the output limit in this call. Some servers close the JSON, so it may still parse. */
  isCutOff: boolean;
  /** Set if it is a hook's command, and no call of the agent's. */
  hook?: DueHook;
  /** Set if the user was asked about it. */
  approval?: Approval;
  /** It has started, and is carried on after a stop or a crash, since the sub-agent's own log says how far it got. */
  isDelegation?: boolean;
  child?: { id: string; isWaiting: boolean };
}

export interface Story {
  title: string;
  instructions: Omit<BodyOf<'instructions'>, 'type'>;
  /** In characters. */
  instructionsSize: number;
  /** The workspace that the instructions name. */
  toldWorkspace?: string;
  history: History;
  /** As the provider counted the last request. */
  tokensACharacter: number;
  /** The calls of the latest reply that have no result yet, in order. */
  pending: PendingCall[];
  /** By sub-agent, at any depth: the latest request for approval that it has passed up to here. */
  relayed: Map<string, Approval>;
  /** The user has written since the open delegations were stopped, so they are not carried on. */
  isOvertaken: boolean;
  /** A call of the latest reply has failed, and the agent has not seen that yet. */
  hasUnseenFailure: boolean;
  /** What was wrong with the latest reply, until the agent is told. */
  fault?: ReplyFault;
  /** Set when the agent has ended its turn, until someone speaks to it again. */
  conclusion?: Outcome;
  /** In this run: how often the user's command has failed, and whether it has passed since the agent last acted. */
  verification: { failures: number; hasPassed: boolean };
  /** Replies in a row that led to no action, and what was wrong with the last. */
  wasted: { replies: number; cause: string };
  /** Set by the run that is under way. It starts afresh with each, so loading a log need not pay for it. */
  repetition?: Repetition;
  /** What a summary must not leave to a model's memory. The file edited last comes last. */
  editedFiles: Set<string>;
  tasks: Task[];
  /** The `seq` of the observation that holds them. */
  tasksAt?: number;
  repository: RepositoryState;
}

export function emptyStory(): Story {
  return {
    title: '',
    instructions: { text: '', tools: [] },
    instructionsSize: 0,
    history: new History(),
    tokensACharacter: TOKENS_A_CHARACTER.guess,
    pending: [],
    relayed: new Map(),
    isOvertaken: false,
    hasUnseenFailure: false,
    verification: { failures: 0, hasPassed: false },
    wasted: NONE_WASTED,
    editedFiles: new Set(),
    tasks: [],
    repository: emptyRepositoryState(),
  };
}

/** `settings` are those from before the event. */
export function foldStory(story: Story, event: Event, settings: Settings | undefined): void {
  if (foldRepository(story, event)) return;
  foldTurn(story, event);
  foldDelegations(story, event);
  foldCalls(story, event, settings);
  if (event.type === 'instructions') {
    story.instructions = { text: event.text, tools: event.tools };
    story.instructionsSize = JSON.stringify(story.instructions).length;
    story.toldWorkspace = settings?.workspace;
  } else if (event.type === 'reply' && event.usage?.prompt) {
    const counted = event.usage.prompt / (story.instructionsSize + story.history.size);
    story.tokensACharacter = Math.min(Math.max(counted, TOKENS_A_CHARACTER.least), TOKENS_A_CHARACTER.most);
  }
  story.history.add(event);
  story.repetition?.add(event);
}

/** The one question that the user has yet to answer: about the next call, or from a sub-agent. */
export function openApproval({ pending: [next], relayed }: Story): Approval | undefined {
  const own = next?.isStarted ? undefined : next?.approval;
  return [own, ...relayed.values()].find((approval) => approval && !approval.answer);
}

function foldTurn(story: Story, event: Event): void {
  switch (event.type) {
    case 'run_started':
      story.wasted = NONE_WASTED;
      story.verification = { failures: 0, hasPassed: false };
      break;
    case 'message':
      story.title ||= shorten(event.text.trim().split('\n', 1).join('').trim(), TITLE_CHARACTERS);
      story.conclusion = undefined;
      story.fault = undefined;
      story.wasted = NONE_WASTED;
      break;
    case 'notice':
      if (!['moved', 'sandbox', 'guidance'].includes(event.reason)) story.conclusion = undefined;
      if (event.reason === 'faulty_reply') story.fault = undefined;
      break;
    case 'reply': {
      const fault = event.isReported ? undefined : faultOf(event, story.instructions.tools);
      const isLast = callsOf(event).length === 0 && !fault && event.ending === 'complete';
      story.wasted = { replies: story.wasted.replies + 1, cause: fault?.cause ?? '' };
      story.conclusion = isLast ? { status: 'finished', message: textOf(event) } : undefined;
      story.fault = fault;
      story.verification.hasPassed = false;
      break;
    }
    case 'action':
    case 'approval':
      story.wasted = NONE_WASTED;
      break;
    case 'verification':
      story.wasted = NONE_WASTED;
      story.verification.hasPassed = event.exitCode === 0;
      story.verification.failures += event.exitCode === 0 ? 0 : 1;
      break;
    case 'observation':
      foldObservation(story, event);
      break;
  }
}

function foldObservation(story: Story, { observation, text, seq }: EventOf<'observation'>): void {
  switch (observation.kind) {
    case 'finished':
      story.conclusion = {
        status: observation.outcome === 'done' ? 'finished' : 'blocked',
        message: observation.message,
      };
      break;
    case 'file_edited':
    case 'files_patched':
      for (const { path } of editsOf(observation)) {
        story.editedFiles.delete(path);
        story.editedFiles.add(path);
      }
      break;
    case 'tasks':
      story.tasks = observation.tasks;
      story.tasksAt = seq;
      break;
    case 'error':
      if (observation.reason !== 'not_run')
        story.wasted = { ...story.wasted, cause: `It was told: ${shorten(text, 300)}` };
      break;
  }
}

function foldCalls(story: Story, event: Event, settings: Settings | undefined): void {
  const pending = story.pending.find(({ call }) => 'callId' in event && call.id === event.callId);
  switch (event.type) {
    case 'reply': {
      const calls = callsOf(event);
      const cutOff = event.ending === 'complete' ? undefined : calls.at(-1);
      const fresh = calls.map((call) => ({ call, isStarted: false, isCutOff: call === cutOff }));
      // An outside agent's earlier calls may still be under way. One that awaits the user stays in front.
      const earlier = event.isReported ? story.pending : [];
      story.pending = [
        ...earlier.filter(({ isStarted }) => !isStarted),
        ...fresh,
        ...earlier.filter(({ isStarted }) => isStarted),
      ];
      story.hasUnseenFailure = false;
      break;
    }
    case 'approval_requested':
      if (pending && !event.from) pending.approval = { request: event };
      break;
    case 'approval': {
      const open = openApproval(story);
      if (open?.request.callId === event.callId) open.answer = event;
      break;
    }
    case 'settings':
      if (JSON.stringify(event.settings.confirmation) === JSON.stringify(settings?.confirmation)) break;
      for (const { approval } of story.pending) if (approval) approval.isStale = true;
      for (const approval of story.relayed.values()) approval.isStale = true;
      break;
    case 'action':
      if (pending) pending.isStarted = true;
      break;
    case 'observation':
      story.pending = story.pending.filter((other) => other !== pending);
      story.hasUnseenFailure ||= isFailure(event.observation);
      break;
    case 'unknown':
      // For all we know, this was the record of an action's start.
      for (const each of story.pending) each.isStarted = true;
      break;
  }
}

function foldDelegations(story: Story, event: Event): void {
  const pending = story.pending.find(({ call }) => 'callId' in event && call.id === event.callId);
  switch (event.type) {
    case 'reply':
      story.isOvertaken = false;
      break;
    case 'action':
      if (pending) pending.isDelegation = event.action.kind === 'delegate';
      break;
    case 'child_started':
    case 'child_ended':
      if (pending) pending.child = { id: event.child, isWaiting: 'status' in event && event.status === 'waiting' };
      break;
    case 'message':
      // As with the agent's own request, a message does not stand in for the answer.
      if (openApproval(story) || story.pending.some(({ child }) => child?.isWaiting)) break;
      story.isOvertaken = story.pending.some(({ isDelegation }) => isDelegation);
      break;
    case 'approval_requested':
      if (pending && event.from) story.relayed.set(event.from.child, { request: event });
      break;
    case 'approval_withdrawn':
    case 'observation':
      for (const [child, { request, answer }] of story.relayed) {
        if (request.callId === event.callId && (event.type === 'observation' || !answer)) story.relayed.delete(child);
      }
      break;
  }
}
