// The variables that an image sets. In a SIF they are scripts, so the only way to know them is to run it once.
import { join } from 'node:path';
import * as z from 'zod';
import { GloveboxError } from '../../../host/errors.js';
import { writeSharedFile } from '../../../host/whole-files.js';
import type { SandboxSpec } from '../../backend.js';
import { GUEST_ENV, type Kit } from '../../kit/kit.js';
import { readSmallFile } from '../../small-file.js';
import { apptainerFolder, Container, type Host } from './container.js';
import type { Image } from './image.js';

const MAX_CHARACTERS = 256 * 1024;
const NOT_THE_IMAGES = /^(APPTAINER|SINGULARITY)|^(PS1|PROMPT_COMMAND|SHLVL|PWD|OLDPWD|HOME|TERM|LANG|_)$/;
/** The variables get a line of their own, since the image's scripts may print too. Then it tries the file system. */
const PROBE = `fs.writeSync(1, '\\n' + JSON.stringify(process.env) + '\\n'); fs.stat('/bin/sh', () => {})`;
const ANSWER_WITHIN_MS = 15_000;
const NO_ANSWER =
  "Apptainer's squashfuse does not answer questions about the image's files, as happens with conda-forge's libfuse3 " +
  '3.18. Install squashfuse=0.5.2 beside it, or make the image a folder with `apptainer build --sandbox`.';
const SET_ASIDE = 'GLOVEBOX_IMAGE_';
const Variables = z.record(z.string(), z.string());

export async function imageEnvironment(host: Host, image: Image, kit: Kit, spec: SandboxSpec) {
  const file = join(apptainerFolder(spec.hostEnv), `${image.key}.json`);
  let variables = variablesIn(readSmallFile(file) ?? '');
  if (!variables) {
    variables = await probe(host, image, kit, spec);
    writeSharedFile(file, JSON.stringify(variables));
  }
  const own = Object.entries(variables).filter(([name]) => !NOT_THE_IMAGES.test(name) && !(name in GUEST_ENV));
  const restored = own.filter(([name, value]) => value !== '' || !name.startsWith(SET_ASIDE));
  return Object.fromEntries(restored.map(([name, value]) => [name.replace(SET_ASIDE, ''), value]));
}

/** Sets aside those of the image's variables that would change how our Node starts. */
export function withGuestEnv(command: string[]): string[] {
  const changes = Object.entries(GUEST_ENV).map(([name, value]) => `${SET_ASIDE}${name}="$${name}" ${name}=${value}`);
  return ['/bin/sh', '-c', `export ${changes.join(' ')}; exec "$@"`, 'sh', ...command];
}

export function adviceOnFailure(stderr: string): string {
  const advice = stderr.includes('/dev/fuse')
    ? 'A SIF needs FUSE. Without it, name a folder made with `apptainer build --sandbox FOLDER IMAGE`.'
    : 'Check that `apptainer exec --containall --net --network none IMAGE true` works for you.';
  return `The Apptainer sandbox did not start: ${stderr || 'it ended without a message'}\n${advice}`;
}

async function probe(host: Host, image: Image, kit: Kit, { stage, signal }: SandboxSpec) {
  signal.throwIfAborted();
  stage("Reading the image's variables");
  const container = new Container(host, {
    image: image.path,
    mounts: [{ kind: 'read-only', path: kit.mountPoint, source: kit.folder }],
    command: withGuestEnv([...kit.command.slice(0, -1), '--eval', PROBE]),
  });
  const end = () => void container.end();
  let output = '';
  let timer: NodeJS.Timeout | undefined;
  let isStuck = false;
  container.child.stdout.setEncoding('utf8').on('data', (text: string) => {
    if (output.length > MAX_CHARACTERS) end();
    else output += text;
    if (!output.endsWith('}\n')) return;
    timer ??= setTimeout(() => {
      isStuck = true;
      end();
    }, ANSWER_WITHIN_MS);
  });
  signal.addEventListener('abort', end);
  const stderr = await container.ended;
  signal.removeEventListener('abort', end);
  clearTimeout(timer);
  if (isStuck) throw new GloveboxError(NO_ANSWER);
  const variables = variablesIn(output.trimEnd().split('\n').at(-1) ?? '');
  if (!variables) throw new GloveboxError(adviceOnFailure(stderr));
  return variables;
}

function variablesIn(text: string): Record<string, string> | undefined {
  try {
    return Variables.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
