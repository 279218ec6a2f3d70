// The YAML at the top of a Markdown file, as skills and sub-agents have it.
import { parse } from 'yaml';
import { isJsonObject, type JsonObject } from '../events/json.js';
import { messageOf, UsageError } from '../host/errors.js';
import { shorten, withoutFence } from '../host/text.js';

const MAX_FRONT_MATTER_CHARACTERS = 16_000;
const FENCE = /^---[ \t\u00a0]*$/m;
/** Other readers take `description: Use when: …`, which is not YAML, so people write it. */
const PROSE_WITH_COLON = /^(description:)[ \t]+([^\s"'|>].*:(?: .*)?)$/im;
const ADVICE = 'Indent with spaces, and put quotes around a value that has ": " in it or starts with * or @.';

export interface FrontMatter {
  /** The keys come in lower case. */
  fields: JsonObject;
  /** The keys that have nothing after them, and so are not among the fields. */
  blank: string[];
  body: string;
}

/** Throws a UsageError that says what is wrong. */
export function splitFrontMatter(whole: string): FrontMatter {
  const text = withoutFence(whole).trimStart();
  const opening = /^---[ \t\u00a0]*\n/.exec(text)?.[0];
  if (!opening) return { fields: {}, blank: [], body: whole };
  const rest = text.slice(opening.length);
  const closing = FENCE.exec(rest.slice(0, MAX_FRONT_MATTER_CHARACTERS));
  if (!closing) throw new UsageError('Its front matter has no closing "---" within 16,000 characters.');
  return { ...fieldsOf(rest.slice(0, closing.index)), body: rest.slice(closing.index + closing[0].length) };
}

function fieldsOf(yaml: string): Omit<FrontMatter, 'body'> {
  // Text that is copied from a web page has no-break spaces.
  const quoted = yaml
    .replaceAll('\u00a0', ' ')
    .replace(PROSE_WITH_COLON, (_, key: string, prose: string) => `${key} >-\n  ${prose}`);
  let fields: unknown;
  try {
    // Every value stays text, so that a trigger such as 404 or "no" is that word.
    fields = parse(quoted, { schema: 'failsafe', logLevel: 'error', prettyErrors: false }) || {};
  } catch (error) {
    throw new UsageError(`Its front matter is not valid YAML: ${shorten(messageOf(error), 200)}. ${ADVICE}`);
  }
  if (!isJsonObject(fields)) throw new UsageError('Its front matter must have "name: value" on each line.');
  const all = Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value ?? ''] as const);
  const isBlank = (value: unknown) => value === '' || value === 'null';
  return {
    fields: Object.fromEntries(all.filter(([, value]) => !isBlank(value))),
    blank: all.flatMap(([key, value]) => (isBlank(value) ? [key] : [])),
  };
}
