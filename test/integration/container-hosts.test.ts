// Hosts unlike root on Linux with bubblewrap: an ordinary user, a rootless engine, no bubblewrap, an engine in a VM.
import { chmodSync, cpSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../src/host/programs.ts';
import { NODE_IMAGE } from '../../src/sandbox/backends/container/guest-kit.ts';
import { linkingOf } from '../../src/sandbox/kit/linking.ts';
import { modelFlags, ROOT } from '../support/cli.js';
import { sceneOn } from '../support/conformance.js';
import { AWKWARD, BUSYBOX, DEBIAN, ORDINARY_USER, startEngine, whyNoEngine } from '../support/engines.js';
import { run } from '../support/programs.js';
import { scratch } from '../support/scratch.js';
import { edit, scriptedModel, sh } from '../support/scripted-model.js';

const INSTALLED = [
  'bin',
  'dist',
  'package.json',
  ...['libsql', '@libsql', '@neon-rs', 'detect-libc', 'zod'].map((name) => `node_modules/${name}`),
];
const AS_USER = ['setpriv', `--reuid=${ORDINARY_USER}`, `--regid=${ORDINARY_USER}`, '--clear-groups'];

/** The command line, installed where the ordinary user can read it and run after `prefix`. */
function ordinaryUser(prefix, env) {
  const box = scratch();
  for (const part of INSTALLED) cpSync(join(ROOT, part), join(box.root, 'glovebox', part), { recursive: true });
  box.sh(`git init -q; chown -R ${ORDINARY_USER}:${ORDINARY_USER} ..`);
  const variables = Object.entries({ ...box.env, ...env }).map((pair) => pair.join('='));
  const command = [...prefix, 'env', ...variables, process.execPath, join(box.root, 'glovebox/bin/glovebox.js')];
  const cli = (...args) => run(command[0], [...command.slice(1), ...args], { cwd: box.workspace });
  return {
    box,
    cli,
    async converse(turns, ...flags) {
      const model = await scriptedModel(turns);
      const stdout = await cli('run', 'Go.', '--json', ...flags, ...modelFlags(model));
      return { results: model.results, id: JSON.parse(stdout.split('\n')[0]).conversation };
    },
  };
}

const WRITE_BOTH_WAYS = [sh('echo 1 > by-shell; id -un'), edit('create', 'made/by-editor', { file_text: '2' })];

function expectOwned(box) {
  for (const name of ['by-shell', 'made', 'made/by-editor']) {
    expect(statSync(box.path(name))).toMatchObject({ uid: ORDINARY_USER, gid: ORDINARY_USER });
  }
}

describe.skipIf(whyNoEngine() && !process.env.CI)('other hosts', () => {
  let docker: Awaited<ReturnType<typeof startEngine>>;
  let rootless: typeof docker;
  beforeAll(async () => {
    docker = await startEngine('docker');
    rootless = await startEngine('rootless');
  });
  afterAll(() => Promise.all([docker?.stop(), rootless?.stop()]));

  test.each([
    [AWKWARD, 'taken'],
    [DEBIAN, 'glovebox'],
  ])('under Docker, the files that %s writes as "%s" are an ordinary user\'s', async (image, name) => {
    const { box, cli, converse } = ordinaryUser(AS_USER, docker.env);
    const { results, id } = await converse([...WRITE_BOTH_WAYS, sh('grep CapBnd /proc/self/status')], '--image', image);
    expect(results[0]).toContain(name);
    expect(results[2]).toMatch(/CapBnd:\s+0{16}/);
    expectOwned(box);
    await cli('delete', id);
    expect(readdirSync(join(box.env.GLOVEBOX_HOME, 'sandboxes'))).toEqual([]);
    expect(await docker.cli('ps', '--all', '--format={{.Names}}')).not.toContain(id);
  });

  test("under rootless Podman the agent is root, its files are the user's, and a cap is enforced or refused", async () => {
    const { box, cli, converse } = ordinaryUser(rootless.enter, rootless.env);
    const flags = ['--sandbox', 'podman', '--image', AWKWARD];
    const giveAway = sh('touch /bin/mine; mkdir /tmp/theirs; touch /tmp/theirs/file; chown -R 7:7 /tmp/theirs');
    const { results, id } = await converse([...WRITE_BOTH_WAYS, giveAway], ...flags);
    expect(results[0]).toContain('root');
    expect(results[2]).toMatch(/^\s*\[exit code 0\]/);
    expectOwned(box);
    await cli('delete', id);
    expect(readdirSync(join(box.env.GLOVEBOX_HOME, 'sandboxes'))).toEqual([]);
    // No cgroup is delegated to this user.
    await expect(converse([sh('true')], ...flags, '--memory', '1g')).rejects.toThrow('cannot enforce --memory');
  });

  /** A PATH that holds `docker` alone. */
  function onlyDocker(box, script) {
    const folder = join(box.root, 'bin');
    mkdirSync(folder);
    const real = findProgram('docker', process.env, box.workspace);
    if (script) writeFileSync(join(folder, 'docker'), script(real), { mode: 0o755 });
    else symlinkSync(real, join(folder, 'docker'));
    box.env.PATH = folder;
  }

  test('with no bubblewrap or git on the host, the checkpoints are made in a container', async () => {
    const { box, converse } = sceneOn({ env: docker.env, settings: { name: 'auto', image: DEBIAN } });
    onlyDocker(box);
    const scene = await converse([sh('echo two > a.txt')]);
    await scene.run();
    await scene.conversation.close();
    expect(scene.ofType('sandbox_started')).toMatchObject([{ backend: 'docker' }]);
    expect(scene.ofType('warning')).toEqual([]);
    expect(scene.ofType('checkpoint')).toHaveLength(2);
  });

  test("an engine in a VM takes Node from Node's image, and keeps its builds apart from the host's", async () => {
    const context = scratch({ Dockerfile: `FROM ${DEBIAN}\nCOPY node /usr/local/bin/\nCOPY lib /usr/lib/\n` });
    cpSync(process.execPath, context.path('node'), { dereference: true });
    for (const [name, path] of (await linkingOf(process.execPath, undefined)).libraries) {
      cpSync(path, context.path(`lib/${name}`), { dereference: true });
    }
    chmodSync(context.path('node'), 0o755);
    await docker.cli('build', '--network=none', `--tag=${NODE_IMAGE}`, context.workspace);
    onTestFinished(async () => void (await docker.cli('rmi', NODE_IMAGE)));

    const { box, open } = sceneOn({ env: docker.env, settings: { name: 'docker', image: BUSYBOX } });
    box.write('node_modules/native.node', 'for the host');
    const rename = `/bin/sed 's/"OperatingSystem":"/&Docker Desktop /'`;
    onlyDocker(box, (real) => `#!/bin/sh\n[ "$1" = info ] || exec ${real} "$@"\n${real} "$@" | ${rename}\n`);
    const [sandbox, other] = await Promise.all([open(), open({ id: 'other' })]);
    await Promise.all([sandbox.start(), other.start()]);
    expect(await sandbox.sh('ls node_modules /run/glovebox/kit')).toBe('/run/glovebox/kit:\nready\n\nnode_modules:\n');
    await sandbox.sh('echo for Linux > node_modules/native.node');
    expect(box.text('node_modules/native.node')).toBe('for the host');

    await Promise.all([sandbox, other].map((each) => each.stop().then(() => each.backend.destroy(each.place))));
    const leftovers = await sandbox.backend.leftovers(box.env, new Set());
    expect(leftovers).toMatchObject([{ description: expect.stringMatching(/^volume glovebox-kit-/) }]);
    await leftovers[0].remove();
  });
});
