// Expected words are computed by the shell, so an echo of the command cannot pass for its output.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { until } from '../../test/support/cli.js';
import { listen } from '../../test/support/loopback.js';
import { openSandbox } from '../../test/support/sandbox.js';
import { scratch } from '../../test/support/scratch.js';
import { local } from '../sandbox/backends/local/local.js';
import { terminal } from './terminal.js';

function openTerminal(box = scratch({ 'sub/x': '' }), options = {}) {
  const sandbox = openSandbox(box, options);
  const live = [];
  async function sh(command, { signal = new AbortController().signal, ...more } = {}) {
    // Far below the test's own limit, so that a hang shows as a wrong result.
    const action = await terminal.parse({ command, timeout: 20, ...more });
    const context = { sandbox, signal, showOutput: (text) => live.push(text) };
    return (await terminal.run(action, context).catch((error) => ({ text: error.message }))).text;
  }
  const type = (text, more) => sh(text, { is_input: true, ...more });
  return { box, sandbox, live, sh, type };
}

describe('state', () => {
  test.each([0, 1, 2, 4])('a state that a kill cut off after %i lines leaves a shell that works', async (count) => {
    const { sh, sandbox } = openTerminal();
    await sh('true');
    await sh('true');
    const lines = String(await sandbox.files.read('/tmp/.glovebox-shell')).split('\n');
    await sandbox.stop();
    await sandbox.files.write('/tmp/.glovebox-shell', lines.slice(0, count).join('\n'));
    expect(await sh('printenv HOME')).toContain('/run/glovebox/home\n[exit code 0]');
  });

  test('a command is not run in the workspace when the directory that it was meant for is gone', async () => {
    const { sh, box } = openTerminal(scratch({ kept: '', 'build/x': '' }));
    await sh('cd build; rm -r ../build');
    await sh('exit');
    expect(await sh('rm -f *')).toContain('not run');
    expect(box.has('kept')).toBe(true);
    expect(await sh('pwd')).toBe(`${box.workspace}\n[exit code 0]`);
  });

  test('the directory, variables, functions and last status carry over', async () => {
    const { sh, box } = openTerminal();
    expect(await sh('cd sub; export A=4; B=2; f() { echo "$A$B"; }; (exit 7)')).toBe(
      `[The directory is now ${box.path('sub')}]\n[exit code 7]`,
    );
    expect(await sh('echo $?; f; echo "${PWD##*/}" >&2')).toBe('7\n42\nsub\n[exit code 0]');
  });

  test('strict mode stops its own command, and ends no later one', async () => {
    const { sh } = openTerminal();
    await sh('cd sub; export KEPT=1; set -euo pipefail');
    expect(await sh('false')).toBe('[exit code 1]');
    expect(await sh('set -e; export KEPT=2; false; echo went on')).toBe('[exit code 1] [The shell ended.]');
    expect(await sh('echo "$KEPT ${PWD##*/}"')).toMatch(
      /^\[This is a new shell, in .*sub. It kept .*\]\n2 sub\n\[exit code 0\]$/,
    );
  });

  test.each([
    ['exit 3', 3],
    ['yes > /dev/tty & sleep .1; exit 4', 4],
    ['kill -9 $$', 137],
    ['exec false', 1],
  ])('after `%s` a new shell has the directory and exported variables', async (command, code) => {
    const { sh } = openTerminal();
    await sh(`cd sub; export TEXT=$'a "b"\\n$c'; unset PAGER`);
    expect(await sh(command)).toContain(`[exit code ${code}] [The shell ended.]`);
    expect(await sh('echo "$TEXT ${PWD##*/} ${PAGER-unset}"')).toMatch(/a "b"\n\$c sub unset\n\[exit code 0\]$/);
  });

  test('they also outlast the sandbox, and the model is told', async () => {
    const { sh, sandbox } = openTerminal();
    await sh('cd sub; export A=1');
    await sh('true');
    await sandbox.stop();
    expect(await sh('echo "$A ${PWD##*/}"')).toMatch(/new shell.* It kept.*\n1 sub\n/);
  });

  test('their loss is stated when the environment has changed', async () => {
    const first = openTerminal();
    await first.sh('export A=1; exit');
    await first.sandbox.stop();
    const { sh } = openTerminal(first.box, { hostEnv: { ...first.box.env, TZ: 'Asia/Tokyo' } });
    expect(await sh('echo "${A-none} $TZ"')).toMatch(/are gone.\]\nnone Asia\/Tokyo\n/);
  });

  test('reset ends the command and the jobs, and forgets the state', async () => {
    const { sh } = openTerminal();
    await sh('cd sub; export A=1; sleep 71 & trap "" INT; sleep 72', { timeout: 0.3 });
    expect(await sh('echo "${A-none} ${PWD##*/}"; pgrep -x sleep -r S', { reset: true })).toBe(
      'none project\n[exit code 1]',
    );
  });

  test.each([
    'exec >/dev/null 2>&1 </dev/null',
    'PS1=x PROMPT_COMMAND="echo noise; false"; trap "echo trap" EXIT',
    'alias eval=false builtin=false; printf() { :; }; IFS=x; set -C -a -u',
    'exec 18>&- 19>/dev/null; PATH=/nowhere',
    'rm -rf /tmp/.g* /tmp/*.txt; ulimit -n 64',
  ])('`%s` does not break later commands', async (command) => {
    const { sh } = openTerminal();
    expect(await sh(command)).toContain('[exit code 0]');
    expect(await sh('echo $((6*7))')).toBe('42\n[exit code 0]');
  });

  test('a very large environment arrives', async () => {
    const box = scratch();
    const large = Object.fromEntries(Array.from({ length: 8 }, (_, k) => [`BIG${k}`, 'x'.repeat(100_000)]));
    const { sh } = openTerminal(box, { backend: local(), hostEnv: { ...box.env, ...large } });
    expect(await sh('echo ${#BIG0} ${#BIG7} ${LLM_API_KEY-no key}')).toBe('100000 100000 no key\n[exit code 0]');
  });
});

