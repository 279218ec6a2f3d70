// Runs a script on the far machine with the user's own ssh, settings and agent.
import { spawn } from 'node:child_process';
import { delimiter } from 'node:path';
import { GloveboxError, messageOf, UsageError } from '../../../host/errors.js';
import { findProgram, passesThrough, pathEntries, routeTo } from '../../../host/programs.js';
import { lastCharacters } from '../../../host/text.js';
import type { Here, Machine, Session } from './machine.js';

/** Nothing is asked, nothing of ours is forwarded, and no shared connection is left behind. Host keys are as set. */
const OPTIONS = [
  ...['BatchMode=yes', 'ForwardAgent=no', 'ForwardX11=no', 'ClearAllForwardings=yes', 'Tunnel=no'],
  ...['GSSAPIDelegateCredentials=no', 'RequestTTY=no', 'RemoteCommand=none', 'EscapeChar=none', 'ControlMaster=no'],
];
/** `SendEnv` in the user's settings would pass these on. */
const MODEL_KEYS = /^LLM_.*KEY$|_API_KEY$/;

/** `address` is `[USER@]HOST[:PORT]`. */
export function overSsh(address: string, here: Here): Machine {
  destinationOf(address);
  return {
    address,
    root: '$HOME/.local/share/glovebox-remote',
    run: (script) => runThere(address, here, script),
    advise: (stderr) => adviceOnSsh(address, stderr),
  };
}

export function destinationOf(address: string): string[] {
  const [, user = '', host, bracketed, port] =
    /^(\w[\w.@-]*@)?(?:(\w[\w.-]*)|\[([\w:.%]+)\])(?::(\d{1,5}))?$/.exec(address) ?? [];
  if (!host && !bracketed) throw new UsageError(`"${address}" is not a machine. Write --ssh [USER@]HOST[:PORT].`);
  return [...(port ? ['-p', port] : []), user + (host ?? bracketed)];
}

function runThere(address: string, { hostEnv, workspace }: Here, script: string): Session {
  const program = findProgram('ssh', hostEnv, workspace);
  if (!program) throw new GloveboxError('The sandbox "remote" needs ssh, and none is on PATH. Install OpenSSH.');
  // ssh finds a ProxyCommand on PATH.
  const path = pathEntries(hostEnv).filter((entry) => {
    const route = routeTo(entry);
    return route && !passesThrough(route, workspace);
  });
  const variables = Object.entries(hostEnv).filter(([name]) => !MODEL_KEYS.test(name));
  const env = { ...Object.fromEntries(variables), PATH: path.join(delimiter) };
  const args = [...OPTIONS.flatMap((option) => ['-o', option]), ...destinationOf(address), `exec sh -c '${script}'`];
  // Detached, so that Ctrl-C at a terminal reaches only us.
  const child = spawn(program, args, { cwd: '/', env, detached: true });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = lastCharacters(stderr + text, 2000);
  });
  child.stdin.on('error', () => {});
  const ended: Session['ended'] = new Promise((resolve) => {
    child.on('error', (error) => resolve({ code: null, stderr: messageOf(error) }));
    child.on('close', (code) => resolve({ code, stderr }));
    // A ProxyCommand may outlive ssh, and keep its pipes open.
    child.on('exit', (code) => setTimeout(() => resolve({ code, stderr }), 500).unref());
  });
  return { stdin: child.stdin, stdout: child.stdout, kill: () => void child.kill('SIGKILL'), ended };
}

function adviceOnSsh(address: string, stderr: string): string {
  const ssh = `ssh ${destinationOf(address).join(' ')}`;
  const fixes: [RegExp, string][] = [
    [/IDENTIFICATION HAS CHANGED/, 'Its host key has changed. Find out why before you remove the old one.'],
    [/Host key verification failed/, `Run "${ssh}" once, and check and accept its host key.`],
    [/Permission denied \(|authentication failures/, 'No password is asked for. Use ssh-add or ssh-copy-id.'],
    [/Could not resolve/, 'Check the name given to --ssh.'],
    [/refused|timed out|unreachable|No route/, 'Check that the machine is up, and that sshd listens on that port.'],
    [/tar: (command )?not found/, 'Install tar there.'],
    [
      /No space left|quota exceeded|Read-only file/,
      'Make room in the home folder there, and check that it is writable.',
    ],
  ];
  const fix = fixes.find(([sign]) => sign.test(stderr))?.[1] ?? `Check that "${ssh} sh -c true" works.`;
  return `The sandbox on ${address} could not be started: ${stderr.trim() || 'ssh ended without a message.'}\n${fix}`;
}
