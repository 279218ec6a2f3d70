// What users have stored: defaults, model keys, secrets, MCP servers and skills. Keys and secrets only go in.
// Admins share the installation's vault. A member has one of their own, which lies over it. Each is one encrypted record.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Flags, McpServer, NewKey, Skill, type Stored } from '../../../api/setup.js';
import { UsageError } from '../../../host/errors.js';
import { sha256 } from '../../../host/hash.js';
import { isMaskable, MAX_SECRETS, Secrets } from '../../../safety/secrets.js';
import type { Owners, Thing } from '../../team/owners.js';
import type { Sealed } from '../../team/sealed.js';
import { OPERATOR } from '../../team/users.js';
import { readState } from '../state-file.js';

const MAX_OF_A_KIND = 100;

const Contents = z.object({
  defaults: Flags,
  keys: z.array(NewKey),
  secrets: z.record(z.string(), z.string()),
  mcpServers: z.record(z.string(), McpServer),
  skills: z.record(z.string(), Skill),
});
type Contents = z.infer<typeof Contents>;
type Named = 'secrets' | 'mcpServers' | 'skills';

const EMPTY: Contents = { defaults: {}, keys: [], secrets: {}, mcpServers: {}, skills: {} };

interface Parts {
  sealed: Sealed;
  owners: Owners;
  /** The server's own, in the state folder. */
  folder: string;
}

/** A secret that is shared with the vault's user. */
interface Lent {
  owner: string;
  name: string;
  value: string;
}

export class Vault {
  /** For a member, the installation's. */
  readonly common: Vault | undefined;
  readonly #parts: Parts;
  readonly #owner: string;
  readonly #lent: Lent[];
  #contents: Contents;

  /** The installation's. */
  static async open(parts: Parts): Promise<Vault> {
    return new Vault(parts, OPERATOR.name, await contentsOf(parts, OPERATOR.name), []);
  }

  private constructor(parts: Parts, owner: string, contents: Contents, lent: Lent[], common?: Vault) {
    this.#parts = parts;
    this.#owner = owner;
    this.#contents = contents;
    this.#lent = lent;
    this.common = common;
  }

