// From an issue to a pull request: `prepare`, then the caller runs the conversation, then `publish` or `discard`.
// Each may be repeated with the same job, after a crash at any point.
export { ownerOfPull } from './branches.js';
export type { Prepared, Published, Site } from './job.js';
export { discard, prepare } from './prepare.js';
export { publish } from './publish.js';
