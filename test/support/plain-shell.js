// What the terminal must do in a sandbox that has no bash. `open` makes such a sandbox for a `scratch()`.
import { expect, test } from 'vitest';
import { terminal } from '../../src/tools/terminal.ts';
import { until } from './cli.js';
import { scratch } from './scratch.js';

export function plainShellCases({ hasTerminal }, open) {
  function openTerminal() {
    const box = scratch({ "it's here/x": '' });
    const sandbox = open(box);
    async function sh(command, { signal = new AbortController().signal, ...more } = {}) {
      const action = await terminal.parse({ command, timeout: 20, ...more });
      return (await terminal.run(action, { sandbox, signal, showOutput() {} })).text;
    }
    return { box, sandbox, sh, type: (text) => sh(text, { is_input: true }) };
  }

  test('state carries over, outlasts the shell, and the losses are told once', async () => {
    const { sh, sandbox } = openTerminal();
    expect(await sh('[ -t 0 ]')).toBe(`[exit code ${hasTerminal ? 0 : 1}]`);
    await sh(`cd it*; export A="a 'b'\n\\$c"; B=2; unset PAGER; f() { echo "$B"; }; (exit 7)`);
    expect(await sh('echo $?; f >&2')).toBe('7\n2\n[exit code 0]');
    expect(await sh('exit 3')).toBe('[exit code 3] [The shell ended.]');
    expect(await sh('echo "$A ${PWD##*/} ${PAGER-unset}"')).toMatch(/It kept.*\na 'b'\n\$c it's here unset\n/);
    await sh('rm -r "$PWD"; exit');
    expect(await sh('rm -f *')).toContain('not run');
    for (const type of ['warning', 'notice']) {
      const told = (pattern) => sandbox.events.filter((event) => event.type === type && pattern.test(event.text));
      expect(told(/no bash/)).toHaveLength(1);
      expect(told(/no terminal/)).toHaveLength(hasTerminal ? 0 : 1);
    }
  });

  test('errors and odd settings leave the shell sound', async () => {
    const { sh } = openTerminal();
    await sh('KEPT=6');
    for (const command of ['if', 'echo "', 'x=(1)', ': ${none?}', '. ./none', ': >/no/such', 'set -o none', '-x']) {
      expect(await sh(command), command).toMatch(/\S\n(\[.*\]\n)*\[exit code [1-9]\d*\]$/);
    }
    for (const command of ['set -eu', 'exec >/dev/null 2>&1 9>&-', 'PS1=x; IFS=x; printf() { :; }; set -C', 'PATH=/']) {
      expect(await sh(command), command).toBe('[exit code 0]');
      expect(await sh('false; echo $((KEPT*7))'), command).toBe('42\n[exit code 0]');
    }
  });

  test('a long heredoc is byte-exact', async () => {
    const { sh, box } = openTerminal();
    const body = `${"\tline $x `y` é😁! \\ ' \x03\x04\r\n".repeat(2000)}${'z'.repeat(10_000)}\n`;
    await sh(`cat > big <<'END'\n${body}END`);
    expect(box.text('big') === body).toBe(true);
  });

  test('a timeout does not kill; C-c drops the rest of the command and spares the job', async () => {
    const { sh, type } = openTerminal();
    await sh('sleep 99 & JOB=$!');
    expect(await sh('echo part; sleep 98 | cat; echo later', { timeout: 0.5 })).toMatch(/^part\n\[still running/);
    expect(await type('C-c')).toBe('[exit code 130]');
    expect(await sh('kill -0 $JOB')).toBe('[exit code 0]');
  });

  test('a prompt is reported, and input left unread is dropped', async () => {
    const { sh, type } = openTerminal();
    expect(await sh('read x; echo "got $x"')).toContain('waiting for input');
    expect(await type('a\nb')).toBe('got a\n[exit code 0]');
    expect(await sh('read y; echo "got $y"')).toContain('waiting for input');
    expect(await type('c')).toBe('got c\n[exit code 0]');
    if (!hasTerminal) return;
    await sh('wc -l');
    await type('one');
    expect(await type('C-d')).toBe('1\n[exit code 0]');
  });

  test.each(['', 'trap "" INT; '])('a stop ends `%swhile :`', async (start) => {
    const { sh, box } = openTerminal();
    const stop = new AbortController();
    const result = sh(`${start}while :; do echo >> beats; done`, { signal: stop.signal });
    await until(() => box.has('beats'));
    stop.abort();
    expect(await result).toContain('[interrupted');
    expect(await sh('rm beats; sleep .2; test -e beats')).toContain('[exit code 1]');
  });
}
