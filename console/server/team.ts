// Who is signed in, and what they may do. This only decides what is offered: the server checks each request itself.
import { useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import type { Role, Shareable, Sharing, User } from '../../src/client/index.js';
import { queries } from './queries.js';
import { client } from './session.js';

/** The user of the server's own token. */
export const OPERATOR = 'operator';
export const EVERYONE = '*';

export const ROLES: Record<Role, string> = { admin: 'Admin', member: 'Member', viewer: 'Viewer' };

const KEPT = { staleTime: 30_000, refetchOnWindowFocus: true };

export function useMe() {
  return useQuery({ queryKey: ['team', 'me'], queryFn: () => client().team.me(), ...KEPT });
}

export function useUsers() {
  return useQuery({ queryKey: ['team', 'users'], queryFn: () => client().team.users(), ...KEPT });
}

/** False where the operator is alone, who then sees nothing of owners and sharing. */
export function useIsTeam(): boolean {
  const name = useMe().data?.name ?? OPERATOR;
  const others = useUsers().data ?? [];
  return name !== OPERATOR || others.length > 0;
}

export function useIsViewer(): boolean {
  return useMe().data?.role === 'viewer';
}

export function usePolicy(enabled = true) {
  return useQuery({ queryKey: ['team', 'policy'], queryFn: () => client().team.policy(), enabled });
}

export function useSharing(thing: Shareable, enabled = true) {
  return useQuery({
    queryKey: ['team', 'sharing', thing],
    queryFn: () => client().team.sharing(thing),
    refetchOnWindowFocus: true,
    enabled,
  });
}

export interface Access {
  maySteer: boolean;
  mayOwn: boolean;
  /** Its owner, if that is somebody else. */
  otherOwner?: string;
}

/** Undefined until it is known. */
export function useAccess(thing: Shareable, enabled = true): Access | undefined {
  const me = useMe();
  const sharing = useSharing(thing, useIsTeam() && enabled);
  return useMemo(() => {
    if (me.data && sharing.data) return accessOf(me.data, sharing.data);
    // Where nothing can be learnt, the server's refusal will say it.
    const isOpen = me.data ? me.data.role === 'admin' || sharing.isFetched : me.isFetched;
    return isOpen ? { maySteer: true, mayOwn: true } : undefined;
  }, [me.data, me.isFetched, sharing.data, sharing.isFetched]);
}

function accessOf({ name, role }: User, { owner, shares }: Sharing): Access {
  const mayOwn = role === 'admin' || (role === 'member' && owner === name);
  const isSteered = shares.some(({ user, level }) => level === 'steer' && [name, EVERYONE].includes(user));
  return {
    mayOwn,
    maySteer: mayOwn || (role === 'member' && isSteered),
    otherOwner: owner === name ? undefined : owner,
  };
}

/** After a change of users, tokens, shares or the policy. */
export function refreshTeam(): Promise<void> {
  return queries.invalidateQueries({ queryKey: ['team'] });
}
