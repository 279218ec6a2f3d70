// Starts a sandbox that is a child process of ours, in a cgroup that is not left behind if the start fails.
import { codeOf, GloveboxError, messageOf } from '../../host/errors.js';
import type { Attachment, SandboxSpec } from '../backend.js';
import { type Cgroup, makeCgroup } from './cgroup.js';

/** `name` is the back end's, for the message. */
export async function launchCapped(
  name: string,
  spec: SandboxSpec,
  launch: (cgroup: Cgroup) => Promise<Attachment>,
): Promise<Attachment> {
  const cgroup = makeCgroup(spec);
  try {
    return await launch(cgroup);
  } catch (error) {
    await cgroup.remove();
    if (!codeOf(error)) throw error;
    throw new GloveboxError(
      `The ${name} sandbox could not be set up: ${messageOf(error)}. ` +
        `Check that ${spec.privateFolder} can be written and that its disk has room.`,
    );
  }
}
