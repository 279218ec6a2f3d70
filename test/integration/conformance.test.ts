// Every back end passes the same cases, on its real engine. Each file in support/backends is one back end, and exports:
//   start()      gives { settings, env?, stop? }: what chooses it, the host variables that it needs, and its clean-up
//   whyNot()     optional: what this machine lacks for it
//   lacks        optional: { [a case's name]: why it cannot hold there }
//   onlyByName   optional: it runs only when GLOVEBOX_BACKENDS, a list with commas, names it
import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { CASES, sceneOn } from '../support/conformance.js';

const named = process.env.GLOVEBOX_BACKENDS?.split(',');
const all = readdirSync(new URL('../support/backends', import.meta.url)).map((file) => file.replace(/\.js$/, ''));

for (const name of named ?? all) {
  const backend = await import(`../support/backends/${name}.js`);
  if (backend.onlyByName && !named) continue;
  const missing = backend.whyNot?.();

  describe(name, () => {
    let started = {};
    beforeAll(async () => {
      if (missing && process.env.CI) throw new Error(missing);
      if (!missing) started = await backend.start();
    });
    afterAll(() => started.stop?.());

    for (const [title, check] of Object.entries(CASES)) {
      test(title, async ({ skip }) => {
        const reason = missing ?? backend.lacks?.[title];
        if (reason) skip(reason);
        await check(sceneOn(started));
      });
    }
  });
}
