// Git's format for settings. The host never runs git where an agent has written, so it reads the files itself.
import { dirname, resolve } from 'node:path';

export interface Setting {
  /** Lower case, like `name`. */
  section: string;
  subsection: string | undefined;
  name: string;
  value: string;
}

const BLANK = /(?:[ \t\n]+|[#;][^\n]*)*/y;
const HEADER = /\[([a-z\d-]+)(?:\.([a-z\d.-]+)|[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]/iy;
const NAME = /([a-z][a-z\d-]*)[ \t]*(=|(?=\n))/iy;
const VALUE = /(?:[^"\\\n#;]|\\[ntb"\\\n]|"(?:[^"\\\n]|\\[ntb"\\\n])*")*(?=[\n#;])/y;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b', '\n': '' };

/** Undefined unless all of the text is understood, so that git cannot find a setting that we missed. */
export function parseSettings(source: string): Setting[] | undefined {
  if (source.includes('\0')) return undefined;
  const text = `${source.replaceAll('\r\n', '\n')}\n\n`;
  const settings: Setting[] = [];
  let place: Pick<Setting, 'section' | 'subsection'> | undefined;
  let position = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    position += match?.[0].length ?? 0;
    return match;
  };
  while (take(BLANK) && position < text.length) {
    const [, section, dotted, quoted] = take(HEADER) ?? [];
    if (section) {
      place = { section: section.toLowerCase(), subsection: dotted?.toLowerCase() ?? quoted?.replace(/\\(.)/gs, '$1') };
      continue;
    }
    const [, name, equals] = take(NAME) ?? [];
    const value = equals ? take(VALUE)?.[0] : 'true';
    if (!place || !name || value === undefined) return undefined;
    settings.push({ ...place, name: name.toLowerCase(), value: unquote(value) });
  }
  return settings;
}

export function formatSettings(settings: Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines: string[] = [];
  let current = '';
  for (const { section, subsection, name, value } of settings) {
    const header = subsection === undefined ? `[${section}]\n` : `[${section} ${quote(subsection)}]\n`;
    if (header !== current) lines.push(header);
    current = header;
    lines.push(`\t${name} = ${/^[\w@:/.*+-]+$/.test(value) ? value : quote(value)}\n`);
  }
  return lines.join('');
}

/** `core.bare`, or `remote.*.url` where there is a subsection. */
export function keyOf({ section, subsection, name }: Setting): string {
  return subsection === undefined ? `${section}.${name}` : `${section}.*.${name}`;
}

/** The last value wins, as in git. */
export function settingValue(settings: Setting[], key: string): string | undefined {
  return settings.findLast((setting) => keyOf(setting) === key)?.value;
}

export function isInclude(setting: Setting): boolean {
  return ['include.path', 'includeif.*.path'].includes(keyOf(setting));
}

/** The absolute form of a path that is written in `file`. */
export function pathIn(file: string, value: string, home: string): string {
  return value.startsWith('~/') ? resolve(home, value.slice(2)) : resolve(dirname(file), value);
}

function unquote(value: string): string {
  const trimmed = value.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
  return trimmed.replace(/\\(.)|"/gs, (_match, escaped: string = '') => ESCAPES[escaped] ?? escaped);
}
