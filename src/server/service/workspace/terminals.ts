// The user's shell in each sandbox. It outlives its viewer, so a reload or a lost connection finds it as it was, and it
// ends with the sandbox. One viewer has it at a time, since a terminal has one size.
import type { RawData, WebSocket } from 'ws';
import { TerminalCommand, type TerminalEnd, type TerminalFrame, type TerminalQuery } from '../../../api/visits.js';
import { parseJson } from '../../../events/json.js';
import { messageOf } from '../../../host/errors.js';
import type { Guest } from '../../../sandbox/guest.js';
import { openUserShell, type UserShell } from '../../../sandbox/visits/user-shell.js';
import type { Held } from '../runs/held.js';

const KEPT_BYTES = 256 * 1024;
const MAX_UNSENT_BYTES = 256 * 1024;
/** Of keys that the program has not read. More are dropped, as a real terminal drops them. */
const MAX_UNREAD_BYTES = 4 * 2 ** 20;
/** Often enough for a reverse proxy to leave a quiet socket open. */
const PING_MS = 25_000;

export class Terminals {
  readonly #held: Held;
  readonly #terminals = new WeakMap<Guest, Terminal>();

  constructor(held: Held) {
    this.#held = held;
  }

  /** Until the viewer leaves. A browser cannot read why a handshake was refused, so failures go on the socket. */
  async serve(id: string, query: TerminalQuery, socket: WebSocket, redact: (text: string) => string): Promise<void> {
    const left = new Promise((resolve) => socket.once('close', resolve));
    const pings = setInterval(() => socket.ping(), PING_MS);
    // What is typed while the sandbox starts is kept.
    socket.pause();
    try {
      using loan = await this.#held.borrow(id);
      const guest = await loan.sandbox.lendGuest()();
      const earlier = this.#terminals.get(guest);
      if (query.fresh) earlier?.kill();
      const terminal = earlier?.isAlive ? earlier : new Terminal(openUserShell(guest, loan.sandbox.workspace, query));
      this.#terminals.set(guest, terminal);
      terminal.show(socket, query);
      socket.resume();
      await left;
    } catch (error) {
      socket.resume();
      dismiss(socket, { kind: 'failed', message: redact(messageOf(error)) });
    } finally {
      clearInterval(pings);
    }
  }
}

class Terminal {
  isAlive = true;
  readonly #shell: UserShell;
  /** The latest output is the first `#size` bytes. */
  readonly #kept = Buffer.alloc(2 * KEPT_BYTES);
  #size = 0;
  #viewer: WebSocket | undefined;
  #isViewerBusy = false;

  constructor(shell: UserShell) {
    this.#shell = shell;
    shell.stream.on('data', (chunk: Buffer) => {
      this.#keep(chunk);
      this.#viewer?.send(chunk, () => this.#regulate());
      this.#regulate();
    });
    const drained = new Promise((resolve) => shell.stream.once('close', resolve));
    const ending = shell.exitCode.then(
      (exitCode): TerminalEnd => ({ kind: 'exited', exitCode }),
      (error: unknown): TerminalEnd => ({ kind: 'failed', message: messageOf(error) }),
    );
    void Promise.all([ending, drained]).then(([end]) => {
      this.isAlive = false;
      this.#setViewer(undefined, end);
    });
  }

  show(socket: WebSocket, size: TerminalQuery): void {
    if (socket.readyState !== socket.OPEN) return;
    this.#setViewer(socket, { kind: 'replaced' });
    socket.send(Buffer.from(this.#kept.subarray(0, this.#size)), () => this.#regulate());
    tell(socket, { kind: 'live' });
    this.#shell.resize(size);
    socket.on('message', (data, isBinary) => this.#viewer === socket && this.#take(socket, data, isBinary));
    socket.once('close', () => this.#viewer === socket && this.#setViewer(undefined));
  }

  kill(): void {
    this.isAlive = false;
    this.#setViewer(undefined, { kind: 'replaced' });
    this.#shell.kill();
  }

  #setViewer(socket: WebSocket | undefined, farewell?: TerminalEnd): void {
    if (this.#viewer && farewell) dismiss(this.#viewer, farewell);
    this.#viewer = socket;
    this.#isViewerBusy = false;
    this.#regulate();
  }

  #take(socket: WebSocket, data: RawData, isBinary: boolean): void {
    const { stream } = this.#shell;
    if (isBinary) {
      if (stream.writable && stream.writableLength < MAX_UNREAD_BYTES) stream.write(data);
      return;
    }
    const command = TerminalCommand.safeParse(parseJson(data.toString())).data;
    if (!command) dismiss(socket, { kind: 'failed', message: 'Send keys as binary, and as text only commands.' });
    else if (command.kind === 'resize') this.#shell.resize(command);
    else this.#isViewerBusy = command.kind === 'pause';
    this.#regulate();
  }

  /** A program that prints faster than its viewer reads is held up, and nothing else is. */
  #regulate(): void {
    if (this.#isViewerBusy || (this.#viewer?.bufferedAmount ?? 0) > MAX_UNSENT_BYTES) this.#shell.stream.pause();
    else this.#shell.stream.resume();
  }

  #keep(chunk: Buffer): void {
    const piece = chunk.subarray(-KEPT_BYTES);
    if (this.#size + piece.length > this.#kept.length) {
      this.#size = this.#kept.copy(this.#kept, 0, this.#size - KEPT_BYTES, this.#size);
    }
    this.#size += piece.copy(this.#kept, this.#size);
  }
}

function tell(socket: WebSocket, frame: TerminalFrame): void {
  socket.send(JSON.stringify(frame));
}

function dismiss(socket: WebSocket, end: TerminalEnd): void {
  tell(socket, end);
  socket.close();
}
