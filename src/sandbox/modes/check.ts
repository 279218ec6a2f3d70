// What rules out the modes `overlay` and `clone`, found before any setting is stored.
import type { Settings } from '../../events/settings.js';
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import type { Backend } from '../backend.js';
import { refuseMode } from '../backends/local/local.js';
import { repositoryToClone } from './clone.js';
import { layerFolder, readLayer } from './layer.js';

export function checkMode(settings: Settings, backend: Backend, privateFolder: string, env: Environment): void {
  const { workspace, mode, checkpoints } = settings;
  if (!backend.isolated) refuseMode(mode);
  if (!checkpoints) {
    throw new UsageError(`The mode "${mode}" needs checkpoints, from which \`apply\` takes the changes. Turn them on.`);
  }
  const layer = readLayer(layerFolder(privateFolder, 'workspace'));
  if (!layer && mode === 'clone') repositoryToClone(workspace, env);
  if (layer && layer.source !== workspace) {
    throw new UsageError(
      `This conversation works on its own version of ${layer.source}, and cannot move to ${workspace}. Fork it.`,
    );
  }
}
