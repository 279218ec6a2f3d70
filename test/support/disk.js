// Small disks for one test, in a mount namespace of its own, so that nothing is mounted on this machine. Needs root.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratch } from './scratch.js';

/** A `scratch()` whose state folder, workspace and temporary folder are each a disk of 8 MB. Only `sh` sees their files. */
export async function onSmallDisks() {
  const outside = scratch();
  const env = { ...outside.env, TMPDIR: join(outside.root, 'tmp') };
  const folders = { state: env.GLOVEBOX_HOME, workspace: outside.workspace, temporary: env.TMPDIR };
  const holder = spawn('unshare', ['--mount', 'sh', '-c', 'echo; exec cat']);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'readable');
  const enter = ['nsenter', '--mount', `--target=${holder.pid}`];
  const prefix = [...enter, 'env', `--chdir=${outside.workspace}`];
  const sh = (script) => execFileSync(prefix[0], [...prefix.slice(1), 'bash', '-ec', script], { env }).toString();
  for (const folder of Object.values(folders)) {
    mkdirSync(folder, { recursive: true });
    sh(`mount -t tmpfs -o size=8m,mode=700 small '${folder}'`);
  }
  return {
    ...{ root: outside.root, workspace: outside.workspace, env, prefix, sh },
    text: (name) => sh(`cat '${name}'`),
    fill: (disk) => sh(`! cat /dev/zero > '${folders[disk]}/filler' 2> /dev/null`),
    free: (disk) => sh(`rm '${folders[disk]}/filler'`),
    remount: (disk, how) => sh(`mount -o remount,${how} '${folders[disk]}'`),
  };
}
