// Whom a thing is shared with. Each change is stored at once.
import { useMutation } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useState } from 'react';
import type { Share, Shareable } from '../../src/client/index.js';
import { queries } from '../server/queries.js';
import { client } from '../server/session.js';
import { EVERYONE, useSharing, useUsers } from '../server/team.js';
import { Button, IconButton } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { SelectField } from '../ui/field.js';
import { FormError, Loading } from '../ui/states.js';
import { Avatar } from './avatar.js';

export interface ShareProps {
  thing: Shareable;
  /** What the title calls it. */
  name: string;
  onClose(): void;
}

function wordsFor(thing: Shareable): { read: string; steer?: string; note: string } {
  if ('secret' in thing) return { read: 'Can use', note: 'Whoever can use a secret can also learn its value.' };
  if ('project' in thing) {
    const note = 'With a copy, their agents leave this folder as it is. Otherwise they can change it.';
    return { read: 'Can copy', steer: 'Can edit', note };
  }
  if ('automation' in thing) {
    const note = 'Its runs use its owner’s secrets and quotas. Their conversations are not shared with it.';
    return { read: 'Can view', steer: 'Can run', note };
  }
  const note = 'Whoever can steer it can send messages, approve, and use all that its sandbox has, secrets too.';
  return { read: 'Can view', steer: 'Can steer', note };
}

const labelOf = (user: string) => (user === EVERYONE ? 'Everyone' : user);

export default function ShareDialog({ thing, name, onClose }: ShareProps) {
  const sharing = useSharing(thing);
  const users = useUsers();
  const words = wordsFor(thing);
  const change = useMutation({
    // One after another, and each on what is stored now, since the server replaces them all.
    scope: { id: 'sharing' },
    async mutationFn({ user, level }: { user: string; level?: Share['level'] }) {
      const { team } = client();
      const [{ shares }, known] = await Promise.all([team.sharing(thing), team.users()]);
      // The server refuses a share of a user who has been removed.
      const exists = (one: Share) => one.user === EVERYONE || known.some(({ name }) => name === one.user);
      const kept = shares.filter((one) => one.user !== user && exists(one));
      const stored = await team.share(thing, level ? [...kept, { user, level }] : kept);
      queries.setQueryData(['team', 'sharing', thing], stored);
    },
  });
  const { owner, shares = [] } = sharing.data ?? {};
  const roleOf = (user: string) => users.data?.find(({ name }) => name === user)?.role;
  const candidates = [EVERYONE, ...(users.data ?? []).map((user) => user.name)].filter(
    (user) => user !== owner && roleOf(user) !== 'admin' && !shares.some((one) => one.user === user),
  );
  return (
    <Dialog title={`Share ${name}`} onClose={onClose} actions={<Button onClick={onClose}>Done</Button>}>
      <AddPerson candidates={candidates} onAdd={(user) => change.mutate({ user, level: 'read' })} />
      {sharing.isPending && <Loading />}
      {owner && (
        <ul className="plain-list shares" aria-label="People with access">
          <li className="row">
            <Avatar name={owner} />
            <span className="truncate grow">{owner}</span>
            <span className="muted">Owner</span>
          </li>
          {shares
            .toSorted((one, other) => one.user.localeCompare(other.user))
            .map(({ user, level }) => (
              <li key={user} className="row">
                <Avatar name={user} />
                <span className="truncate grow">{labelOf(user)}</span>
                {words.steer && roleOf(user) !== 'viewer' ? (
                  <select
                    className="input"
                    aria-label={`Access of ${labelOf(user)}`}
                    value={(change.isPending && change.variables.user === user && change.variables.level) || level}
                    onChange={({ target }) =>
                      change.mutate({ user, level: target.value === 'steer' ? 'steer' : 'read' })
                    }
                  >
                    <option value="read">{words.read}</option>
                    <option value="steer">{words.steer}</option>
                  </select>
                ) : (
                  <span className="muted">{words.read}</span>
                )}
                <IconButton
                  icon={X}
                  label={`Stop sharing with ${labelOf(user)}`}
                  onClick={() => change.mutate({ user })}
                />
              </li>
            ))}
        </ul>
      )}
      <p className="muted">{words.note} Admins always have access.</p>
      <FormError error={change.error ?? sharing.error ?? users.error} />
    </Dialog>
  );
}

/** Choosing shares nothing yet, since an arrow key is enough to choose. */
function AddPerson({ candidates, onAdd }: { candidates: string[]; onAdd(user: string): void }) {
  const [picked, setPicked] = useState('');
  const user = candidates.includes(picked) ? picked : '';
  return (
    <div className="add-person">
      <SelectField label="Share with" value={user} onChange={({ target }) => setPicked(target.value)}>
        <option value="">Choose a person…</option>
        {candidates.map((one) => (
          <option key={one} value={one}>
            {labelOf(one)}
          </option>
        ))}
      </SelectField>
      <Button
        variant={user ? 'primary' : 'secondary'}
        onClick={() => {
          if (user) onAdd(user);
          setPicked('');
        }}
      >
        Add
      </Button>
    </div>
  );
}