describe('commands', () => {
  test('several lines run whole, with no history expansion', async () => {
    expect(await openTerminal().sh('echo a\nfor i in 1; do\n  echo "A!B$i"\ndone # end')).toBe(
      'a\nA!B1\n[exit code 0]',
    );
  });

  test('a long heredoc with tabs, control characters and a 10 KB line is byte-exact', async () => {
    const { sh, box } = openTerminal();
    const body = `${"\tline $x `y` é! \\ ' \x03\x04\r\n".repeat(5000)}${'z'.repeat(10_000)}\n`;
    await sh(`cat > big <<'END'\n${body}END`);
    expect(box.text('big') === body).toBe(true);
  });

  test('a script cut off at any point gets an answer, and leaves the shell sound', async () => {
    const script = `f() { case "$1" in a) echo \`echo "$(echo '\${x:-$((1+(2)))}')"\`;; esac; }; if [[ a =~ (b) ]]; then x=(1 2); fi && cat <<E |\nb\nE\n: \\`;
    const { sh } = openTerminal();
    for (let end = 1; end <= script.length; end++) {
      expect(await sh(script.slice(0, end).replace(/cat( <?)?$/, 'true')), script.slice(0, end)).toContain(
        '[exit code',
      );
      expect(await sh('{ echo $((6*7)); }'), script.slice(0, end)).toMatch(/(^|\n)42\n\[exit code 0\]$/);
    }
  });

  test.each(['echo "a', "echo 'a", 'echo `a'])('%s is a syntax error at once', async (command) => {
    const { sh } = openTerminal();
    expect(await sh(command)).toMatch(/unexpected EOF.*\[exit code 2\]$/s);
    expect(await sh('echo $((6*7))')).toBe('42\n[exit code 0]');
  });

  test('git opens no pager, no editor and no password prompt', async () => {
    const server = await listen((_request, _body, response) =>
      response.writeHead(401, { 'www-authenticate': 'Basic' }).end(),
    );
    const box = scratch();
    box.sh('git init -q; git config user.name t; git config user.email t@example.invalid');
    const { sh } = openTerminal(box, { network: { mode: 'public', allowHosts: [`127.0.0.1:${server.port}`] } });
    await sh('for i in $(seq 100); do git commit -q --allow-empty -m "change $i"; done');
    expect(await sh('git log')).toMatch(/change 1\n\[exit code 0\]$/);
    expect(await sh('git commit --allow-empty')).toMatch(/empty commit message.*\n\[exit code 1\]$/);
    expect(await sh(`git clone ${server.url}/private.git`)).toMatch(/terminal prompts disabled\n\[exit code 128\]$/);
  });

  test.each([
    [{ command: 'a\0b' }, /NUL/],
    [{ command: 'x'.repeat(1_000_001) }, /command.*1000000/],
    [{ command: 'x'.repeat(5000), is_input: true }, /4000 bytes/],
    [{ command: 'true', timeout: -1 }, /timeout/],
  ])('arguments past a limit are refused (%#)', (input, cause) => {
    expect(() => terminal.parse(input)).toThrow(cause);
  });
});

