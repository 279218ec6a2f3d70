// Reads numbers out of the sources, so that the manual need not be told of a change.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cli.js';

/** The text of each file below those folders, by its path from the root. */
export function filesIn(...folders) {
  const paths = folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && /\.(?:[cm]?js|tsx?|ya?ml|sh)$/.test(entry.name))
      .map((entry) => join(entry.parentPath, entry.name)),
  );
  return new Map(paths.map((path) => [path.slice(ROOT.length), readFileSync(path, 'utf8')]));
}

export const SOURCES = new Map([...filesIn('src', 'console')].filter(([path]) => !path.includes('.test.')));

/** The number that is given to `name` in the one file whose path holds `place`. Of a range `[least, most]`, the most. */
export function numberIn(place, name) {
  const given = new RegExp(String.raw`\b${name}(?: =| \?\?|:) (?:\[\d+, )?(\d[\d_. *]*(?:[A-Z_]+)?)`);
  const found = [...SOURCES].filter(([path, text]) => path.includes(place) && given.test(text));
  if (found.length !== 1) {
    throw new Error(
      `${found.length} files of "${place}" give a number to ${name}. Mend test/support/manual/limits.js.`,
    );
  }
  const [[path, text]] = found;
  const factors = given.exec(text)[1].split(/(?<!\*)\*(?!\*)/);
  const powers = factors.map((factor) => factor.split('**').map((term) => term.trim()));
  const termOf = (term) => (/^\d/.test(term) ? Number(term.replaceAll('_', '')) : numberIn(path, term));
  return powers.reduce((product, [base, exponent = '1']) => product * termOf(base) ** termOf(exponent), 1);
}

const SIZES = { GiB: 2 ** 30, MiB: 2 ** 20, MB: 1_000_000, KiB: 2 ** 10, bytes: 1 };
const TIMES = { days: 86_400, hours: 3600, minutes: 60, seconds: 1 };

function inLargestUnit(value, units) {
  const [unit, size] = Object.entries(units).find(([, each]) => value % each === 0);
  return `${(value / size).toLocaleString('en')} ${value === size ? unit.replace(/s$/, '') : unit}`;
}

/** Replaces each `{place NAME}`. The end of the name gives the unit, unless a third word does. */
export function withNumbers(text) {
  return text.replace(/\{(\S+) (\w+)(?: (\w+))?\}/g, (_, place, name, unit = name) => {
    const value = numberIn(place, name);
    if (/bytes$/i.test(unit)) return inLargestUnit(value, SIZES);
    if (/_MS$|MILLISECONDS$/.test(unit)) return inLargestUnit(value / 1000, TIMES);
    return /seconds$/i.test(unit) ? inLargestUnit(value, TIMES) : value.toLocaleString('en');
  });
}
