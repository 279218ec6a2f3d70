// ML-Bench: write a script that uses a machine-learning repository as a request asks.
import { resolve } from 'node:path';
import JSON5 from 'json5';
import * as z from 'zod';
import { GloveboxError } from '../../host/errors.js';
import { lastCharacters } from '../../host/text.js';
import { defineBenchmark, type TaskSandbox } from '../benchmark.js';
import { readSubmitted } from '../submission.js';

const IMAGE = 'public.ecr.aws/i5g0m1f6/ml-bench';
const SECONDS = 120;
/** The image's conda environments, by `github_id` from 1. Each name ends in `_DS`. */
const ENVIRONMENTS = 'dgl bert lavis if V2V esm OP TSL EAP PG PIM AD2 L3 MZ2 GSA2'.split(' ');
const FIND_CONDA = 'conda=$(command -v conda || ls {/opt,/root,/home/*}/*conda*/bin/conda 2>/dev/null | head -n 1)';

/** An object, or the text of one as JSON or Python writes it. */
function fromText(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  try {
    return JSON5.parse(value.replace(/([:,[]\s*)(True|False|None)(?=\s*[,}\]])/g, '$1"$2"') || '{}');
  } catch {
    return value;
  }
}

const Row = z.looseObject({
  id: z.union([z.string(), z.number()]),
  github: z.string().regex(/^https:\/\/[\w.-]+(\/\w[\w.-]*)+\/?$/),
  github_id: z.coerce.number().int().min(1).max(ENVIRONMENTS.length),
  path: z.string(),
  instruction: z.string(),
  prefix_code: z.string().nullish(),
  arguments: z.preprocess(fromText, z.record(z.string(), z.unknown())).nullish(),
  /** The reference: a command, or Python if `type` says so. */
  output: z.string().nullish(),
  type: z.string().nullish(),
});
type Row = z.infer<typeof Row>;

const CLONE = `if [ -d /repositories ]; then cp -R "/repositories/$NAME/." "$NAME"
else git clone --quiet --depth 1 "$ADDRESS" "$NAME"; fi`;
/** run.sh may leave the work to another script of the agent's. */
const WRITTEN = `git ls-files -z --others --modified --exclude-standard -- ':/*.py' ':/*.sh' | xargs -0 cat -- run.sh`;

export default defineBenchmark({
  name: 'ml-bench',
  options: { repositories: 'A folder with a clone of each repository, in place of a download for each instance' },
  async load(source) {
    const records = await source.records(Row, { dataset: 'super-dainiu/ml-bench', split: 'quarter' });
    // Each repository numbers its own.
    return records.map((record) => ({ id: `${record.github_id}-${record.id}`, record }));
  },
  task({ record }, { options: { repositories } }) {
    const name = record.github.replace(/\/$/, '').replace(/.*\//, '');
    const environment = `${ENVIRONMENTS[record.github_id - 1]}_DS`;
    const folderIn = (sandbox: TaskSandbox) => resolve(sandbox.workspace, name, `./${record.path}`);
    const volumes = repositories ? [`${resolve(repositories)}:/repositories:ro`] : [];
    const prefix = record.prefix_code?.trim();
    return {
      // Its scripts download models and data.
      environment: { sandbox: { image: IMAGE, volumes }, network: { mode: 'public' } },
      async prepare({ sandbox }) {
        const { exitCode, output } = await sandbox.run(CLONE, { env: { NAME: name, ADDRESS: record.github } });
        if (exitCode !== 0) throw new GloveboxError(`Could not get ${record.github}:\n${lastCharacters(output, 2000)}`);
      },
      instruct: ({ sandbox }) => `${record.instruction.trim()}

Use the repository ${name} for this, and write the commands into ${folderIn(sandbox)}/run.sh. That script will be run \
from its folder, with bash, in the conda environment ${environment}. Stop whatever you start.\
${prefix ? `\n\nThese commands prepare for it:\n\n\`\`\`bash\n${prefix}\n\`\`\`` : ''}`,
      async reference({ sandbox }) {
        await sandbox.files.write(`${folderIn(sandbox)}/run.sh`, referenceScript(record));
        return 'I wrote the reference script.';
      },
      // The script needs what the agent installed and downloaded, and there is no hidden test, so it runs where it is.
      async score({ sandbox }) {
        const cwd = folderIn(sandbox);
        await sandbox.stop();
        const script = String((await readSubmitted(sandbox, `${cwd}/run.sh`, 2 ** 20)) ?? '');
        const failed = (failure: string, more = {}) => ({
          resolved: false,
          failure,
          details: { success: 0, script, ...more },
        });
        if (!/^\s*[^#\s]/m.test(script)) return failed('no script');
        const missing = missingArguments((await sandbox.run(WRITTEN, { cwd })).output, record.arguments ?? {});
        if (missing.length > 0) return failed('arguments missing', { missing });
        const command = `${FIND_CONDA}\n"$conda" run -n ${environment} bash run.sh`;
        const { exitCode, timedOut, output } = await sandbox.run(command, { cwd, seconds: SECONDS });
        const seen = { exit_code: exitCode, output: lastCharacters(output, 8000) };
        // Training takes hours, so the published rule passes a script that is still running.
        if (exitCode !== 0 && !timedOut) return failed('script failed', seen);
        return { resolved: true, details: { success: 1, script, ...seen } };
      },
    };
  },
});

/** The authors' check: each value that the request names must occur in the code, in any case. */
export function missingArguments(code: string, expected: Record<string, unknown>): string[] {
  const text = code.toLowerCase();
  const occurs = (value: unknown) => value === null || text.includes(String(value).toLowerCase());
  return Object.keys(expected).filter((name) => ![expected[name]].flat().every(occurs));
}

function referenceScript({ output, type, prefix_code }: Row): string {
  if (!output) throw new GloveboxError('The record has no `output`, so it has no reference.');
  const command = /python/i.test(type ?? '') ? `python - <<'END_OF_REFERENCE'\n${output}\nEND_OF_REFERENCE` : output;
  return `${prefix_code ?? ''}\n${command}\n`;
}
