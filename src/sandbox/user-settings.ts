// What a sandbox is told of the user's set-up: registries, certificates and locale. Never a credential.
import { isAbsolute, join } from 'node:path';
import { type Environment, homeFolder } from '../host/folders.js';
import { passesThrough, routeTo } from '../host/programs.js';
import type { Mount } from './mounts/mounts.js';
import { readSmallFile } from './small-file.js';

export interface UserSettings {
  env: Record<string, string>;
  mounts: Mount[];
  /** Host paths that `env` names, which the back end must make visible. */
  certificates: string[];
  /** As `HOST:PORT`. */
  registries: string[];
}

const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NIX_SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|NPM_CONFIG_CAFILE|PIP_CERT|(REQUESTS|CURL)_CA_BUNDLE|(GIT_SSL|CARGO_HTTP)_CAINFO)$/;
const REGISTRIES =
  /^((PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|PIP_FIND_LINKS|GOPROXY|(NPM_CONFIG|COREPACK_NPM|YARN)_REGISTRY|CARGO_REGISTRIES_\w+_INDEX)$/;
const PLAIN =
  /^(TZ|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|PIP_(TRUSTED_HOST|(DEFAULT_)?TIMEOUT)|GO(PRIVATE|NOPROXY|NOSUMDB|SUMDB|TOOLCHAIN)|UV_NATIVE_TLS)$/;

export function userSettings(hostEnv: Environment, workspace: string): UserSettings {
  const home = homeFolder(hostEnv);
  const config = hostEnv.XDG_CONFIG_HOME || join(home, '.config');
  const read = (...files: (string | undefined)[]): string =>
    files.map((file) => (file ? readUserFile(file, workspace) : '')).join('\n');
  const pipFiles = [
    '/etc/pip.conf',
    join(home, '.pip/pip.conf'),
    join(config, 'pip/pip.conf'),
    hostEnv.PIP_CONFIG_FILE,
  ];
  const npmFiles = ['/etc/npmrc', '/usr/etc/npmrc', '/usr/local/etc/npmrc'];
  const npm = pairsIn(read(...npmFiles, hostEnv.NPM_CONFIG_USERCONFIG || join(home, '.npmrc')));
  const pip = pairsIn(read(...pipFiles).replace(/\n[ \t]+(?![\w-]+\s*=)/g, ' '));
  const cargo = cargoSources(read(join(hostEnv.CARGO_HOME || join(home, '.cargo'), 'config.toml')));
  const npmrc = npm.filter(([key]) => /^(@[\w.-]+:)?registry$/.test(key)).map((pair) => `${pair.join('=')}\n`);

  // Started by npm or npx, we inherit the settings of the workspace's own .npmrc, and those must open no host.
  const npmRegistry = hostEnv.npm_execpath ? undefined : hostEnv.npm_config_registry;
  const candidates: [string, string | undefined][] = [
    ...pip.map(([key, value]): [string, string] => [`PIP_${key.toUpperCase().replaceAll('-', '_')}`, value]),
    ...pairsIn(read(join(config, 'go/env'))),
    ['NPM_CONFIG_CAFILE', npm.findLast(([key]) => key === 'cafile')?.[1]],
    ['NPM_CONFIG_REGISTRY', npmRegistry],
    ...Object.entries(hostEnv),
  ];
  const env: Record<string, string> = { LANG: 'C.UTF-8', NPM_CONFIG_GLOBALCONFIG: '/etc/npmrc' };
  for (const [name, value] of candidates) {
    if (!value) continue;
    if (REGISTRIES.test(name)) env[name] = withoutCredentials(value);
    else if (PLAIN.test(name) || (CERTIFICATES.test(name) && isAbsolute(value))) env[name] = value;
  }
  const valuesOf = (names: RegExp): string[] =>
    Object.entries(env).flatMap(([name, value]) => (names.test(name) ? [value] : []));
  return {
    env,
    mounts: [
      { kind: 'text', path: '/etc/npmrc', text: withoutCredentials(npmrc.join('')) },
      // Cargo looks in every folder above the project.
      { kind: 'text', path: '/.cargo/config.toml', text: withoutCredentials(cargo) },
    ],
    certificates: valuesOf(CERTIFICATES),
    registries: hostsIn(withoutCredentials([...valuesOf(REGISTRIES), ...npmrc, cargo].join('\n'))),
  };
}

/** Empty if the file is missing, or if an agent could have written it. */
export function readUserFile(path: string, workspace: string): string {
  const route = isAbsolute(path) ? routeTo(path) : undefined;
  return route && !passesThrough(route, workspace) ? (readSmallFile(route.real) ?? '') : '';
}

/** Takes the user, password and query out of each URL in the text. An SSH address keeps its user, which is no secret. */
export function withoutCredentials(text: string): string {
  return text
    .replace(/(?<=\b(?:https?|ftps?):\/\/)[^\s/"]*@/gi, '')
    .replace(/(?<=:\/\/)([^\s/:@"]*):[^\s/"]*@/g, '$1@')
    .replace(/(https?:\/\/[^\s?"',|]*)\?[^\s"',|]*/gi, '$1');
}

function pairsIn(text: string): [string, string][] {
  const lines = text.matchAll(/^[ \t]*(@[\w.-]+:\w+|[\w-]+)[ \t]*[=:](.*)$/gm);
  return [...lines].map(([, key = '', value = '']) => [key, value.trim().replace(/^(["'])(.*)\1$/, '$2')]);
}

/** The lines of Cargo's settings that say where crates come from. */
function cargoSources(text: string): string {
  const tables = text.split(/^(?=[ \t]*\[)/m).filter((table) => /^\s*\[(source|registries)\./.test(table));
  const wanted = /^[ \t]*(\[[^\]\n]*\]|(replace-with|registry|index)[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*'))/gm;
  return tables.flatMap((table) => table.match(wanted) ?? []).join('\n');
}

function hostsIn(text: string): string[] {
  const addresses = (text.match(/https?:\/\/[^\s"',|/]+/gi) ?? []).filter((address) => URL.canParse(address));
  const urls = addresses.map((address) => new URL(address));
  return [...new Set(urls.map((url) => `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`))];
}
