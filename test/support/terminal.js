// Runs the command line on a real terminal, as a person at a keyboard would.
import { spawn } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { onTestFinished } from 'vitest';
import { shellQuote } from '../../src/protocol/quote.ts';
import { BIN, until } from './cli.js';

export function atTerminal(box, args) {
  const command = `stty cols 200 rows 50; exec ${[process.execPath, BIN, ...args].map(shellQuote).join(' ')}`;
  const env = { ...box.env, TERM: 'xterm', SHELL: '/bin/bash' };
  const child = spawn('script', ['-qefc', command, '/dev/null'], { cwd: box.workspace, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  let raw = '';
  let read = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => {
    raw += text;
  });
  const screen = () => stripVTControlCharacters(raw).replaceAll('\r', '');
  return {
    screen,
    type: (keys) => child.stdin.write(keys),
    /** Waits for text that comes after whatever was seen last. */
    async see(text) {
      await until(() => screen().includes(text, read)).catch(() => {
        throw new Error(`"${text}" did not appear:\n${screen()}`);
      });
      read = screen().indexOf(text, read) + text.length;
    },
    done: new Promise((resolve) => child.on('close', resolve)),
  };
}
