// A script with live input and output, on a server that gives a command no input and reports only when it ends.
// The script runs between two named pipes. Short commands feed the one and drain the other, each in its turn.
import { randomBytes } from 'node:crypto';
import { PassThrough, Writable } from 'node:stream';
import { messageOf } from '../../../host/errors.js';
import { lastCharacters } from '../../../host/text.js';
import type { Session } from '../remote/machine.js';
import type { AgentServer } from './agent-server.js';
import type { Commands } from './commands.js';

/** A command is one argument of `sh`, which Linux caps at 128 KiB, and is echoed back. More goes as an upload. */
const MAX_INLINE_BYTES = 48 * 1024;
const MAX_UPLOAD_BYTES = 2 * 2 ** 20;
const TEND_EVERY_MS = 30_000;

export function runThrough(server: AgentServer, script: string): Session {
  const folder = `/tmp/glovebox-${randomBytes(8).toString('hex')}`;
  const ending = new AbortController();
  const { signal } = ending;
  const opening = server.connect(signal).then(async (commands) => {
    await succeed(commands, `mkdir -m 700 ${folder} && cd ${folder} && mkfifo in out ready`);
    const main = commands.run(mainCommand(folder, script));
    // Until the script has both pipes open, each would seem to have ended.
    await Promise.race([main, succeed(commands, `cat ${folder}/ready`)]);
    return { commands, main };
  });
  let fault: unknown;
  const fail = (error: unknown): void => {
    fault ??= error;
    ending.abort();
  };

  const feed = async (bytes: Buffer): Promise<void> => {
    const { commands } = await opening;
    for (let at = 0; at < bytes.length; at += MAX_UPLOAD_BYTES) {
      const piece = bytes.subarray(at, at + MAX_UPLOAD_BYTES);
      const isInline = piece.length <= MAX_INLINE_BYTES;
      if (!isInline) await server.upload(`${folder}/part`, piece, signal);
      const source = isInline ? `printf %s ${piece.toString('base64')} | base64 -d` : 'cat part';
      const { code } = await commands.run(`cd ${folder} && ${openEnd('in', '>')} && ${source} >&4 && : >part`);
      // The script has stopped reading, and how it ends will say why.
      if (code !== 0) return void stdin.destroy();
    }
  };
  const stdin: Writable = new Writable({
    highWaterMark: MAX_UPLOAD_BYTES,
    writev: (chunks, done) => void feed(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), fail),
  });
  const endInput = () => opening.then(({ commands }) => commands.run(release(`${folder}/holder`))).catch(() => {});
  stdin.on('close', endInput);

  const stdout = new PassThrough();
  signal.addEventListener('abort', () => stdout.end());
  const drain = async (commands: Commands): Promise<void> => {
    for (;;) {
      const bytes = Buffer.from(await succeed(commands, drainCommand(folder)), 'base64');
      if (bytes.length === 0) return;
      // With no reader it goes on, or the script would wait for ever to write.
      if (stdout.writable && !stdout.write(bytes)) await roomIn(stdout, signal);
    }
  };

  const tend = () => Promise.all([server.showUse(signal), server.forgetCommands(signal)]).catch(() => {});
  const timer = setInterval(tend, TEND_EVERY_MS).unref();
  const ended = opening
    .then(async ({ commands, main }) => {
      const [{ code, stderr }] = await Promise.all([main, drain(commands)]);
      await commands.run(`${release(`${folder}/keeper`)}; rm -rf ${folder}`);
      return { code, stderr: lastCharacters(stderr, 2000) };
    })
    .catch((error: unknown) => ({ code: null, stderr: messageOf(fault ?? error) }))
    .finally(() => {
      clearInterval(timer);
      ending.abort();
      stdin.destroy();
    });
  const kill = (): void => {
    // Sent, but not waited for. If it never arrives, our program there ends when it has heard nothing for a minute.
    void endInput();
    setImmediate(() => ending.abort());
  };
  return { stdin, stdout, kill, ended };
}

/** The holder keeps the input from ending between two writes. The keeper keeps the last output until it is read. */
function mainCommand(folder: string, script: string): string {
  return [
    `cd ${folder}`,
    'exec 3<>in 4<in 5<>out 6<out',
    'sleep 999999999 >/dev/null 2>&1 4<&- 5>&- 6<&- & echo $! >holder',
    'exec 3>&-',
    ': >ready',
    `(cd / && exec sh -c '${script}') <&4 >&5 4<&- 5>&- 6<&-`,
    'code=$?',
    'exec 4<&-',
    release('holder'),
    'sleep 600 >/dev/null 2>&1 5>&- & echo $! >keeper',
    'exit $code',
  ].join('\n');
}

/** Ends the process that `file` names. Only once, since its number may be given to another. */
function release(file: string): string {
  return `{ kill $(cat ${file}); rm ${file}; } 2>/dev/null`;
}

/** Waits for some output, and adds what more is there already. It gives nothing only at the end. */
function drainCommand(folder: string): string {
  const read = 'dd bs=65536 count=1; dd bs=65536 count=31 iflag=nonblock';
  return `cd ${folder} && ${openEnd('out', '<')} && { ${read}; } <&4 2>/dev/null | base64`;
}

/** As descriptor 4. Opened plainly, a pipe would wait for its other end, which may be gone. */
function openEnd(pipe: string, direction: '<' | '>'): string {
  return `exec 3<>${pipe} 4${direction}${pipe} 3>&-`;
}

async function succeed(commands: Commands, command: string): Promise<string> {
  const { code, stdout, stderr } = await commands.run(command);
  if (code === 0) return stdout;
  throw new Error(lastCharacters(stderr.trim(), 2000) || `A command ended with status ${code}.`);
}

function roomIn(stream: Writable, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      stream.off('drain', done).off('close', done);
      signal.removeEventListener('abort', done);
      resolve();
    };
    stream.on('drain', done).on('close', done);
    signal.addEventListener('abort', done);
  });
}
