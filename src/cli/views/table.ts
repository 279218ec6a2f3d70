import { print } from '../output.js';

/** The columns from `firstNumber` on are aligned to the right. */
export function printTable(header: string[], rows: string[][], firstNumber = header.length): void {
  const widths = header.map((name, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), name.length),
  );
  for (const row of [header, ...rows]) {
    const cells = row.map((cell, column) => cell[column < firstNumber ? 'padEnd' : 'padStart'](widths[column] ?? 0));
    print(`${cells.join('  ').trimEnd()}\n`, row === header ? 'bold' : 'plain');
  }
}
