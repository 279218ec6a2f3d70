// Works on the store itself, so it needs no server, and a running one sees each change at once.
import { NewToken, Role } from '../../api/team.js';
import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { Audit } from '../../server/team/audit.js';
import { OPERATOR, Users } from '../../server/team/users.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';
import { printTable } from '../views/table.js';

interface Flags {
  role?: string;
  label?: string;
  days?: string;
  json?: boolean;
}

/** Each action, with the words that follow it. */
const FORMS = new Map([
  ['list', []],
  ['add', ['NAME']],
  ['remove', ['NAME']],
  ['link', ['NAME']],
  ['role', ['NAME', 'ROLE']],
  ['token', ['NAME']],
  ['tokens', ['NAME']],
  ['revoke', ['NAME', 'ID']],
]);

export default async function user(action: string, words: string[], flags: Flags): Promise<number> {
  if (FORMS.get(action)?.length !== words.length) {
    const forms = Array.from(FORMS, ([name, rest]) => [name, ...rest].join(' '));
    throw new UsageError(`After "glovebox user", write one of: ${forms.join(', ')}.`);
  }
  if (flags.role && action !== 'add') throw new UsageError('--role goes with "add". Use: glovebox user role NAME ROLE');
  const [given = '', value = ''] = words;
  const wanted = tokenFrom(flags);
  await using home = await Home.open();
  const users = new Users(home.store.records);
  if (action === 'list') return show(await users.list(), ['name', 'role', 'created', 'provider'], flags);

  const { name, role } = await (action === 'add' ? users.add(given, roleFrom(flags.role)) : users.find(given));
  if (action === 'tokens') {
    return show(await users.credentials.tokensOf(name), ['id', 'label', 'created', 'expires'], flags);
  }
  const audit = new Audit(home.store.records);
  const note = (done: string, detail?: string) =>
    audit.write({ user: OPERATOR.name, action: done, target: name, detail });
  if (action === 'remove') {
    await users.remove(name);
    await note('removeUser');
  } else if (action === 'link') {
    await users.link(name);
    await note('linkUser');
  } else if (action === 'role') {
    await note('setRole', (await users.setRole(name, roleFrom(value))).role);
  } else if (action === 'revoke') {
    await users.credentials.revokeToken(name, value);
    await note('revokeToken', value);
  } else {
    const issued = await users.credentials.issueToken(name, wanted);
    await (action === 'add' ? note('addUser', role) : note('makeToken', issued.id));
    print(`${flags.json ? JSON.stringify(issued) : issued.token}\n`);
  }
  return EXIT.finished;
}

function roleFrom(text = 'member'): Role {
  const { data } = Role.safeParse(text.trim().toLowerCase());
  if (data) return data;
  throw new UsageError(`The roles are ${Role.options.join(', ')}. Choose one of them.`);
}

function tokenFrom({ label, days }: Flags): NewToken {
  const { data } = NewToken.safeParse({ label, days: days === undefined ? undefined : Number(days) });
  if (data) return data;
  throw new UsageError('--days takes a whole number from 1 to 3650, and --label one line of up to 100 characters.');
}

function show<Key extends string>(rows: Partial<Record<Key, string>>[], columns: Key[], { json }: Flags): number {
  const header = columns.map((column) => column.toUpperCase());
  const cells = rows.map((row) => columns.map((column) => row[column] ?? ''));
  if (json) for (const row of rows) print(`${JSON.stringify(row)}\n`);
  else printTable(header, cells);
  return EXIT.finished;
}
