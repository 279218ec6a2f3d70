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
