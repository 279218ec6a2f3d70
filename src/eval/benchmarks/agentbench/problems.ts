// Reads AgentBench's tasks, as its authors write them or as the flat copy on Hugging Face has them.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../../host/errors.js';
import type { Source } from '../../benchmark.js';
import { checkInside } from '../../file-tree.js';
import { folderOption, isFolder } from '../../options.js';

const Language = z.enum(['bash', 'python']).default('bash');
const Script = z.union([
  z.string().transform((code) => ({ language: 'bash' as const, code })),
  z.object({ language: Language, code: z.string() }),
  z.object({ language: Language, file: z.string() }),
]);
export type Script = z.infer<typeof Script>;

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));

const Match = z.union([
  z.string().transform((answer) => ({ answer })),
  z.object({ answer: z.string() }),
  z.object({ regex: z.string() }),
]);
const Create = z.object({
  local: z
    .string()
    .regex(/^\w[\w.-]*$/)
    .optional(),
  init: listOf(Script).optional(),
});
const Original = z.looseObject({
  description: z.string(),
  // The authors' loader passes over a list here.
  create: z.preprocess((value) => (Array.isArray(value) ? undefined : value), Create.optional()),
  start: Script.optional(),
  evaluation: z
    .object({ match: Match.optional(), check: listOf(Script.nullable()).optional(), example: Script.nullish() })
    .refine(({ match, check }) => match || check?.length, 'needs a match or a check'),
});
const Flat = z.looseObject({
  instance_id: z.coerce.string(),
  description: z.string(),
  init: z.string().nullish(),
  get_agent_result: z.string().nullish(),
  ground_truth: z.coerce.string().nullish(),
  get_ground_truth: z.string().nullish(),
  comparison_method: z.string(),
});

interface Problem extends z.infer<typeof Original> {
  /** Prints the answer in place of the agent. */
  result?: Script;
}

export interface Loaded {
  id: string;
  record: Problem;
  /** The folder in which a script's `file` lies. */
  scripts: string | undefined;
}

export async function loadProblems(source: Source): Promise<Loaded[]> {
  const { path } = source;
  if (!path || !isFolder(path)) return readFile(source, path, '');
  const data = join(path, 'data');
  if (!isFolder(data)) throw new UsageError(`${path} has no folder "data". Name AgentBench's data/os_interaction.`);
  const files = readdirSync(data, { recursive: true, encoding: 'utf8' }).filter((file) => /^\d+\/.*\.json$/.test(file));
  const parts = files.sort().map((file) => readFile(source, join(data, file), `${dirname(file)}-${parse(file).name}-`));
  return (await Promise.all(parts)).flat();
}

async function readFile(source: Source, path: string | undefined, prefix: string): Promise<Loaded[]> {
  const how = { dataset: 'iFurySt/AgentBench', split: 'osbench', path };
  const [first] = await source.records(z.looseObject({}), how);
  const scripts = folderOption(source, 'scripts') ?? (path && scriptsBeside(path));
  if (first && 'comparison_method' in first) {
    return (await source.records(Flat, how)).map((flat) => ({ id: flat.instance_id, record: fromFlat(flat), scripts }));
  }
  return (await source.records(Original, how)).map((record, index) => ({ id: `${prefix}${index}`, record, scripts }));
}

/** The scripts of data/4/N11.json are in scripts/4, and those of data/dev.json in scripts/dev. */
function scriptsBeside(path: string): string {
  const { dir, name } = parse(path);
  return /^\d+$/.test(basename(dir)) ? join(dir, '../../scripts', basename(dir)) : join(dir, '../scripts', name);
}

function fromFlat(flat: z.infer<typeof Flat>): Problem {
  const bash = (code: string): Script => ({ language: 'bash', code });
  const truth = flat.ground_truth && `printf %s '${flat.ground_truth.replaceAll("'", "'\\''")}'`;
  const kind = /integer|size/.exec(flat.comparison_method)?.[0] ?? 'string';
  return {
    description: flat.description,
    create: { init: flat.init ? [bash(flat.init)] : [] },
    result: flat.get_agent_result ? bash(flat.get_agent_result) : undefined,
    evaluation: {
      check: [null, { language: 'python', file: `check/${kind}-match.py` }],
      example: bash(truth || flat.get_ground_truth || 'false'),
    },
  };
}

export async function codeOf(script: Script, folder: string | undefined): Promise<string> {
  if ('code' in script) return script.code;
  if (!folder || !existsSync(join(folder, script.file))) {
    throw new UsageError(`The script ${script.file} is missing. Name its folder with --set scripts=FOLDER.`);
  }
  await checkInside(folder, join(folder, script.file));
  return readFileSync(join(folder, script.file), 'utf8');
}
