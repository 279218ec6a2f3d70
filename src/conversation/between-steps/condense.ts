// Keeps the history inside the model's window. The condenser is asked first. If it fails or does not free enough,
// old results are masked, then old steps are replaced by an outline, and last the newest step goes the same way.
// Sizes are in characters, turned from tokens at the rate of the provider's last count.
import { type Cut, condensed, type Entry, totalSize } from '../../agent/entries.js';
import { outlineOf } from '../../agent/transcript.js';
import type { BodyOf } from '../../events/events.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { shorten, withCommas } from '../../host/text.js';
import { ModelError } from '../../model/failures.js';
import { askAside } from '../model-calls.js';
import type { Run } from '../run.js';
import type { State } from '../state.js';
import { unlessAborted } from '../unless-aborted.js';

/** Of the window. The rest is for the reply, and for the error in our estimate. */
const USABLE = 0.8;
/** Of the room, which is what the instructions and the user's messages leave of that. */
const SHARES = { head: 0.15, summary: 0.15, tail: 0.3, enough: 0.65 };
/** With less room than this the agent could see nothing, so the request is tried as it is. */
const LEAST_ROOM = 2000;
const MAX_SUMMARY = 12_000;
const MAX_LISTED_FILES = 50;
/** A pass that frees less than this share has not helped. */
const LEAST_GAIN = 0.1;

const PREFACE = 'Your earlier steps were condensed to these notes. The recall tool finds anything that they leave out.';

interface Space {
  /** For a whole request. */
  capacity: number;
  /** For all that can be condensed. */
  room: number;
}

/** Returns whether it changed the history. */
export async function makeRoom(run: Run): Promise<boolean> {
  const { state } = run.log;
  const { history } = state;
  const { maxSize } = run.condenser;
  // Once a step, so that a history which cannot get shorter is no endless loop.
  if (history.isJustCondensed) return false;
  const capacity = ((await windowOf(run)) * USABLE) / state.tokensACharacter;
  const isLong = maxSize !== null && history.entries.length - history.condensedCount > maxSize;
  if (!isLong && state.instructionsSize + history.size <= capacity) return false;
  const space = spaceFor(capacity, state);
  return space.room >= LEAST_ROOM && shrink(space, run);
}

/** The provider knows better than our estimate. Throws if nothing more can be given up. */
export async function makeRoomAfter(refusal: ModelError, run: Run): Promise<void> {
  const { state } = run.log;
  const size = state.instructionsSize + state.history.size;
  const window = refusal.window ?? Math.floor(size * state.tokensACharacter);
  const space = spaceFor(Math.min(size, window / state.tokensACharacter) * USABLE, state);
  const before = movableSize(state.history.entries);
  await shrink({ ...space, room: Math.max(space.room, LEAST_ROOM) }, run, {
    model: run.agent.model?.answering ?? '',
    window,
  });
  if (movableSize(state.history.entries) < before * (1 - LEAST_GAIN)) return;
  const kept = `The instructions and your own messages, which are never condensed, take about ${withCommas(Math.round((size - before) * state.tokensACharacter))} tokens.`;
  throw new ModelError(refusal.kind, `${refusal.message} ${kept}`, refusal.window);
}

async function windowOf({ agent: { model }, log: { state } }: Run): Promise<number> {
  // The first request does not wait for the catalogue.
  const announced = state.total.steps === 0 ? model?.knownWindow : await model?.contextWindow();
  return Math.min(
    announced ?? Number.POSITIVE_INFINITY,
    state.learntWindows.get(model?.answering ?? '') ?? Number.POSITIVE_INFINITY,
  );
}

function spaceFor(capacity: number, { instructionsSize, history }: State): Space {
  return { capacity, room: capacity - instructionsSize - (history.size - movableSize(history.entries)) };
}

function movableSize(entries: readonly Entry[]): number {
  return totalSize(entries.filter(({ isUsers }) => !isUsers));
}