  async forMember(member: string): Promise<Vault> {
    const vaults = new Map([[OPERATOR.name, this.#contents]]);
    const lent: Lent[] = [];
    for (const key of (await this.#parts.owners.reachedBy(member, 'secret')).keys()) {
      const [owner = '', name = ''] = key.split('/');
      if (owner === member) continue;
      const contents = vaults.get(owner) ?? (await contentsOf(this.#parts, owner));
      vaults.set(owner, contents);
      const value = Object.hasOwn(contents.secrets, name) ? contents.secrets[name] : undefined;
      if (value) lent.push({ owner, name, value });
    }
    return new Vault(this.#parts, member, await contentsOf(this.#parts, member), unambiguous(lent), this);
  }

  /** Only what is stored in this one. */
  get contents(): Readonly<Contents> {
    return this.#contents;
  }

  /** All that its user may use. */
  get secrets(): Record<string, string> {
    return { ...Object.fromEntries(this.#lent.map(({ name, value }) => [name, value])), ...this.#contents.secrets };
  }

  /** Its user's own come first. */
  get keys(): NewKey[] {
    return [...this.#contents.keys, ...(this.common?.keys ?? [])];
  }

  get skills(): Record<string, Skill> {
    return { ...this.common?.skills, ...this.#contents.skills };
  }

  get skillsFolder(): string {
    return join(this.#parts.folder, ...(this.common ? ['user-skills', this.#owner] : ['skills']));
  }

  /** Changes with all but the defaults, which do not concern an open conversation. */
  get version(): string {
    return sha256(JSON.stringify([{ ...this.#contents, defaults: null }, this.#lent, this.common?.version]));
  }

  get shown(): Stored {
    const { keys, secrets, ...rest } = this.#contents;
    return {
      ...rest,
      keys: keys.map(({ provider, baseUrl }) => ({ provider, baseUrl })),
      secrets: Object.keys(secrets).sort(),
      ...(this.common && { sharedSecrets: this.#lent.map(({ owner, name }) => ({ owner, name })) }),
    };
  }

  /** Hides the stored secrets in what is read from a workspace. */
  get masks(): Secrets {
    // Others may share any number. The user's own come last, and the installation's before those.
    return new Secrets(Object.fromEntries(Object.entries(this.secrets).slice(-MAX_SECRETS)));
  }

  secretThing(name: string): Thing {
    return { kind: 'secret', name: `${this.#owner}/${name}`, owner: this.#owner };
  }

  /** For errors and the server's own output, which may quote anything. */
  redact(text: string, others: readonly (string | undefined)[]): string {
    return hideKeys(this.masks.mask(text), [...this.keys.map(({ key }) => key), ...others]);
  }

  /** `partOf` is called again if another writer came between. */
  async change(partOf: (contents: Contents) => Partial<Contents>): Promise<Stored> {
    let contents = this.#contents;
    await this.#parts.sealed.update(keyOf(this.#owner), Contents, (earlier = EMPTY) => {
      const part = partOf(earlier);
      for (const [kind, items] of Object.entries(part)) {
        if (Object.keys(items).length <= MAX_OF_A_KIND) continue;
        throw new UsageError(`At most ${MAX_OF_A_KIND} ${kind} can be stored. Remove one first.`);
      }
      contents = { ...earlier, ...part };
      return contents;
    });
    this.#contents = contents;
    return this.shown;
  }

  /** Without a value, it is removed. */
  async put<Kind extends Named>(kind: Kind, name: string, value?: Contents[Kind][string]): Promise<Stored> {
    if (name === '__proto__') throw new UsageError('That name cannot be stored. Choose another.');
    // First, so that a later secret of that name is never shared unasked.
    if (kind === 'secrets' && value === undefined) await this.#parts.owners.forget(this.secretThing(name));
    return this.change((contents) => {
      const others = Object.entries(contents[kind]).filter(([other]) => other !== name);
      return { [kind]: Object.fromEntries(value === undefined ? others : [...others, [name, value]]) };
    });
  }
}

/** Earlier releases kept the installation's in a file, in the clear. What is stored already stays. */
export async function importSettings(sealed: Sealed, folder: string): Promise<void> {
  const file = join(folder, 'settings.json');
  const old = readState(file, Contents);
  if (!old) return;
  await sealed.update(keyOf(OPERATOR.name), Contents, (stored = EMPTY) => {
    const isNew = ({ provider, baseUrl }: NewKey) =>
      !stored.keys.some((key) => key.provider === provider && key.baseUrl === baseUrl);
    return {
      defaults: { ...old.defaults, ...stored.defaults },
      keys: [...stored.keys, ...old.keys.filter(isNew)],
      secrets: { ...old.secrets, ...stored.secrets },
      mcpServers: { ...old.mcpServers, ...stored.mcpServers },
      skills: { ...old.skills, ...stored.skills },
    };
  });
  rmSync(file, { force: true });
}

export function hideKeys(text: string, keys: readonly (string | undefined)[]): string {
  const hide = (soFar: string, key = '') => (isMaskable('KEY', key) ? new Secrets({ KEY: key }).mask(soFar) : soFar);
  return keys.reduce<string>(hide, text);
}

/** A form that shows dots in a key's place may send them back. */
export function refuseMask(value: string): void {
  if (!/^[*•●·\s]+$|[*•●]{4}|^<secret:\w+>$/.test(value)) return;
  throw new UsageError('That is a mask, not the real value, so nothing was stored. Paste the value itself.');
}

/** No member's may stand in for the installation's, or for another's of the same name. The installation's come last. */
function unambiguous(lent: Lent[]): Lent[] {
  const counts = new Map<string, number>();
  for (const { name } of lent) counts.set(name, (counts.get(name) ?? 0) + 1);
  const isCommon = ({ owner }: Lent) => owner === OPERATOR.name;
  return [...lent.filter((each) => !isCommon(each) && counts.get(each.name) === 1), ...lent.filter(isCommon)];
}

function keyOf(owner: string): string {
  return `settings/${owner}`;
}

async function contentsOf({ sealed }: Parts, owner: string): Promise<Contents> {
  return (await sealed.get(keyOf(owner), Contents)) ?? EMPTY;
}
