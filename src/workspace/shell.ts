// A shell that stays in the service sandbox, so that a command costs the host one write and no fork.
// Commands are our own text and checked ids. Names and content travel only as a command's input.
import { randomUUID } from 'node:crypto';
import type { Service, ServiceSpec } from '../sandbox/backend.js';
import { gitFailed, type Place, startService } from './service.js';
import { CheckpointsUnavailable } from './unavailable.js';

const MAX_REPLY_BYTES = 128 * 2 ** 20;
const MAX_COMMAND_MS = 120_000;
/** Git maps the files that it reads, and dies of SIGBUS if one shrinks meanwhile. These are Linux's and macOS's. */
const BUS_ERRORS = [135, 138];
const MAX_TRIES = 5;
const TOO_MANY = 'The workspace has too many files for checkpoints. List its large folders in .gitignore.';
const TOO_SLOW =
  'Git did not get through the workspace in two minutes. List its large folders in .gitignore, ' +
  'and check that no .gitignore or .gitattributes is a named pipe.';

/** A request is a line and then its input. A reply is the output, the mark, the status, any errors, and the end. */
const loop = (mark: string): string => `
while read -r size command; do
  input=/dev/null
  [ "$size" = 0 ] || { input="$TMPDIR/input"; head -c "$size" >"$input" || exit; }
  eval "$command" <"$input" 2>"$TMPDIR/errors"
  printf '${mark}%s ' $?
  [ ! -s "$TMPDIR/errors" ] || cat "$TMPDIR/errors"
  printf '${mark}.'
done`;

/** Text has one character for each byte, here and in a command's input. */
interface Reply {
  ok: boolean;
  output: string;
  errors: string;
}

export class Shell {
  #service: Service;
  #mark: string;
  #chunks: AsyncIterator<string>;
  #reason: unknown;

  static async start(place: Place, access: ServiceSpec['access']): Promise<Shell> {
    const mark = randomUUID();
    return new Shell(await startService(place, access, loop(mark)), mark);
  }

  private constructor(service: Service, mark: string) {
    this.#service = service;
    this.#mark = mark;
    this.#chunks = service.output.setEncoding('latin1')[Symbol.asyncIterator]();
  }

  /** One at a time. Throws if the command fails. */
  async run(command: string, input = ''): Promise<string> {
    const { ok, output, errors } = await this.attempt(command, input);
    if (!ok) throw gitFailed(Buffer.from(errors, 'latin1').toString());
    return output;
  }

  async attempt(command: string, input = ''): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      const { status, output, errors } = await this.#exchange(command, input);
      if (!BUS_ERRORS.includes(status)) return { ok: status === 0, output, errors };
      // Only this shell uses the locks that git left.
      await this.#exchange('rm -f "$TMPDIR"/*.lock', '');
      if (tries === MAX_TRIES) return { ok: false, output, errors: 'a file kept shrinking while git read it' };
    }
  }

  /** The command under way, and any later one, fails with `reason`. */
  stop(reason?: unknown): Promise<void> {
    this.#reason ??= reason;
    return this.#service.stop();
  }

  async #exchange(command: string, input: string): Promise<{ status: number; output: string; errors: string }> {
    const timer = setTimeout(() => this.stop(new CheckpointsUnavailable(TOO_SLOW)), MAX_COMMAND_MS);
    this.#service.input.write(`${input.length} ${command}\n${input}`, 'latin1');
    const reply = await this.#read().finally(() => clearTimeout(timer));
    const [output = '', rest = ''] = reply.split(this.#mark);
    return { status: Number.parseInt(rest, 10), output, errors: rest.slice(rest.indexOf(' ') + 1) };
  }

  async #read(): Promise<string> {
    const end = `${this.#mark}.`;
    let reply = '';
    for (let tail = ''; tail !== end; ) {
      const next = await this.#chunks.next().catch(() => undefined);
      if (!next || next.done) throw this.#reason ?? gitFailed((await this.#service.ended) ?? 'its shell ended');
      reply += next.value;
      tail = (tail + next.value).slice(-end.length);
      if (reply.length > MAX_REPLY_BYTES) throw new CheckpointsUnavailable(TOO_MANY);
    }
    return reply;
  }
}
