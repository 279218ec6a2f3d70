// The bundles: the guest, which runs inside the sandbox, the SDK, and the command line.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { bundle as commandLine } from '../bin/compiled.js';
import { root } from './dependencies.js';

/**
 * An `import` of one of Node's own modules reads every export, which loads much that is never used: the web crypto
 * API, and a second HTTP client. Getting the module as an object does not.
 * @type {import('esbuild').Plugin}
 */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(plugin) {
    plugin.onResolve({ filter: /^[\w:/]+$/ }, ({ path }) => (isBuiltin(path) ? { path, namespace: 'builtin' } : null));
    plugin.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}')`,
    }));
  },
};

/**
 * @param {import('esbuild').BuildOptions} options
 * @returns {Promise<import('esbuild').Metafile>}
 */
async function bundle(options) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    // Names are kept, so that a stack trace in a bug report can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 400,
    logLevel: 'warning',
    ...options,
    metafile: true,
    write: false,
  });
  for (const { path, text } of outputFiles) {
    // A run that is under way never sees half a file.
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.${process.pid}`, path === commandLine ? asScript(text) : text);
    renameSync(`${path}.${process.pid}`, path);
  }
  return metafile;
}

/**
 * What bin/compiled.js expects: one function, in ASCII, and then its hash. esbuild leaves other characters only in
 * regular expressions and tagged templates, where an escape means the same unless the raw text is used.
 * @param {string} text
 * @returns {string}
 */
function asScript(text) {
  const raw = /String\.raw`[^`]*[^\p{ASCII}]/u.exec(text);
  if (raw) throw new Error(`Write the last character of this as an escape: ${raw[0]}`);
  const ascii = text.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `(function (require, __filename) {${ascii}})\n//${createHash('sha256').update(ascii).digest('hex')}`;
}

/** @returns {Promise<void>} */
export async function buildGuest() {
  await bundle({ entryPoints: ['src/guest/main.ts'], outfile: 'dist/guest.cjs', format: 'cjs' });
}

/** All that Playwright needs to drive a Chromium that is already there. It is bundled already, and finds these by path. */
const PLAYWRIGHT_FILES = [
  ...['package.json', 'browsers.json', 'index.js', 'lib/bootstrap.js', 'lib/coreBundle.js', 'lib/utilsBundle.js'],
  ...['LICENSE', 'NOTICE', 'ThirdPartyNotices.txt', 'lib/utilsBundle.js.LICENSE'],
];

/**
 * What the `browser` tool sends into the sandbox.
 * @returns {Promise<void>}
 */
export async function buildDriver() {
  const playwright = './playwright/index.js';
  await bundle({
    entryPoints: ['src/driver/main.ts'],
    outfile: 'dist/driver/main.cjs',
    format: 'cjs',
    alias: { 'playwright-core': playwright },
    external: [playwright],
    supported: { 'dynamic-import': false },
  });
  for (const file of PLAYWRIGHT_FILES) {
    const path = join(root, 'dist/driver/playwright', file);
    mkdirSync(dirname(path), { recursive: true });
    copyFileSync(join(root, 'node_modules/playwright-core', file), `${path}.${process.pid}`);
    renameSync(`${path}.${process.pid}`, path);
  }
}

/**
 * What the `remote` back end sends to another machine. There the mounts are not worked out, but given by the host.
 * @returns {Promise<void>}
 */
export async function buildFar() {
  const path = join(root, 'src/sandbox/backends/remote/far-mounts.ts');
  await bundle({
    entryPoints: ['src/sandbox/backends/remote/far.ts'],
    outfile: 'dist/far.cjs',
    format: 'cjs',
    define: { 'import.meta.url': 'ownUrl' },
    banner: { js: "'use strict';const ownUrl = require('node:url').pathToFileURL(__filename).href;" },
    plugins: [
      {
        name: 'given-mounts',
        setup: (plugin) => plugin.onResolve({ filter: /\/workspace-mounts\.js$/ }, () => ({ path })),
      },
    ],
  });
}

/** @returns {Promise<import('esbuild').Metafile>} */
export function buildSdk() {
  return bundle({
    entryPoints: ['src/index.ts'],
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    plugins: [lazyBuiltins],
  });
}

/** Large, and not needed on the way to the first request. Each gets a file of its own. */
const HEAVY = {
  '@pydantic/genai-prices': 'prices',
  yaml: 'yaml',
  croner: 'croner',
  unbash: 'unbash',
  hyparquet: 'parquet',
  'hyparquet-compressors': 'parquet-compressors',
  'csv-parse/sync': 'csv',
  '@modelcontextprotocol/client': 'mcp',
  json5: 'json5',
  'smol-toml': 'toml',
  '@agentclientprotocol/sdk': 'acp',
  ws: 'ws',
  pg: 'pg',
  'pg-boss': 'pg-boss',
  'openid-client': 'oidc',
  '@node-saml/node-saml': 'saml',
  '@opentelemetry/exporter-trace-otlp-http': 'otlp-json',
  '@opentelemetry/exporter-trace-otlp-proto': 'otlp-protobuf',
  '@opentelemetry/resources': 'otel-resources',
  '@opentelemetry/sdk-trace-base': 'otel-traces',
};

/**
 * The server is a file of its own, which no other command so much as reads.
 * @type {import('esbuild').Plugin}
 */
const serverApart = {
  name: 'server-apart',
  setup: (plugin) =>
    plugin.onResolve({ filter: /\/server\/server\.js$/ }, () => ({ path: './server.cjs', external: true })),
};

/**
 * For the browser's platform, so that the build fails if the client comes to need Node.
 * @returns {Promise<import('esbuild').Metafile>}
 */
export function buildClient() {
  const entryPoints = ['src/client/index.ts'];
  return bundle({ entryPoints, outfile: 'dist/client.js', format: 'esm', platform: 'browser', target: 'es2022' });
}

/**
 * One CommonJS file starts sooner than many modules. What is imported lazily is still evaluated only when it is used.
 * @returns {Promise<import('esbuild').Metafile[]>}
 */
export function buildCommandLine() {
  const apart = Object.entries(HEAVY).map(([name, file]) =>
    bundle({ entryPoints: [name], outfile: `dist/vendor/${file}.cjs`, format: 'cjs' }),
  );
  const alias = Object.fromEntries(Object.entries(HEAVY).map(([name, file]) => [name, `./vendor/${file}.cjs`]));
  /** @type {import('esbuild').BuildOptions} */
  const common = {
    format: 'cjs',
    alias,
    external: Object.values(alias),
    define: { 'import.meta.url': 'ownUrl' },
    banner: { js: "'use strict';const ownUrl = require('node:url').pathToFileURL(__filename).href;" },
  };
  const main = bundle({
    ...common,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/cli.cjs',
    supported: { 'dynamic-import': false },
    plugins: [serverApart],
  });
  // `ws` tries for two native add-ons, and does without them.
  const external = [...Object.values(alias), 'bufferutil', 'utf-8-validate'];
  const server = bundle({ ...common, entryPoints: ['src/server/server.ts'], outfile: 'dist/server.cjs', external });
  return Promise.all([main, server, ...apart]);
}
