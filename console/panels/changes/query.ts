// What differs between two checkpoints. They never change, so nothing here is asked for twice.
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { Change, EventOf } from '../../../src/client/index.js';
import { useConversation } from '../../conversation/context.js';
import { client } from '../../server/session.js';
import { seqOf } from '../parts/events.js';
import { type FilePatch, readPatch } from './patch.js';

/** Past either, each file's diff is asked for when it scrolls into view. */
const MAX_PATCH_BYTES = 4_000_000;
const MAX_PATCH_FILES = 1000;

export interface ChangedFile extends Change {
  /** Absent if it is not in the patch, as a very large file is not. */
  patch?: FilePatch;
}

export interface Comparison {
  range: { from: number; to: number };
  files: ChangedFile[];
}

type Checkpoint = EventOf<'checkpoint'>;

/** While another pair is read, it gives the comparison before. With no `from`, every file is added. */
export function useComparison(from: Checkpoint | undefined, to: Checkpoint, isShown: boolean) {
  const { id } = useConversation();
  const range = { from: from ? seqOf(from) : 0, to: seqOf(to) };
  return useQuery({
    queryKey: ['comparison', id, from?.id, to.id],
    async queryFn(): Promise<Comparison> {
      const changes = from?.id === to.id ? [] : await client().conversations.changes(id, range);
      if (changes.length === 0 || changes.length > MAX_PATCH_FILES) return { range, files: changes };
      const patch = await client().conversations.patch(id, range);
      const patchOf = readPatch(await patch.slice(0, MAX_PATCH_BYTES).text(), patch.size > MAX_PATCH_BYTES);
      return { range, files: changes.map((change) => ({ ...change, patch: patchOf(change) })) };
    },
    enabled: isShown,
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 60_000,
    placeholderData: keepPreviousData,
  });
}

export function useSides({ path, oldPath }: Change, range: Comparison['range'], isWanted: boolean) {
  const { id } = useConversation();
  return useQuery({
    queryKey: ['sides', id, range, path],
    queryFn: () => client().conversations.sides(id, { ...range, path, oldPath }),
    enabled: isWanted,
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 60_000,
  });
}
