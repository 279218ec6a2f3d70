// When the sandbox is why a command failed, the model is told so, or it spends its steps trying again.

/** The cause is near the end of the output. */
const SEARCHED_CHARACTERS = 8000;

const GIT_GUARD =
  "Git's settings and hooks are read-only in this sandbox: commits and branches work, and " +
  '`git -c name=value …` sets an option for one command.';
const SYSTEM_INSTALL =
  'System folders are read-only in this sandbox and there is no sudo: install into the home folder ' +
  '(pip, npm, cargo and go already do), or ask the user to install it.';
const PROXY_IGNORED =
  'This sandbox has no DNS and reaches the network only through the HTTP proxy in $HTTPS_PROXY: ' +
  'point the program at that proxy. For ssh, keep the options in $GIT_SSH_COMMAND and add yours after them.';

export const PLAN_MODE =
  "In plan mode, or for a read-only agent, the user's files are read-only: put the change in your plan or report. Scratch files can go in /tmp.";

const OVERLAY_RENAME = 'A folder cannot be renamed in one step here: use `mv`, and then `git add -A`.';

const SIGNS: [RegExp, string][] = [
  [/apply_patch: (command )?not found/, 'There is no such program here. Call one of your tools to edit files.'],
  [/renam.*(cross-device link|EXDEV)|EXDEV.*renam/i, OVERLAY_RENAME],
  [/could not write config file .*(busy|read-only)/i, GIT_GUARD],
  [/\.git\/(\S{0,200}\/)?(hooks|config)\b.{0,200}(read-only file system|resource busy)/i, GIT_GUARD],
  [/(EROFS|EBUSY|read-only file system).{0,500}\.git\/(\S{0,200}\/)?(hooks|config)\b/i, GIT_GUARD],
  [/^sudo: |sudo: (command )?not found/m, SYSTEM_INSTALL],
  [/^E: .*(lock|\/var\/lib\/(apt|dpkg)|unable to locate package|packaging system)/im, SYSTEM_INSTALL],
  [/(?<![\w.])\/(usr|etc|opt|var|lib|s?bin)\b.*read-only file system/i, SYSTEM_INSTALL],
  [/read-only file system.*(?<![\w.])\/(usr|etc|opt|var|lib|s?bin)\b/i, SYSTEM_INSTALL],
  [/could not resolve host|failure in name resolution|name or service not known/i, PROXY_IGNORED],
  [/getaddrinfo (EAI_AGAIN|ENOTFOUND)|UnknownHostException|dial tcp: lookup |network is unreachable/i, PROXY_IGNORED],
];

/** One sentence for the model, if the output of a failed command shows that it met a wall of the sandbox. */
export function hintFor(output: string, isReadOnly = false): string | undefined {
  const end = output.slice(-SEARCHED_CHARACTERS);
  if (isReadOnly && /read-only file system|EROFS/i.test(end)) return PLAN_MODE;
  return SIGNS.find(([sign]) => sign.test(end))?.[1];
}
