// The guest's kit as a mount: the host's own Node, or for a foreign engine that of Node's official image, in a volume.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stateFolder } from '../../../host/folders.js';
import type { SandboxSpec } from '../../backend.js';
import { prepareKit } from '../../kit/kit.js';
import type { Engine } from './engine.js';
import { type Bind, commandIn, mountOption } from './options.js';
import { digest, saveText, stateLabel } from './owned.js';

export const NODE_IMAGE = 'docker.io/library/node:22-bookworm-slim';
const MOUNT_POINT = '/run/glovebox/kit';

/** Several may run at once. Each fills a folder of its own, and the first to finish gives it the name `ready`. */
const FILL = `
node=$(command -v node)
cd "$(mktemp -d /kit/partial-XXXXXX)"
cat >guest.cjs
cp "$node" runtime
ldd "$node" | while read -r name arrow path _; do
  case $name in /*) cp "$name" loader ;; *) [ "$arrow" != '=>' ] || cp "$path" "$name" ;; esac
done
chmod -R a+rX .
mv -T "$PWD" /kit/ready 2>/dev/null || rm -r "$PWD"
[ -x /kit/ready/loader ]
`;

export interface GuestKit {
  bind: Bind;
  /** Its last word is the guest's script, and the others start Node. */
  command: string[];
  /** On the host. A foreign engine cannot run ours. */
  ripgrep?: string;
}

export async function guestKit(engine: Engine, spec: SandboxSpec): Promise<GuestKit> {
  if (!engine.facts.isForeign) {
    const { folder, mountPoint, command, ripgrep } = await prepareKit(spec);
    return { bind: { source: folder, path: mountPoint, isWritable: false }, command, ripgrep };
  }
  const kit = `${MOUNT_POINT}/ready`;
  return {
    bind: { source: await filledVolume(engine, spec), path: MOUNT_POINT, isWritable: false, isVolume: true },
    command: [`${kit}/loader`, '--library-path', kit, `${kit}/runtime`, `${kit}/guest.cjs`],
  };
}

async function filledVolume(engine: Engine, spec: SandboxSpec): Promise<string> {
  const { client } = engine;
  const { signal, hostEnv } = spec;
  const guest = readFileSync(spec.guestScript, 'utf8');
  const volume = `glovebox-kit-${digest([stateFolder(hostEnv), NODE_IMAGE, guest].join())}`;
  const describe = () => client.run(['volume', 'inspect', '--format={{.CreatedAt}}', volume], { signal });
  // A volume may be there and half filled, so a file here says which one was finished.
  const markerOf = (createdAt: string) => join(stateFolder(hostEnv), 'engines', `${volume}-${digest(createdAt)}`);
  const found = await describe();
  if (found.code === 0 && existsSync(markerOf(found.stdout))) return volume;

  if ((await client.run(['image', 'inspect', NODE_IMAGE], { signal })).code !== 0) await engine.pull(NODE_IMAGE, spec);
  spec.stage('Copying Node for the sandbox');
  const label = `--label=${stateLabel(hostEnv)}`;
  // Podman fails if another process has just made it.
  await client.run(['volume', 'create', label, volume], { signal });
  const mount = mountOption({ source: volume, path: '/kit', isWritable: true, isVolume: true });
  const options = ['--rm', '--interactive', '--network=none', '--cap-drop=ALL', '--user=0:0', label, mount];
  const command = commandIn(NODE_IMAGE, ['sh', '-ec', FILL]);
  await client.must('copy Node into a volume', ['run', ...options, ...command], { input: guest, signal });
  saveText(markerOf((await describe()).stdout), '');
  return volume;
}
