// Works on the store itself. What it prints can be edited and given back.
import { stringify } from 'yaml';
import { Policy } from '../../api/team.js';
import { readTextFile } from '../../choices/text-file.js';
import { readYaml, YAML_ADVICE } from '../../choices/yaml-text.js';
import { Home } from '../../conversation/home.js';
import { UsageError } from '../../host/errors.js';
import { shorten } from '../../host/text.js';
import { Audit } from '../../server/team/audit.js';
import { Policies } from '../../server/team/policies.js';
import { OPERATOR } from '../../server/team/users.js';
import { EXIT } from '../exit-status.js';
import { print } from '../output.js';

const MAX_BYTES = 2 ** 20;

export default async function policy(file: string | undefined): Promise<number> {
  const given = file === undefined ? undefined : await readPolicy(file);
  await using home = await Home.open();
  const { records } = home.store;
  const policies = new Policies(records);
  const now = await (given ? policies.set(given) : policies.get());
  if (given) await new Audit(records).write({ user: OPERATOR.name, action: 'setPolicy', detail: JSON.stringify(now) });
  print(stringify(now));
  return EXIT.finished;
}

export async function readPolicy(file: string): Promise<Policy> {
  const text = (await readTextFile(file, MAX_BYTES)).replaceAll('\u00a0', ' ');
  const { document, place } = readYaml(text, file, 'core');
  let written: unknown;
  try {
    written = document.toJS();
  } catch {
    throw new UsageError(`${file} has a value that YAML takes for a reference. ${YAML_ADVICE}`);
  }
  // An empty file is more often a failed redirection than a wish to lift every limit.
  if (written === null) throw new UsageError(`${file} is empty. To have no policy, write {} in it.`);
  const { data, error: faults } = Policy.safeParse(written);
  if (data) return data;
  const [issue] = faults.issues;
  const { path = [], message = '' } = issue ?? {};
  const faulty = issue?.code === 'unrecognized_keys' ? [...path, issue.keys[0]] : path;
  const where = `${place(document.getIn(faulty, true))} ${shorten(path.join('.') || 'the policy', 200)}`;
  throw new UsageError(`${where}: ${shorten(message, 200)}. Nothing was changed. docs/teams.md lists the fields.`);
}
