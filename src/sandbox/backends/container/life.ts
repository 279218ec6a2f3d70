// One container and the client that carries its stream, from start to end.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../host/errors.js';
import { lastCharacters } from '../../../host/text.js';
import type { Client } from './client.js';
import { isOver, type Turn } from './turn.js';

const KEPT_CHARACTERS = 2000;
const FORCE_EVERY_MS = 1000;
const MAX_FORCED_STOPS = 10;
/** The end of its input reaches a container, but what runs there may be frozen or may not care. */
const WATCHDOG = `read -r _
if [ -f "$2" ]; then
  read -r now < "$2"
  case $now in "$3") ;; "$4"*) exit ;; esac
fi
exec "$0" stop -t 0 "$1"`;

export class Life {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves, with the end of the client's standard error, when the container no longer runs. */
  readonly ended: Promise<string>;
  #stopContainer: () => Promise<unknown>;
  #exited: Promise<true>;
  #ending: Promise<string> | undefined;

  /** `name` is that of a container which is ours, or which `args` makes. Once `turn` is over, it is left alone. */
  constructor(client: Client, args: string[], name: string, turn?: Turn) {
    const child = client.spawn(args);
    this.child = child;
    this.#stopContainer = async () => (turn && isOver(turn)) || client.run(['stop', '-t', '0', name]);
    const whose = turn ? [turn.file, turn.note, turn.machine] : [];
    // Its input ends only if this process dies.
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, client.program, name, ...whose], {
      cwd: '/',
      env: client.env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    }).on('error', () => {});
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (more: string) => {
      stderr = lastCharacters(stderr + more, KEPT_CHARACTERS);
    });
    const stderrClosed = new Promise((resolve) => child.stderr.on('close', resolve));
    this.#exited = new Promise((resolve) => {
      child.on('exit', () => resolve(true));
      child.on('error', (error) => {
        stderr += messageOf(error);
        resolve(true);
      });
    });
    this.ended = this.#exited.then(async () => {
      await Promise.race([stderrClosed, sleep(FORCE_EVERY_MS, undefined, { ref: false })]);
      // A client that failed or was killed may have left its container running.
      if (child.exitCode !== 0 && !/already in use/.test(stderr)) await this.#stopContainer();
      watchdog.kill('SIGKILL');
      return stderr;
    });
  }

  end(): Promise<string> {
    this.#ending ??= this.#end();
    return this.#ending;
  }

  async #end(): Promise<string> {
    this.child.stdin.destroy();
    this.child.stdout.resume();
    // More than once, because the container may not have started yet.
    for (let stops = 0; stops < MAX_FORCED_STOPS; stops += 1) {
      if (await Promise.race([this.#exited, sleep(FORCE_EVERY_MS, false, { ref: false })])) return this.ended;
      const patience = sleep(FORCE_EVERY_MS * MAX_FORCED_STOPS, 'hung', { ref: false });
      if ((await Promise.race([this.#stopContainer(), patience])) === 'hung') break;
    }
    this.child.kill('SIGKILL');
    return this.ended;
  }
}
