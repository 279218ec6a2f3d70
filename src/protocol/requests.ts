// What the host can ask of the guest. Each request opens a channel, which the guest closes with an `Answer`.
// The guest trusts these types. The host checks every answer and note against a schema of its own.

export interface Program {
  argv: [string, ...string[]];
  cwd: string;
  env: Record<string, string>;
}

export type Request =
  /** The heartbeat. A guest that hears none for a minute ends itself. */
  | { op: 'ping' }
  /** Listens on the sandbox's loopback, and opens an `egress` channel for each connection. */
  | { op: 'listen_for_egress'; port: number }
  /** The channel is a connection to this port of the sandbox's loopback. */
  | { op: 'connect'; port: number }
  /** The channel is a connection to this Unix socket. */
  | { op: 'connect_socket'; path: string }
  /** Answers with a `Listener` for each server. On the host's network, only those that the guest's programs started. */
  | { op: 'listening'; hasOwnNetwork: boolean; limit: number }
  /** Answers with a command that, given a host and a port, joins its input and output to them through the proxy. */
  | { op: 'tunnel_command'; proxyPort: number }
  /** Answers with a command that runs a script, given its path, on the guest's own Node. */
  | { op: 'runtime_command' }
  /** The channel is standard input and output. Answers with the exit code and the end of standard error. */
  | ({ op: 'exec' } & Program)
  /** The channel is a terminal. The program finds a second pipe, fed by `control` notes, on descriptor 3. */
  | ({ op: 'terminal' } & Program)
  | { op: 'stat'; path: string }
  | { op: 'read'; path: string; offset: number; length: number }
  /** The channel carries exactly `size` bytes. With fewer, nothing is written. `mode` is for a new file. */
  | { op: 'write'; path: string; size: number; mode?: number }
  | { op: 'list'; path: string; limit: number }
  | { op: 'remove'; path: string }
  | { op: 'remove_drafts'; path: string };

export type RequestOf<Op extends Request['op']> = Extract<Request, { op: Op }>;

export interface Listener {
  port: number;
  program: string;
}

export type Answer = { value: unknown } | { error: { code: string; message: string } };

/** From the host, on a terminal's channel. `probe` is answered by a note with a `TerminalWait`. */
export type TerminalNote =
  | { type: 'control'; text: string }
  | { type: 'signal'; signal: 'SIGINT' | 'SIGKILL'; to: 'foreground' | 'all' }
  | { type: 'probe' };

/** `reading`: a foreground process is blocked on the terminal. `watching`: it polls the terminal, among other things. */
export type TerminalWait = 'reading' | 'watching' | 'none';
