// The command line's bundle as a script. The build saves V8's compiled form beside it, which saves a third of the
// start-up. That form is used only with the very source, V8 and processor that made it.
const { existsSync, readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { join } = require('node:path');
const { Script } = require('node:vm');

const bundle = join(__dirname, '../dist/cli.cjs');

/** @returns {{ script: import('node:vm').Script, cache: string }} */
function compile() {
  // The build leaves only ASCII in it. Read this way, it is neither decoded nor copied to V8's heap.
  const source = readFileSync(bundle, 'latin1');
  // The build ends the bundle with its hash.
  const cache = `${bundle}.${source.slice(-16)}-${process.versions.v8}-${process.arch}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  return { script: new Script(source, { filename: bundle, cachedData }), cache };
}

/**
 * @param {import('node:vm').Script} script
 * @returns {void}
 */
function start(script) {
  const requireFile = createRequire(bundle);
  /** @param {string} name */
  const load = (name) => process.getBuiltinModule(name) ?? requireFile(name);
  script.runInThisContext()(load, bundle);
}

module.exports = { bundle, compile, start };