describe('commands that do not end', () => {
  test('a background job neither blocks nor dies', async () => {
    const { sh, box } = openTerminal();
    expect(await sh('(while :; do echo tick; echo >> beats; sleep .05; done) & echo started')).toContain(
      '[exit code 0]',
    );
    expect(await sh('rm -f beats; sleep .1')).toContain('[exit code 0]');
    await until(() => box.has('beats'));
  });

  test('a timeout returns the output so far; C-c ends that pipeline and spares the server', async () => {
    const { sh, type } = openTerminal();
    await sh(`node -e 'setInterval(() => {}, 99)' </dev/null & SERVER=$!`);
    expect(await sh('echo part; sleep 99 | cat; echo later', { timeout: 1 })).toMatch(/^part\n\[still running: .* 1 s/);
    expect(await sh('touch other')).toContain('this one was not run');
    expect(await type('C-c')).toBe('[exit code 130]');
    expect(await sh('pgrep -x "sleep|cat"; ls other 2>/dev/null; kill -0 $SERVER')).toBe('[exit code 0]');
  });

  test('an empty command waits for the rest', async () => {
    const { sh, box } = openTerminal();
    await sh('echo one; until [ -e go ]; do sleep .05; done; echo two; (exit 5)', { timeout: 1 });
    box.write('go', '');
    expect(await sh('')).toBe('two\n[exit code 5]');
    expect(await sh('')).toContain('No command is running');
  });

  test('the end of an earlier command is reported before the next one', async () => {
    const { sh, box, sandbox } = openTerminal();
    await sh('until [ -e go ]; do sleep .05; done; echo late; false', { timeout: 0.1 });
    box.write('go', '');
    await until(() => sandbox.shell.state === 'ended');
    expect(await sh('echo next')).toMatch(
      /^late\n\[The earlier command ended with status 1.*\]\nnext\n\[exit code 0\]$/,
    );
  });

  test.each([
    ['read', 'read -p "n? " x; echo "got $x"'],
    ['read with a time limit', 'read -t 99 -p "n? " x; echo "got $x"'],
    ['Python', `python3 -c 'print("got", input("n? "))'`],
    ['a password', `python3 -c 'import getpass; print("got", getpass.getpass("n? "))'`],
    [
      'Node',
      `node -e 'process.stdout.write("n? "); process.stdin.on("data", (d) => { console.log("got", String(d).trim()); process.exit() })'`,
    ],
  ])('a prompt from %s is reported, and takes input', async (_name, command) => {
    const { sh, type } = openTerminal();
    expect(await sh(command)).toMatch(/^n\? \n\[still running: it is waiting for input/);
    expect(await type('ada')).toMatch(/got ada\n\[exit code 0\]$/);
  });

  test('C-d ends input, and what a program left unread is never run or read later', async () => {
    const { sh, type, box } = openTerminal();
    await sh('wc -l');
    await type('one\ntwo');
    expect(await type('C-d')).toBe('2\n[exit code 0]');
    await sh('read x');
    await type('a\ntouch oops');
    expect(await sh('read -t .1 y; echo "[$y]"')).toBe('[]\n[exit code 0]');
    expect(box.has('oops')).toBe(false);
  });

  test('a job that stops on reading the terminal is pointed out', async () => {
    expect(await openTerminal().sh('cat & sleep .5')).toContain('start it with </dev/null');
  });

  test.each([
    'while :; do echo x; echo >> beats; done',
    `bash -c 'trap "" INT; while :; do echo >> beats; done'`,
    'trap "" INT; while :; do echo >> beats; done',
  ])('a stop ends `%s`', async (command) => {
    const { sh, box } = openTerminal();
    const stop = new AbortController();
    const result = sh(command, { signal: stop.signal });
    await until(() => box.has('beats'));
    stop.abort();
    expect(await result).toContain('[interrupted');
    expect(await sh('rm beats; sleep .2; test -e beats')).toContain('[exit code 1]');
  });
});

describe('output', () => {
  test('a flood keeps its start and end, and names a file with more', async () => {
    const { sh } = openTerminal();
    const text = await sh('echo first; seq 2000000; echo last');
    expect(text.length).toBeLessThanOrEqual(30_000);
    expect(text).toMatch(/^first\n1\n[\s\S]*14,8\d\d,\d{3} bytes left out[\s\S]*2000000\nlast\n\[exit code 0\]$/);
    const file = /More is in (\S+)/.exec(text)[1];
    expect(await sh(`grep -cx 300000 ${file}; test $(wc -c < ${file}) -lt 6000000`)).toBe('1\n[exit code 0]');
  });

  test('stray bytes and split characters make well-formed text', async () => {
    const { sh } = openTerminal();
    expect(await sh(String.raw`printf 'a\377\000\226b'`)).toBe('a\ufffd␀\ufffdb\n[exit code 0]');
    expect(await sh(String.raw`printf '\360\237'; sleep .1; printf '\230\200'`)).toBe('😀\n[exit code 0]');
    for (const lead of ['', 'x']) {
      expect(
        (await sh(`printf '${lead}'; yes 😀 | head -n 60000 | tr -d '\\n'; printf '${lead}'`)).isWellFormed(),
      ).toBe(true);
    }
  });

  test('viewers get plain lines while the command runs', async () => {
    const { sh, box, live } = openTerminal();
    const result = sh(String.raw`printf '\e[31mred\e[0m\n'; until [ -e go ]; do sleep .05; done`);
    await until(() => live.join('') === 'red\n');
    box.write('go', '');
    expect(await result).toBe('red\n[exit code 0]');
  });
});

describe('when the sandbox suffers', () => {
  test('`pkill node` spares the guest', async () => {
    const { sh, sandbox } = openTerminal();
    await sh('pkill -9 node; pkill -9 -f node; sleep .1');
    expect(await sh('echo up')).toBe('up\n[exit code 0]');
    expect(sandbox.events.filter(({ type }) => type === 'sandbox_started')).toHaveLength(1);
  });

  test.each([
    'kill -9 $PPID; sleep 9',
    'pkill -9 -x script; sleep 9',
    'pkill -9 -x glovebox-guest; sleep 9',
    'kill -9 -1; exit',
  ])('`%s` gets a result, and the next command runs', async (command) => {
    const { sh } = openTerminal();
    await sh('cd sub');
    expect(await sh(command)).toMatch(/The shell ended|outcome is unknown/);
    expect(await sh('echo "${PWD##*/}"')).toMatch(/new shell.*\nsub\n\[exit code 0\]$/);
  });
});

describe('without `script`', () => {
  function withOnly(programs) {
    const box = scratch();
    mkdirSync(`${box.root}/bin`);
    for (const name of programs) {
      const found = ['/usr/bin', '/bin'].map((folder) => `${folder}/${name}`).find(existsSync);
      symlinkSync(found ?? box.sh(`command -v ${name}`).trim(), `${box.root}/bin/${name}`);
    }
    return openTerminal(box, { backend: local(), hostEnv: { ...box.env, PATH: `${box.root}/bin` } });
  }

  test.each([
    ["Python's terminal", ['bash', 'sleep', 'stty', 'python3'], 0],
    ['pipes', ['bash', 'sleep'], 1],
  ])('%s will do', async (_name, programs, notATerminal) => {
    const { sh, type } = withOnly(programs);
    expect(await sh('test -t 0')).toBe(`[exit code ${notATerminal}]`);
    expect(await sh('read x; echo "got $x"')).toContain('waiting for input');
    expect(await type('a')).toBe('got a\n[exit code 0]');
    await sh('sleep 30', { timeout: 0.5 });
    expect(await type('C-c')).toContain('[exit code 130]');
    expect(await sh('exit 3')).toContain('[exit code 3]');
  });
});
