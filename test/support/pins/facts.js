// A public surface as facts, one a line, and the rules by which a change of them is an addition or a break.
//
// A shape is one of:
//   { text }                      a primitive or a literal
//   { name }                      a type that has lines of its own
//   { anyOf: [shape] }
//   { generic, of: [shape] }      such as Promise or Array
//   { members: [member] }         where a member is { key, shape, isOptional?, isArgument?, note? }
// A member's `key` is appended to its owner's path, so it starts with its own punctuation.

/** `in` is what users hand to Glovebox, and `out` what they get from it. */
const OPPOSITE = { in: 'out', out: 'in' };
const LINE = /^(.*?)(\?)?: (.*?)(?: {2}\/\/ .*)?$/;

// A type's members follow it directly, before any type whose name starts the same.
const sortable = (key) => key.replace(/\W/g, (mark) => `\0${mark}`);
const byKey = (one, other) => (sortable(one.key) < sortable(other.key) ? -1 : 1);
const isLiteral = (text) => /^["\d]/.test(text);

export class Facts {
  #facts = new Map();
  #named;
  #visited = new Set();

  /** `named` maps each name to its shape. */
  constructor(named = new Map()) {
    this.#named = named;
  }

  add(key, shape, direction, { parent, isOptional = false, note } = {}) {
    const alternatives = this.#alternatives(key, shape, direction);
    const directions = [...(this.#facts.get(key)?.directions ?? []), direction];
    this.#facts.set(key, { key, parent, isOptional, note, alternatives, directions });
  }

  /** Does nothing the second time. */
  addNamed(name, direction) {
    if (this.#visited.has(`${direction} ${name}`)) return;
    this.#visited.add(`${direction} ${name}`);
    const shape = this.#named.get(name);
    // Nobody else implements a class of ours, so it may gain members even where it is an argument.
    this.add(name, shape, shape.isClass ? 'out' : direction);
  }

  has(key) {
    return this.#facts.has(key);
  }

  list() {
    return [...this.#facts.values()].sort(byKey);
  }

  #alternatives(path, shape, direction) {
    const all = shape.anyOf ?? [shape];
    const nested = all.filter(hasLines);
    const texts = all.map((each) => {
      const tag = hasLines(each) && nested.length > 1 ? labelOf(each, nested) : '';
      if (!tag) return this.#text(path, each, direction);
      this.add(`${path}{${tag}}`, each, direction);
      return `{${tag}}`;
    });
    return [...new Set(texts)].sort();
  }

  #text(path, shape, direction) {
    if (shape.text) return shape.text;
    if (shape.name) {
      this.addNamed(shape.name, direction);
      return shape.name;
    }
    if (shape.generic) {
      const texts = shape.of.map((each, index) => {
        const inner = shape.of.length > 1 ? `${path}<${index + 1}>` : path;
        if (!each.anyOf) return this.#text(inner, each, direction);
        this.add(inner === path ? `${path}<>` : inner, each, direction);
        return '…';
      });
      return `${shape.generic}<${texts.join(', ')}>`;
    }
    for (const { key, shape: inner, isArgument, ...rest } of shape.members) {
      this.add(path + key, inner, isArgument ? OPPOSITE[direction] : direction, { parent: path, ...rest });
    }
    return shape.kind ?? 'object';
  }
}

const hasLines = (shape) => Boolean(shape.members || shape.anyOf || shape.of?.some(hasLines));

/** The member whose literal value tells a variant from the others. */
function tagOf(shape, variants) {
  const fixed = (each) => (each.members ?? []).filter((member) => isLiteral(member.shape.text ?? ''));
  const isInAll = ({ key }) => variants.every((each) => fixed(each).some((member) => member.key === key));
  return variants.length > 1 ? fixed(shape).find(isInAll) : undefined;
}

function labelOf(shape, variants) {
  const tag = tagOf(shape, variants);
  if (tag) return tag.shape.text.replaceAll('"', '');
  if (shape.generic || shape.kind) return shape.generic ?? shape.kind;
  const isOwn = ({ key }) => variants.filter((each) => each.members?.some((other) => other.key === key)).length === 1;
  const needed = shape.members.filter((member) => !member.isOptional);
  const [first] = [...needed.filter(isOwn), ...shape.members.filter(isOwn)];
  return first ? `with ${first.key.slice(1)}` : `of ${needed.map(({ key }) => key.slice(1)).join(' ')}`;
}

export function lineOf({ key, isOptional, alternatives, note }) {
  return `${key}${isOptional ? '?' : ''}: ${alternatives.join(' | ')}${note ? `  // ${note}` : ''}`;
}

/** `breaks` could stop a program that was written against `pinned`, which is text. `additions` cannot. */
export function compare(pinned, facts) {
  const lines = pinned.split('\n').filter((line) => line.trim() && !line.startsWith('#'));
  const before = new Map(lines.map((line) => [LINE.exec(line)[1], line]));
  const keys = new Set(facts.map(({ key }) => key));
  const breaks = [...before].filter(([key]) => !keys.has(key)).map(([, line]) => `gone:     ${line}`);
  const additions = [];
  for (const fact of facts) {
    const line = before.get(fact.key);
    const now = lineOf(fact);
    if (line === undefined) {
      const isDemanded = !fact.isOptional && fact.directions.includes('in') && before.has(fact.parent);
      (isDemanded ? breaks : additions).push(`${isDemanded ? 'demanded:' : 'new:     '} ${now}`);
    } else if (line.split('  // ')[0] !== now.split('  // ')[0]) {
      (isKept(line, fact) ? additions : breaks).push(`was:      ${line}\nis:       ${now}`);
    }
  }
  return { breaks, additions };
}

function isKept(line, { isOptional, alternatives, directions }) {
  const [, , mark, text] = LINE.exec(line);
  if (Boolean(mark) !== isOptional && directions.includes(isOptional ? 'out' : 'in')) return false;
  const earlier = text.split(' | ');
  if (earlier.some((each) => !alternatives.includes(each))) return false;
  // Readers are told to expect new statuses and kinds of event, but not a null where there was a string.
  const isVariant = (each) => isLiteral(each) || each.startsWith('{');
  const gained = alternatives.filter((each) => !earlier.includes(each));
  return !directions.includes('out') || gained.length === 0 || (gained.every(isVariant) && earlier.some(isVariant));
}
