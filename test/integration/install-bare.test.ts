// The README's commands and both ways of installing, on a machine that has only Node. It runs with GLOVEBOX_MATRIX.
// GLOVEBOX_BARE_TESTS narrows the ordinary user's `npm test` to some files.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bareMachine } from '../support/bare-machine.js';

const FINISHED = /scripted model[\s\S]*✔ Finished/;
const PASSED = /Test Files +\d+ passed \(\d+\)/;
const HOUR = 3_600_000;

describe.each(['root', 'user'])('as %s', { timeout: HOUR }, (who) => {
  let machine: Awaited<ReturnType<typeof bareMachine>>;
  const sh = (script) => machine[who](script);

  beforeAll(async () => {
    machine = await bareMachine();
    expect(await sh('type -p bwrap git python3 chromium curl sudo cc make || true')).toBe('');
    await sh('cp -r /srv/source source; cp -r source clone');
  }, HOUR);
  afterAll(() => machine?.remove());

  /** An ordinary user is told the one command that root must run. */
  async function npm(command) {
    if (who === 'user') {
      const refusal = await sh(`cd clone; ${command}`).catch(({ message }) => message);
      const [, fix] = /sudo sh -c '(.*)'/.exec(refusal) ?? expect.fail(refusal);
      await machine.root(fix);
    }
    return sh(`cd clone; ${command}`);
  }

  test('`npm start` runs the demo', async () => {
    expect(await npm('npm start')).toMatch(FINISHED);
  });

  test('installed globally from a tarball, the demo runs', async () => {
    await sh('cd clone; npm pack; npm install -g --prefix ~/packed ./glovebox-*.tgz');
    expect(await sh('packed/bin/glovebox demo')).toMatch(FINISHED);
  });

  test('installed in a project from a git URL, the demo runs and the SDK loads', async () => {
    await sh('mkdir project; cd project; echo {} >package.json; npm install "git+file://$HOME/source"');
    expect(await sh('cd project; npx --no glovebox demo')).toMatch(FINISHED);
    const program =
      'for (const name of ["glovebox", "glovebox/client"]) console.log(typeof (await import(name)).Conversation.start)';
    expect(await sh(`cd project; node --input-type=module -e '${program}'`)).toBe('function\nfunction\n');
  });

  test('`npm test` passes', async () => {
    const files = who === 'root' ? 'test/examples.test.ts' : (process.env.GLOVEBOX_BARE_TESTS ?? '');
    expect(await npm(`npm test -- ${files}`)).toMatch(PASSED);
  });
});
