import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { buildImages, IMAGES, whyNoEngine } from '../engines.js';
import { cached, fromCondaForge, run } from '../programs.js';

export const whyNot = whyNoEngine;

/** The variables that lead Glovebox to Apptainer. */
export async function installApptainer() {
  const bin = await fromCondaForge('apptainer', (reason) => {
    throw new Error(reason);
  });
  await buildImages();
  return { PATH: `${process.env.PATH}:${bin}` };
}

export async function start() {
  const env = await installApptainer();
  const source = `docker-archive:${join(IMAGES, 'debian.image.tar')}`;
  const build = async (path) => {
    const options = { env: { ...process.env, ...env } };
    await run('apptainer', ['build', '--disable-cache', '--mksquashfs-args=-noD', `${path}.part`, source], options);
    renameSync(`${path}.part`, path);
  };
  return { env, settings: { name: 'apptainer', image: await cached('debian.sif', build) } };
}
