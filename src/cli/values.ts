// Readers for the values of flags and settings. Each throws what it expected; the caller adds where the value came from.
import { MAX_SECONDS } from '../conversation/settings.js';

export class BadValue extends Error {}

const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const NUMBER = String.raw`\d*\.?\d+`;

/** `128000`, `128,000`, `128_000` or `128k`. */
export function wholeNumber(text: string): number {
  const match = /^(\d+|\d{1,3}(?:[,_]\d{3})+)(k?)$/i.exec(text);
  const value = Number(match?.[1]?.replace(/[,_]/g, '')) * (match?.[2] ? 1000 : 1);
  if (Number.isSafeInteger(value) && value > 0) return value;
  throw new BadValue('a whole number above 0');
}

export function amount(text: string): number {
  const value = Number(new RegExp(`^\\$?(${NUMBER})$`).exec(text)?.[1]);
  if (value > 0 && value <= Number.MAX_SAFE_INTEGER) return value;
  throw new BadValue('US dollars above 0, such as 2.50');
}

/** A bare number is refused: some would mean seconds by it, and some minutes. */
export function seconds(text: string): number {
  const part = new RegExp(`(${NUMBER}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?) ?`, 'gy');
  const parts = [...text.toLowerCase().matchAll(part)];
  const isWhole = parts.map(([written]) => written).join('').length === text.length;
  const total = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (SECONDS_IN[unit.charAt(0)] ?? 0), 0);
  if (isWhole && total > 0 && total <= MAX_SECONDS) return total;
  throw new BadValue('a time with its unit, such as 90s, 30m or 1h30m, up to 24d');
}

export function orNone(read: (text: string) => number, text: string): number | null {
  try {
    return text.toLowerCase() === 'none' ? null : read(text);
  } catch (error) {
    throw error instanceof BadValue ? new BadValue(`${error.message}, or "none"`) : error;
  }
}

export function oneOf<Name extends string>(names: readonly Name[], text: string): Name {
  const name = names.find((candidate) => candidate === text.toLowerCase());
  if (name) return name;
  throw new BadValue(`one of ${names.join(', ')}`);
}
