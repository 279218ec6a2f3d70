// The settings that cannot make git run a program or look elsewhere. All others are taken to be able to.
import { keyOf, type Setting } from './config-file.js';

const HARMLESS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/,
  /^core\.(autocrlf|safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone)$/,
  /^extensions\.(objectformat|worktreeconfig|partialclone|relativeworktrees)$/,
  /^(user|author|committer)\.(name|email)$/,
  /^remote\.\*\.(fetch|tagopt|mirror|prune|promisor|partialclonefilter)$/,
  /^branch\.\*\.(merge|rebase|description)$/,
  /^submodule\.(active|\*\.(active|branch))$/,
  /^(init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune|index\.sparse|gc\.auto)$/,
  /^(lfs\.repositoryformatversion|color\.ui|advice\.\w+)$/,
];
const ADDRESS = /^(remote\.\*\.(url|pushurl)|submodule\.\*\.url|branch\.\*\.(remote|pushremote))$/;
/** Any other scheme, and `name::address`, has git run a program of that name. */
const PLAIN_ADDRESS = /^((https?|ssh|git|file):\/\/(?!-)|(?!-|.*::|.*:\/\/))/s;

/** `isOwnFolder` says whether a work tree, as written, is one that the agent was given. */
export function isHarmless(setting: Setting, isOwnFolder: (written: string) => boolean): boolean {
  const key = keyOf(setting);
  if (key === 'core.worktree') return isOwnFolder(setting.value);
  if (key === 'extensions.refstorage') return ['files', 'reftable'].includes(setting.value);
  if (key === 'commit.gpgsign' || key === 'tag.gpgsign') return setting.value === 'false';
  if (ADDRESS.test(key)) return PLAIN_ADDRESS.test(setting.value);
  return HARMLESS.some((pattern) => pattern.test(key));
}

/** These name no program, but change how the user's commits are signed, so they are kept only if they may be the user's. */
export function isAboutSigning(setting: Setting): boolean {
  return /^(user\.signingkey|(commit|tag|push)\.gpgsign|gpg\.format)$/.test(keyOf(setting));
}
