// Which benchmark, which of its instances, and under what settings.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, UsageError } from '../host/errors.js';
import { packageFile } from '../host/folders.js';
import { shorten } from '../host/text.js';
import { ownVersion } from '../host/version.js';
import type { Model } from '../model/model.js';
import type { Benchmark, Instance } from './benchmark.js';
import { BENCHMARKS } from './benchmarks/benchmarks.js';
import type { EvaluateOptions } from './evaluate.js';
import type { Plan } from './run-folder.js';

const MODULE = /\.[cm]?[jt]s$/i;
const plain = (name: string) => name.toLowerCase().replace(/[^a-z\d]/g, '');

/** By its name, however that is spelt, or from a module of the user's. */
export async function findBenchmark(given: string | Benchmark): Promise<Benchmark> {
  if (typeof given !== 'string') return checkBenchmark(given, '`benchmark`');
  if (MODULE.test(given)) return checkBenchmark(await loadModule(resolve(given)), `The default export of ${given}`);
  const [, entry] = Object.entries(BENCHMARKS).find(([name]) => plain(name) === plain(given)) ?? [];
  if (entry) return (await entry.load()).default;
  throw new UsageError(
    `There is no benchmark "${shorten(given, 80)}". Name a .js file of your own, or one of: ${Object.keys(BENCHMARKS).join(', ')}.`,
  );
}

/** The path, if the benchmark is a module of the user's. */
export function moduleOf({ benchmark }: Pick<EvaluateOptions, 'benchmark'>): string | undefined {
  return typeof benchmark === 'string' && MODULE.test(benchmark) ? resolve(benchmark) : undefined;
}

async function loadModule(path: string): Promise<Partial<Benchmark> | undefined> {
  if (!existsSync(path)) throw new UsageError(`The benchmark ${path} does not exist. Check the path.`);
  try {
    const importModule = createRequire(path)(packageFile('bin', 'import.cjs'));
    const exported = await importModule(pathToFileURL(path).href);
    // What a compiler has made into CommonJS has a `default` inside the default.
    return exported.default?.default ?? exported.default ?? exported;
  } catch (error) {
    throw new UsageError(`The benchmark ${path} cannot be loaded: ${messageOf(error)}`);
  }
}

function isBenchmark(given: Partial<Benchmark> | undefined): given is Benchmark {
  return typeof given?.name === 'string' && typeof given.load === 'function' && typeof given.task === 'function';
}

function checkBenchmark(given: Partial<Benchmark> | undefined, what: string): Benchmark {
  if (isBenchmark(given)) return given;
  throw new UsageError(`${what} needs a name, a load() and a task(). See docs/evaluation.md.`);
}

export function checkBenchmarkOptions({ name, options = {} }: Benchmark, given: Record<string, string>): void {
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(options, key));
  if (unknown === undefined) return;
  const known = Object.keys(options).join(', ') || 'none';
  throw new UsageError(`${name} has no option "${shorten(unknown, 80)}". It has: ${known}.`);
}

export function choose(all: Instance[], { ids, limit }: Pick<EvaluateOptions, 'ids' | 'limit'>): Instance[] {
  if (!Array.isArray(all) || all.length === 0) throw new UsageError('The data has no instances. Check --data.');
  const known = new Set<string>();
  for (const { id } of all) {
    if (typeof id !== 'string' || id === '') throw new UsageError('Each instance needs an `id` that is a string.');
    if (known.has(id)) throw new UsageError(`Two instances have the id "${shorten(id, 80)}". Take one out.`);
    known.add(id);
  }
  const missing = ids?.find((id) => !known.has(id));
  if (missing !== undefined) {
    throw new UsageError(`The data has no instance "${shorten(missing, 80)}". Its ids are like "${all[0]?.id}".`);
  }
  if (ids?.length === 0) throw new UsageError('The list of ids is empty. Name an instance, or leave the list out.');
  const wanted = new Set(ids ?? known);
  return all.filter(({ id }) => wanted.has(id)).slice(0, limit);
}

export function planOf(given: EvaluateOptions, benchmark: Benchmark, all: Instance[], chosen: Instance[]): Plan {
  const { agent, judge, options, repeats = 1, conversation = {} } = given;
  const { name, model } = typeof agent === 'string' ? { name: agent, model: undefined } : agent;
  const { workspace, limits, condenser, confirmation, verify, disabledTools, delegationDepth } = conversation;
  const module = moduleOf(given);
  const parts = [name === 'codeact' ? undefined : name, model?.settings.name];
  return {
    benchmark: benchmark.name,
    label: parts.filter(Boolean).join(' with '),
    version: ownVersion(),
    started: new Date().toISOString(),
    ids: chosen.map(({ id }) => id),
    repeats,
    settings: {
      benchmark: benchmark.name,
      code: module && digestOf([readFileSync(module, 'utf8')]),
      data: digestOf(all.map(({ id, record }) => [id, record])),
      options: options ?? {},
      agent: name,
      model: whatMatters(model),
      judge: whatMatters(judge),
      sandbox: workspace?.sandbox ?? {},
      network: workspace?.network ?? {},
      condenser: condenser && { ...condenser, model: whatMatters(condenser.model) },
      mcp: [...(conversation.mcpFiles ?? []), ...Object.keys(conversation.mcpServers ?? {})],
      skills: (conversation.env ?? process.env).GLOVEBOX_SKILLS,
      hooks: conversation.hooks || undefined,
      mediaModel: whatMatters(conversation.mediaModel),
      stuckDetection: conversation.stuckDetection,
      limits,
      confirmation,
      verify,
      disabledTools,
      delegationDepth,
    },
  };
}

/** A server may move, and patience may grow, between the parts of one run. */
function whatMatters(model: Model | undefined): object | undefined {
  if (!model) return undefined;
  const { baseUrl, retries, timeoutSeconds, fallback, ...rest } = model.settings;
  return { ...rest, fallback: fallback?.name };
}

function digestOf(values: unknown[]): string {
  const hash = createHash('sha256');
  for (const value of values) hash.update(JSON.stringify(value));
  return `sha256:${hash.digest('hex').slice(0, 16)}`;
}
