// Which pods and claims are ours. One is removed only if its label names this state folder, which several
// installations in one namespace tell apart by a random id.
import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { codeOf, GloveboxError } from '../../../host/errors.js';
import { type Environment, privateFolderOf, stateFolder } from '../../../host/folders.js';
import type { DestroyOptions, Leftover, SandboxPlace } from '../../backend.js';
import { digest, saveText } from '../container/owned.js';
import { foldersOfSites, isUnsynced } from '../remote/attach.js';
import { readRecord, writeRecord } from '../remote/record.js';
import { Cluster } from './cluster.js';
import { accessTo } from './kubeconfig.js';
import { LABEL, SITE_ANNOTATION } from './manifests.js';
import { isAbandoned, Metadata, Pod } from './pods.js';

const SITE_FILE = 'claim.json';

/** With the workspace that was known then, since no kubeconfig or program may come from it. */
const Whereabouts = z.object({ context: z.string().optional(), namespace: z.string(), workspace: z.string() });
type Whereabouts = z.infer<typeof Whereabouts>;
const Site = Whereabouts.extend({ claim: z.string() });
export const Claim = z.object({ metadata: Metadata });

const notesFolder = (hostEnv: Environment): string => join(stateFolder(hostEnv), 'engines', 'kubernetes');

export function installationOf(hostEnv: Environment): string {
  const file = join(notesFolder(hostEnv), 'id');
  if (!existsSync(file)) {
    const id = randomBytes(8).toString('hex');
    mkdirSync(notesFolder(hostEnv), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}-${id}`, id);
    try {
      // Of several processes, the first wins.
      linkSync(`${file}-${id}`, file);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(`${file}-${id}`);
    }
  }
  return readFileSync(file, 'utf8');
}

/** The namespaces in which this conversation has a claim. */
export function sitesOf(privateFolder: string) {
  return foldersOfSites(privateFolder).flatMap((folder) => {
    const site = readRecord(join(folder, SITE_FILE), Site);
    return site ? [{ ...site, folder }] : [];
  });
}

/** Call before anything is made, for `destroy` and `gc`. */
export function noteSite(folder: string, site: z.infer<typeof Site>, hostEnv: Environment): void {
  const { context, namespace, workspace } = site;
  writeRecord(join(folder, SITE_FILE), site);
  const note = join(notesFolder(hostEnv), `${digest(`${context} ${namespace}`)}.json`);
  if (!readRecord(note, Whereabouts)) saveText(note, JSON.stringify({ context, namespace, workspace }));
}

export function forgetSite(folder: string): void {
  rmSync(join(folder, SITE_FILE), { force: true });
}

export async function destroy({ privateFolder, hostEnv }: SandboxPlace, { force }: DestroyOptions = {}): Promise<void> {
  for (const site of sitesOf(privateFolder)) {
    const { folder, claim } = site;
    const cluster = await clusterAt(site, hostEnv);
    if (!force && isUnsynced(folder) && (await cluster.get('persistentvolumeclaims', claim, Claim))) {
      throw new GloveboxError(`Its latest changes may be only on the claim ${claim}. Resume it to bring them here.`);
    }
    for (const { metadata } of await cluster.list('pods', { labelSelector: `${LABEL.claim}=${claim}` }, Pod)) {
      await cluster.delete('pods', metadata.name);
    }
    await cluster.delete('persistentvolumeclaims', claim);
    forgetSite(folder);
  }
}

/** Pods that nobody drives, and claims that no conversation knows of, wherever this installation has made any. */
export async function leftovers(hostEnv: Environment): Promise<Leftover[]> {
  const notes = notesFolder(hostEnv);
  const found: Leftover[] = [];
  for (const name of existsSync(notes) ? readdirSync(notes) : []) {
    const whereabouts = name.endsWith('.json') && readRecord(join(notes, name), Whereabouts);
    if (!whereabouts) continue;
    const cluster = await clusterAt(whereabouts, hostEnv);
    const ours = { labelSelector: `${LABEL.installation}=${installationOf(hostEnv)}` };
    const claims = await cluster.list('persistentvolumeclaims', ours, Claim);
    const pods = await cluster.list('pods', ours, Pod);
    const inUse = new Set(pods.filter((pod) => !isAbandoned(pod)).map(({ metadata }) => metadata.labels[LABEL.claim]));
    // The state folder may have been moved, so a record is looked for by the claim's name too.
    const known = claimsKnownTo(hostEnv);
    const isOrphan = ({ metadata: { name, annotations } }: z.infer<typeof Claim>) =>
      !inUse.has(name) && !known.has(name) && !existsSync(join(annotations[SITE_ANNOTATION] ?? '/', SITE_FILE));
    const add = (what: string, resource: 'pods' | 'persistentvolumeclaims', { metadata }: z.infer<typeof Claim>) => {
      const description = `${what} ${metadata.name} in ${cluster.address}`;
      if (!metadata.deletionTimestamp)
        found.push({ description, remove: () => cluster.delete(resource, metadata.name) });
    };
    for (const pod of pods.filter(isAbandoned)) add('pod', 'pods', pod);
    for (const claim of claims.filter(isOrphan)) add('claim', 'persistentvolumeclaims', claim);
  }
  return found;
}

/** Ended pods take up no room, but they pile up. The cluster picks them out, so this is cheap enough for each start. */
export async function reapEnded(cluster: Cluster, installation: string): Promise<void> {
  const labelSelector = `${LABEL.installation}=${installation}`;
  const fieldSelector = 'status.phase!=Running,status.phase!=Pending';
  for (const pod of await cluster.list('pods', { labelSelector, fieldSelector }, Pod)) {
    if (isAbandoned(pod)) await cluster.delete('pods', pod.metadata.name);
  }
}

function claimsKnownTo(hostEnv: Environment): Set<string> {
  const all = dirname(privateFolderOf('id', hostEnv));
  const sites = (existsSync(all) ? readdirSync(all) : []).flatMap((id) => sitesOf(join(all, id)));
  return new Set(sites.map(({ claim }) => claim));
}

async function clusterAt({ context, namespace, workspace }: Whereabouts, hostEnv: Environment): Promise<Cluster> {
  return new Cluster(await accessTo(context, { hostEnv, workspace }), namespace);
}
