// Personal tokens: one's own, or for an admin anybody's. A value is shown once, and is kept by no cache.
import { useMutation, useQuery } from '@tanstack/react-query';
import { KeyRound, Plus } from 'lucide-react';
import { useState } from 'react';
import type { Token } from '../../src/client/index.js';
import { client } from '../server/session.js';
import { refreshTeam } from '../server/team.js';
import { StoreDialog } from '../settings/parts.js';
import { Button } from '../ui/button.js';
import { CopyButton } from '../ui/copy-button.js';
import { Dialog } from '../ui/dialog.js';
import { SelectField, TextField } from '../ui/field.js';
import { Callout, Empty, FormError } from '../ui/states.js';
import { dayOf, Loaded } from './parts.js';

const LIVES = { 7: 'In 7 days', 30: 'In 30 days', 90: 'In 90 days', 365: 'In a year', '': 'Never' };

function lifeOf({ created, expires }: Token): string {
  const end = !expires
    ? 'never expires'
    : `${Date.parse(expires) < Date.now() ? 'expired' : 'expires'} ${dayOf(expires)}`;
  return `Made ${dayOf(created)} · ${end}`;
}

export function Tokens({ user }: { user?: string }) {
  const query = useQuery({ queryKey: ['team', 'tokens', user], queryFn: () => client().team.tokens(user) });
  const [isMaking, setMaking] = useState(false);
  const [doomed, setDoomed] = useState<Token>();
  return (
    <>
      <div className="items-head">
        <p className="muted grow">
          A token signs in here, and serves the command line and the client as <code>GLOVEBOX_TOKEN</code>. It can do
          all that {user ?? 'you'} can.
        </p>
        <Button icon={Plus} onClick={() => setMaking(true)}>
          Make a token
        </Button>
      </div>
      <div className="setting-group">
        <Loaded query={query} what="The tokens">
          {(tokens) =>
            tokens.length === 0 ? (
              <Empty icon={KeyRound} title="There is no token">
                Make one for each machine or script, so that it can be revoked alone.
              </Empty>
            ) : (
              <ul className="plain-list items" aria-label="Tokens">
                {tokens.map((token) => (
                  <li key={token.id}>
                    <KeyRound />
                    <div className="grow">
                      <strong>{token.label || 'Unnamed'}</strong>
                      <p className="muted">{lifeOf(token)}</p>
                    </div>
                    <Button aria-label={`Revoke ${token.label || 'Unnamed'}`} onClick={() => setDoomed(token)}>
                      Revoke
                    </Button>
                  </li>
                ))}
              </ul>
            )
          }
        </Loaded>
      </div>
      {isMaking && <TokenDialog user={user} onClose={() => setMaking(false)} />}
      {doomed && (
        <StoreDialog
          title={`Revoke ${doomed.label || 'this token'}?`}
          label="Revoke"
          isDangerous
          store={() => client().team.revokeToken(doomed.id, user).then(refreshTeam)}
          onClose={() => setDoomed(undefined)}
        >
          <p>It stops working at once, and each browser that signed in with it is signed out.</p>
        </StoreDialog>
      )}
    </>
  );
}

function TokenDialog({ user, onClose }: { user: string | undefined; onClose(): void }) {
  const [label, setLabel] = useState('');
  const [days, setDays] = useState('90');
  const make = useMutation({
    mutationFn: () => client().team.makeToken({ label: label.trim(), days: Number(days) || undefined }, user),
    onSuccess: refreshTeam,
    gcTime: 0,
  });
  const token = make.data?.token;
  const actions = token ? (
    <Button variant="primary" onClick={onClose}>
      Done
    </Button>
  ) : (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={make.isPending}>
        Make it
      </Button>
    </>
  );
  return (
    <Dialog
      title={user ? `A token for ${user}` : 'A new token'}
      onClose={onClose}
      onSubmit={() => token || make.mutate()}
      actions={actions}
    >
      {token ? (
        <>
          <div className="issued code-field">
            <TextField label="Token" readOnly autoFocus value={token} onFocus={({ target }) => target.select()} />
            <CopyButton text={token} label="Copy the token" />
          </div>
          <Callout tone="warning" role="status">
            Copy it now. It is not shown again.
          </Callout>
        </>
      ) : (
        <div className="fields">
          <TextField
            label="What it is for"
            required
            maxLength={100}
            placeholder="Such as laptop"
            value={label}
            onChange={({ target }) => setLabel(target.value)}
          />
          <SelectField label="Expires" value={days} onChange={({ target }) => setDays(target.value)}>
            {Object.entries(LIVES).map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </SelectField>
        </div>
      )}
      <FormError error={make.error} />
    </Dialog>
  );
}
