// ssh, Java and others fail for a uid that has no name, so a user who is not root inside gets a line in the image's lists.
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { stateFolder } from '../../../host/folders.js';
import type { SandboxSpec } from '../../backend.js';
import { GUEST_ENV } from '../../kit/kit.js';
import type { Mount } from '../../mounts/mounts.js';
import { HOME } from '../../mounts/private-home.js';
import { readSmallFile } from '../../small-file.js';
import type { Engine } from './engine.js';
import type { GuestKit } from './guest-kit.js';
import { commandIn, confinement, envOptions, mountOption } from './options.js';
import { saveText, stateLabel } from './owned.js';

const READ_LISTS = `const read = (path) => { try { return fs.readFileSync(path, 'utf8').slice(0, 100000); } catch { return ''; } };
JSON.stringify({ passwd: read('/etc/passwd'), group: read('/etc/group') })`;
const Lists = z.object({ passwd: z.string(), group: z.string() });

export interface Account {
  name: string;
  mounts: Mount[];
}

export async function accountIn(engine: Engine, image: string, kit: GuestKit, spec: SandboxSpec): Promise<Account> {
  if (engine.facts.isRootTheUser) return { name: 'root', mounts: [] };
  const { passwd, group } = await listsOf(engine, image, kit, spec);
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  const nameOf = (list: string, id?: number) => new RegExp(`^([^:\\n]+):[^:\\n]*:${id}:`, 'm').exec(list)?.[1];
  const name = nameOf(passwd, uid) ?? 'glovebox';
  // Of two lines for one id, the first counts.
  const mounts: Mount[] = [
    { kind: 'text', path: '/etc/passwd', text: `${name}:x:${uid}:${gid}::${HOME}:/bin/sh\n${passwd}` },
    { kind: 'text', path: '/etc/group', text: nameOf(group, gid) ? group : `glovebox:x:${gid}:\n${group}` },
  ];
  return { name, mounts };
}

/** Read once for each image. */
async function listsOf({ client, facts }: Engine, image: string, kit: GuestKit, { hostEnv, signal }: SandboxSpec) {
  const file = join(stateFolder(hostEnv), 'engines', `accounts-${image}.json`);
  const known = Lists.safeParse(parseJson(readSmallFile(file) ?? '')).data;
  if (known) return known;
  const options = [
    ...confinement(facts),
    `--label=${stateLabel(hostEnv)}`,
    mountOption(kit.bind),
    ...envOptions(GUEST_ENV),
  ];
  const command = commandIn(image, [...kit.command.slice(0, -1), '-p', READ_LISTS]);
  const text = await client.must("read the image's users", ['run', '--rm', ...options, ...command], { signal });
  saveText(file, text);
  return Lists.safeParse(parseJson(text)).data ?? { passwd: '', group: '' };
}
