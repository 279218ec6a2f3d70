// YAML as people write it by hand. No error quotes its line, which may hold a key.
import { type Document, isNode, LineCounter, parseDocument } from 'yaml';
import { UsageError } from '../host/errors.js';
import { shorten, withoutFence } from '../host/text.js';

export const YAML_ADVICE =
  'Indent with spaces, and put quotes around a value that has ": " in it or starts with * or @.';

/** Such as "a.yaml, line 4:". Anything but a node is on the first line. */
export type Place = (node: unknown) => string;

/** `path` is for the errors. Under `failsafe` every value stays text, as it would be in a flag. */
export function readYaml(
  source: string,
  path: string | undefined,
  schema: 'failsafe' | 'core' = 'failsafe',
): { document: Document.Parsed; place: Place } {
  // A page that the text was copied from may have put no-break spaces before a key, and after it.
  const text = withoutFence(source.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n')).replace(
    /^[ \u00a0]*(?:[\w-]+:|-)\u00a0*/gm,
    (start) => start.replaceAll('\u00a0', ' '),
  );
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema, lineCounter, prettyErrors: false, logLevel: 'error' });
  const at = (offset = 0) => `${path ? `${path}, line` : 'Line'} ${lineCounter.linePos(offset).line}:`;
  const [error] = document.errors;
  if (error) throw new UsageError(`${at(error.pos[0])} ${shorten(error.message, 200)}. ${YAML_ADVICE}`);
  return { document, place: (node) => at(isNode(node) ? node.range?.[0] : 0) };
}
