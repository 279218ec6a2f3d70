// Checks what a user says about the cluster.
import type { SandboxSettings } from '../../../events/settings.js';
import { UsageError } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';

const NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;
/** The guest's kit lies on the claim too. */
const LEAST_STORAGE = 512 * 2 ** 20;

export function checkKubernetes(settings: SandboxSettings): void {
  const { kubeNamespace, kubeStorageClass, kubePullSecret, runtime, kubeStorage, kubePolicy = 'warn' } = settings;
  const names = { namespace: kubeNamespace, 'storage class': kubeStorageClass, Secret: kubePullSecret };
  for (const [what, name] of Object.entries({ ...names, 'runtime class': runtime })) {
    if (name === undefined || (typeof name === 'string' && NAME.test(name))) continue;
    throw new UsageError(`"${shorten(String(name), 80)}" cannot name a ${what}. Use small letters, digits and dashes.`);
  }
  if (kubeStorage !== undefined && !(Number.isSafeInteger(kubeStorage) && kubeStorage >= LEAST_STORAGE)) {
    throw new UsageError("The size of the sandbox's claim must be at least 512m.");
  }
  if (kubePolicy !== 'warn' && kubePolicy !== 'require') throw new UsageError('`kubePolicy` must be warn or require.');
  if (settings.pids) {
    throw new UsageError(
      "Kubernetes has no limit on processes for one pod. Take --pids out, and set the kubelet's podPidsLimit.",
    );
  }
}
