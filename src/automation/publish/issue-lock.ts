// One run at a time has an issue, since all its runs share one clone. A lock whose process has died is taken over.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { GloveboxError } from '../../host/errors.js';
import { LEASE_MS, liveOwner, thisProcess } from '../../store/owner.js';
import { Collection, type Records } from '../../store/records.js';

const Lock = z.object({ id: z.string(), process: z.string(), expires: z.number() });

export async function lockIssue(records: Records, key: string): Promise<AsyncDisposable> {
  const locks = new Collection(records, 'issue-lock', Lock);
  const id = randomUUID();
  const ours = () => ({ id, process: JSON.stringify(thisProcess()), expires: Date.now() + LEASE_MS });
  const held = await locks.update(key, (now) => (now && liveOwner(now.process, now.expires) ? now : ours()));
  if (held.id !== id) throw new GloveboxError('Another run is at work on that issue. Let it end, or stop it, first.');
  // A renewal that fails is made up for by the next.
  const renew = () => locks.update(key, (now) => (now?.id === id ? ours() : now)).catch(() => {});
  const renewing = setInterval(renew, LEASE_MS / 3).unref();
  return {
    async [Symbol.asyncDispose]() {
      clearInterval(renewing);
      await locks.update(key, (now) => (now?.id === id ? undefined : now));
    },
  };
}
