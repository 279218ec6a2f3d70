// Where things are in a sandbox's pod. The host and our program in the sidecar both go by this.

/** The claim, in the sidecar. The agent's container sees only parts of it. */
export const CLAIM = '/claim';
/** Below the claim's top, whose owner and mode are the cluster's. */
export const ROOT = 'glovebox';
/** Shared by both containers, and written only by the sidecar. */
export const SIGNALS = '/run/glovebox/signals';
/** The agent's container may start. */
export const FURNISHED = `${SIGNALS}/furnished`;
/** Glovebox has gone, and the pod is to end. */
export const OVER = `${SIGNALS}/over`;
/** In the conversation's folder on the claim. It has an entry for each mount, named by its number, and these. */
export const MOUNTS = 'mounts';
export const OWN_MOUNTS = { kit: 'kit', programs: 'bin', home: 'home', tmp: 'tmp' };
