// The sandbox is on a machine that SSH reaches, under that machine's bubblewrap or engine.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { GloveboxError } from '../../../host/errors.js';
import type { Attachment, Backend, SandboxPlace, SandboxSpec } from '../../backend.js';
import { attachAt, folderOfSite, foldersOfSites, isUnsynced, newName, settingsThere, startService } from './attach.js';
import { launch } from './launch.js';
import { Link } from './link.js';
import { unwatched } from './machine.js';
import { readRecord, writeRecord } from './record.js';
import { overSsh } from './ssh.js';

const DESCRIPTION = `Commands run in a sandbox on another machine, in a copy of the workspace whose changes are \
brought back to the user. You can write in the workspace, in your home folder and in /tmp; the last two are private \
and last for this conversation. There is no sudo. The network is reached only through the HTTP proxy that is set in \
the environment. Git can commit and branch, but its settings and hooks are read-only and it has no credentials.`;

/** Kept from the first contact with a machine, for `destroy`. */
const Visit = z.object({
  address: z.string(),
  name: z.string().regex(/^[\w-]+$/),
  image: z.string().optional(),
  workspace: z.string(),
});

export function remote(): Backend {
  return { name: 'remote', isolated: true, isFar: true, description: DESCRIPTION, attach, startService, destroy };
}

async function attach(spec: SandboxSpec): Promise<Attachment> {
  const { privateFolder, workspace } = spec;
  const { ssh: address = '', image } = spec.settings;
  const machine = overSsh(address, spec);
  const folder = folderOfSite(privateFolder, address);
  const visit = join(folder, 'visit.json');
  const name = readRecord(visit, Visit)?.name ?? newName(privateFolder);
  const onContact = () => writeRecord(visit, { address, name, image, workspace });
  return attachAt({ address, folder, name, image, reach: async () => machine, onContact }, spec);
}

/** On every machine that the conversation has used. */
async function destroy({ settings, privateFolder, hostEnv }: SandboxPlace): Promise<void> {
  for (const folder of foldersOfSites(privateFolder)) {
    const visit = readRecord(join(folder, 'visit.json'), Visit);
    if (!visit) continue;
    const { address, name, image, workspace } = visit;
    if (isUnsynced(folder)) {
      throw new GloveboxError(`Its latest changes may be only on ${address}. Resume it to bring them here.`);
    }
    const watch = { ...unwatched({ settings }), hostEnv, workspace };
    const link = new Link(address, await launch(overSsh(address, watch), name, watch));
    await link.orClose(watch.signal, () =>
      link.ask({ op: 'destroy', settings: settingsThere(settings, image) }, z.null()),
    );
    await link.close();
    rmSync(join(folder, 'visit.json'));
  }
}
