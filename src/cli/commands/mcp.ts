// The user's own MCP servers: which there are, and signing in and out. None of them is started.
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { type Flags, gatherChoices } from '../../choices/choices.js';
import { UsageError } from '../../host/errors.js';
import { mcpFile } from '../../host/folders.js';
import { shorten } from '../../host/text.js';
import { addressOf } from '../../mcp/address.js';
import type { Definition } from '../../mcp/definition.js';
import { signInToMcp, signOutOfMcp } from '../../mcp/sign-in.js';
import { hostVariables, type Listed, merged, readUserFile } from '../../mcp/sources.js';
import { TokenFile } from '../../mcp/tokens.js';
import { Credentials, filledIn } from '../../mcp/variables.js';
import { EXIT } from '../exit-status.js';
import { complain, print } from '../output.js';
import { printTable } from '../views/table.js';

export default async function mcp(action: string, name: string | undefined, flags: Flags): Promise<number> {
  const isKnown = action === 'list' ? name === undefined : ['login', 'logout'].includes(action) && name !== undefined;
  if (!isKnown) throw new UsageError('Use glovebox mcp list, glovebox mcp login NAME or glovebox mcp logout NAME.');
  const { mcpFiles = [] } = await gatherChoices(flags);
  const servers = merged(mcpFiles.map((file) => readUserFile(resolve(file))));
  if (name === undefined) list(servers);
  else if (action === 'login') await login(remoteServer(servers, name));
  else {
    const wasSignedIn = await signOutOfMcp(remoteServer(servers, name));
    print(wasSignedIn ? `The tokens of ${name} are removed.\n` : `You were not signed in to ${name}.\n`);
  }
  return EXIT.finished;
}

/** Arguments and the rest of a URL may hold keys, so they are not shown. */
function list(servers: Listed[]): void {
  if (servers.length === 0) {
    print(`There is no MCP server. Define some in ${mcpFile(process.env)}, or name a file with --mcp-config.\n`);
    return;
  }
  const rows = servers.map(({ server }) => [
    server.name,
    server.type,
    server.sandbox ? 'sandbox' : 'host',
    shorten(server.command ?? server.url?.match(/^(?:\w+:\/\/)?(?:[^/]*@)?([^/?#]*)/)?.[1] ?? '', 60),
    isSignedIn(server) ? 'yes' : '',
  ]);
  printTable(['NAME', 'TYPE', 'FROM', 'COMMAND OR HOST', 'SIGNED IN'], rows);
}

async function login(server: Definition): Promise<void> {
  const keyboard = createInterface({ input: process.stdin });
  const onLink = (link: string, finish: (address: string) => boolean) => {
    print(`Open this link to sign in:\n\n${link}\n\n`);
    print('If the browser is on another machine, paste the address of the page that fails to load there.\n');
    keyboard.on('line', (line) => {
      if (line.trim() && !finish(line)) complain('That is not the address of this sign-in. Paste all of it.');
    });
  };
  await signInToMcp(server, { onLink }).finally(() => keyboard.close());
  print(`You are signed in to ${server.name}.\n`);
}

function remoteServer(servers: Listed[], name: string): Definition {
  const server = servers.find((listed) => listed.server.name === name)?.server;
  if (!server)
    throw new UsageError(`There is no MCP server "${shorten(name, 100)}". \`glovebox mcp list\` shows them.`);
  if (!server.url) throw new UsageError(`${name} is a program, and has no sign-in. Give it its keys in "env".`);
  if (server.sandbox) throw new UsageError(`${name} is reached from the sandbox, where no sign-in is used.`);
  return withVariables(server);
}

function withVariables(server: Definition): Definition {
  return filledIn(server, hostVariables(process.env, process.cwd()), new Credentials());
}

function isSignedIn(server: Definition): boolean {
  try {
    return new TokenFile(addressOf(withVariables(server).url), process.env).read() !== undefined;
  } catch {
    // It is a program, or a variable is missing, which a run reports.
    return false;
  }
}