async function shrink(space: Space, run: Run, learnt?: BodyOf<'condensation'>['learnt']): Promise<boolean> {
  const { log, condenser } = run;
  const { history } = log.state;
  const seqBefore = log.state.seq;
  const sizeAfter = (cut: Cut) => movableSize(condensed(history.entries, cut));
  const record = (name: string, cut: Cut) => log.record({ type: 'condensation', ...cut, condenser: name, learnt });
  const outlined = (cut: Cut) => ({
    ...cut,
    summary: framed(outlineOf(olderMessages(history.entries, cut), summaryRoom(space)), space, log.state),
  });

  const cut = chooseCut(space, run);
  if (olderMessages(history.entries, cut).some(({ role }) => role === 'assistant')) {
    const summary = await summaryFor(cut, space, run);
    if (summary) record(condenser.name, { ...cut, summary: framed(summary, space, log.state) });
    else if (sizeAfter(cut) <= space.room * SHARES.enough) record('mask', cut);
    else record('outline', outlined(cut));
  }

  const isOver = () => movableSize(history.entries) > space.room;
  const helps = (wider: Cut) => sizeAfter(wider) < movableSize(history.entries) * (1 - LEAST_GAIN);
  const everything = { after: 0, through: log.state.seq };
  if (isOver() && helps(everything)) record('mask', everything);
  if (isOver() && helps(outlined(everything))) record('outline', outlined(everything));
  return log.state.seq > seqBefore;
}

/** Spares the first events, the newest that fit in their share, and always the last step. */
function chooseCut({ room }: Space, { condenser, log }: Run): Cut {
  const { entries } = log.state.history;
  const headEnd = entries.slice(0, Math.max(0, condenser.keepFirst - 1)).at(-1)?.step ?? 0;
  const headFits = movableSize(entries.filter(({ step }) => step <= headEnd)) <= room * SHARES.head;
  const lastStep = entries.findLast(({ message }) => message.role === 'assistant')?.step ?? 0;
  const mostKept = (condenser.maxSize ?? Number.POSITIVE_INFINITY) / 2;
  let size = 0;
  const firstLeft = entries.toReversed().find((entry, count) => {
    size += entry.isUsers ? 0 : entry.size;
    return entry.step < lastStep && (size > room * SHARES.tail || count >= mostKept);
  });
  return { after: headFits ? headEnd : 0, through: firstLeft?.step ?? 0 };
}

function olderMessages(entries: readonly Entry[], { after, through }: Cut): Entry['message'][] {
  const older = entries.filter(({ step, isUsers }) => step > after && step <= through && !isUsers);
  return older.map(({ message }) => message);
}

async function summaryFor(cut: Cut, space: Space, run: Run): Promise<string | undefined> {
  const { agent, condenser, log, signal } = run;
  const { entries } = log.state.history;
  try {
    const work = condenser.condense(olderMessages(entries, cut), {
      userMessages: entries.flatMap(({ message, isUsers }) =>
        isUsers && message.role === 'user' ? [message.text] : [],
      ),
      maxCharacters: summaryRoom(space),
      capacity: space.capacity,
      signal,
      ask(request, model = agent.model) {
        if (!model) throw new GloveboxError('It needs a model, and the agent names none.');
        return askAside('condenser', model, request, run);
      },
    });
    const summary = await unlessAborted(work, signal);
    if (summary === undefined || typeof summary === 'string') return summary;
    throw new GloveboxError('Its condense() must return a string, or undefined.');
  } catch (error) {
    signal.throwIfAborted();
    log.warn(
      `The condenser "${condenser.name}" failed, so old results are hidden with no summary. ${messageOf(error)}`,
    );
    return undefined;
  }
}

function summaryRoom({ room }: Space): number {
  return Math.floor(Math.min(MAX_SUMMARY, room * SHARES.summary));
}

/** Adds the facts that the log knows for certain. */
function framed(summary: string, space: Space, { editedFiles, tasks, repository }: State): string {
  const files = [...editedFiles].slice(-MAX_LISTED_FILES).reverse();
  const guides = [...new Set([...repository.shown.keys(), ...repository.forgotten])];
  const facts = [
    guides.length > 0 && `Instructions that you were shown, to read again if you need them: ${guides.join(', ')}`,
    files.length > 0 && `Files that you changed with the editor, latest first: ${files.join(', ')}`,
    tasks.length > 0 && `Your task list: ${tasks.map(({ title, status }) => `${title} (${status})`).join('; ')}`,
  ];
  const most = summaryRoom(space);
  const listed = facts.flatMap((fact) => (fact ? [shorten(fact, most >> 2)] : []));
  return [PREFACE, shorten(summary.replace(PREFACE, '').trim(), most), ...listed].join('\n\n').toWellFormed();
}
