// What the comparison must know of an agent. To add one, write a file beside glovebox.js and list it in ../../peers.js.

/**
 * @typedef {object} Agent
 * @property {string} name As `--only` takes it.
 * @property {string} title
 * @property {boolean} isSandboxed
 * @property {{ name: string, argument: string }} shell Its tool that runs a command.
 * @property {string} [lastCommand] For an agent that a plain reply does not stop.
 * @property {(place: { folder: string, node: string }) => Promise<Installed>} install `folder` lasts for one comparison.
 */

/**
 * @typedef {object} Installed
 * @property {string} version
 * @property {string} runtime What it runs on.
 * @property {string} folder Its packages, without Node or Python.
 * @property {(url: string, task: string) => Launch} launch
 */

/**
 * @typedef {object} Launch
 * @property {[string, ...string[]]} command
 * @property {Record<string, string>} [env]
 * @property {Record<string, string>} [files] Its settings, by their path in the home folder.
 */

export {};
