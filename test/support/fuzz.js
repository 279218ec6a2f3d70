// Generators that damage valid samples. The long form: GLOVEBOX_PROPERTY_RUNS=20000 GLOVEBOX_PROPERTY_SEED=2.
import fc from 'fast-check';

const RUNS = Number(process.env.GLOVEBOX_PROPERTY_RUNS ?? 150);
const SEED = Number(process.env.GLOVEBOX_PROPERTY_SEED ?? 1);
/** The long form takes as long as it needs. */
export const UNHURRIED = process.env.GLOVEBOX_PROPERTY_RUNS ? { timeout: 0 } : {};

/** `share` is the part of the usual number of cases that a costly property gets. */
export const holds = (property, share = 1) =>
  fc.assert(property, { seed: SEED, endOnFailure: true, numRuns: Math.ceil(RUNS * share) });

/** Its value, or the error if that is of one of the `kinds`. Any other error fails the test. */
export async function outcomeOf(work, ...kinds) {
  try {
    return { value: await work() };
  } catch (error) {
    if (kinds.some((kind) => error instanceof kind)) return { error };
    throw error;
  }
}

/** A seeded choice that favours no end of the list, as fast-check's own numbers do. */
const place = fc.noBias(fc.nat(1_000_000));

export const cuts = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });

export function* piecesOf(whole, sizes) {
  for (let at = 0, turn = 0; at < whole.length; turn++) {
    const size = sizes[turn % sizes.length];
    yield whole.subarray(at, at + size);
    at += size;
  }
}

const SIGNS = [...' \t\n\r\0"\'\\{}[]():,#*&-é😀\u00a0\u2028\ufeff', '\ud83d', '__proto__', 'constructor'];

function edited(text, edits) {
  let result = text;
  for (const { at, from, length, how, token } of edits) {
    const start = at % (result.length + 1);
    const other = from % (result.length + 1);
    const [before, after] = [result.slice(0, start), result.slice(start)];
    if (how === 'insert') result = before + token + after;
    if (how === 'replace') result = before + token + after.slice(token.length);
    if (how === 'drop') result = before + after.slice(length);
    if (how === 'copy') result = before + result.slice(other, other + length) + after;
    if (how === 'repeat') result = before + token.repeat(length * 10) + after;
    if (how === 'cut') result = before;
  }
  return result;
}

/** Texts from `samples`, each with up to three slips. `tokens` are the words of their grammar. */
export function damagedText(samples, tokens = []) {
  const edit = fc.record({
    at: place,
    from: place,
    length: fc.integer({ min: 1, max: 30 }),
    how: fc.constantFrom('insert', 'insert', 'replace', 'drop', 'drop', 'copy', 'repeat', 'cut'),
    token: fc.oneof(fc.constantFrom(...SIGNS), fc.constantFrom('', ...tokens)),
  });
  return fc.tuple(samples, fc.array(edit, { maxLength: 3 })).map(([text, edits]) => edited(text, edits));
}

export function damagedBytes(samples, tokens = []) {
  const texts = samples.map((bytes) => bytes.toString('latin1'));
  return damagedText(texts, ['\xff', '\x01', '\x7f\xff', ...tokens]).map((text) => Buffer.from(text, 'latin1'));
}

/** Deeper than the stack allows to JSON.stringify, or to any function that calls itself. */
export const DEEP = `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`;
const ODD_JSON = [
  ...['null', 'true', '0', '-1', '1.5', '1e308', '1e999', '[]', '[[]]', '[null]', '{}', '""', '" "', '"\\u0000"'],
  ...['"\\ud83d"', '"constructor"', '"__proto__"', '{"__proto__":{"polluted":1}}', '{"toString":1,"valueOf":1}'],
  ...[JSON.stringify('long '.repeat(2000)), DEEP, JSON.stringify(DEEP)],
];

/** Each holder and key below `holder`. */
const slotsIn = (holder) =>
  Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(value && typeof value === 'object' ? slotsIn(value) : []),
  ]);

/**
 * Lists from `samples`, with up to three values at any depth dropped, doubled, moved or made odd. Each item comes as
 * JSON, since an odd value may be one that JSON.stringify cannot write.
 */
export function damagedJson(samples) {
  const edit = fc.record({
    at: place,
    from: place,
    how: fc.constantFrom('odd', 'odd', 'odd', 'add', 'drop', 'copy', 'double'),
  });
  return fc.tuple(samples, fc.array(edit, { maxLength: 3 })).map(([sample, edits]) => {
    const list = JSON.parse(JSON.stringify(sample));
    for (const { at, from, how } of edits) {
      const slots = slotsIn(list);
      if (slots.length === 0) break;
      const [holder, key] = slots[at % slots.length];
      const [otherHolder, otherKey] = slots[from % slots.length];
      const odd = `ODD${from % ODD_JSON.length}`;
      if (how === 'odd') holder[key] = odd;
      else if (how === 'copy') holder[key] = structuredClone(otherHolder[otherKey]);
      else if (!Array.isArray(holder)) holder[how === 'drop' ? key : 'extra'] = how === 'drop' ? undefined : odd;
      else if (how === 'drop') holder.splice(Number(key), 1);
      else holder.splice(from % holder.length, 0, structuredClone(holder[key]));
    }
    return list.map((item) => JSON.stringify(item ?? null).replace(/"ODD(\d+)"/g, (_, index) => ODD_JSON[index]));
  });
}
