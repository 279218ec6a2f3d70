// Cutting text never leaves half a surrogate pair: providers refuse a request that holds one.

export function firstCharacters(text: string, count: number): string {
  return text.slice(0, count).replace(/[\ud800-\udbff]$/, '');
}

export function lastCharacters(text: string, count: number): string {
  return text.slice(Math.max(0, text.length - count)).replace(/^[\udc00-\udfff]/, '');
}

/** At most `limit` characters, ending in an ellipsis if some were dropped. */
export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${firstCharacters(text, limit - 1)}…`;
}

/** The same digits in every locale, and without the start-up cost of Intl. */
export function withCommas(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const CONTROL_PICTURES = 0x2400;

/** Puts a visible stand-in for each control character but newline and tab, so that the text cannot drive a terminal. */
export function revealControls(text: string): string {
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : '\ufffd';
  });
}

/** Zero-width characters, marks that reorder text, and Unicode tags. The joiners that emoji and scripts need stay. */
const INVISIBLE = /[\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out characters that can hide one text inside another, and control characters too. */
export function revealInvisible(text: string): string {
  const spelled = (character: string) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase()}>`;
  return revealControls(text).replace(INVISIBLE, spelled);
}

/** A sum below a cent keeps enough digits not to look like nothing. */
export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
}

export function duration(seconds: number): string {
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const parts = { h: Math.floor(whole / 3600), m: Math.floor(whole / 60) % 60, s: whole % 60 };
  const shown = Object.entries(parts).filter(([, count]) => count > 0);
  return shown.map(([unit, count]) => `${count}${unit}`).join(' ');
}

/** A text file as people save it: UTF-8, or UTF-16 with its mark, and any line ends. */
export function decodeText(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
}

/** The rest of a sentence about a file, if `decodeText` has made `text` of bytes in some other encoding. */
export function encodingFault(text: string, bytes: Buffer): string | undefined {
  const at = text.search(bytes.includes('\ufffd') ? /\0/ : /[\0\ufffd]/);
  if (at < 0) return undefined;
  return `is not UTF-8 text, as line ${text.slice(0, at).split('\n').length} shows. Save it as UTF-8.`;
}

/** A file that was copied from a page or a chat may be inside a Markdown fence. Each line keeps its number. */
export function withoutFence(text: string): string {
  return text.replace(/^(\s*)```\w*(\n[\s\S]*\n)```\s*$/, '$1$2');
}

/** Reads a size with its unit, such as `500m` or `2 GiB`. */
export function bytesIn(text: string): number | undefined {
  const [, size, unit = ''] = /^(\d*\.?\d+) ?([kmgt])(?:i?b)?$/.exec(text.toLowerCase()) ?? [];
  const value = Math.ceil(Number(size) * 1024 ** ('kmgt'.indexOf(unit) + 1));
  return Number.isSafeInteger(value) && value > 0 ? value : undefined;
}
