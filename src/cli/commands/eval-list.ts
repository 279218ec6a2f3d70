import { BENCHMARKS } from '../../eval/benchmarks/benchmarks.js';
import { EXIT } from '../exit-status.js';
import { printTable } from '../views/table.js';

export default async function evalList(): Promise<number> {
  const rows: string[][] = [];
  for (const [name, { description, load }] of Object.entries(BENCHMARKS)) {
    const { options = {} } = (await load()).default;
    rows.push([name, description], ...Object.entries(options).map(([key, help]) => ['', `  --set ${key}=…  ${help}`]));
  }
  printTable(['BENCHMARK', 'TASK'], rows);
  return EXIT.finished;
}
