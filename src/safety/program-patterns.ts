// Programs that are risky by their name, or by a verb or an option after it.
import type { Assessment, Risk } from '../events/confirmation.js';
import { hasOption, operandsOf, type Word } from './shell/words.js';

interface Pattern {
  risk: Risk;
  /** Completes a sentence that starts with the program's name. */
  does: string;
  programs: RegExp;
  when(args: Word[]): boolean;
}

const PACKAGERS = 'npm|pnpm|yarn|bun|pip[\\d.]*|pipx|uv|poetry|pdm|hatch|flit|twine|cargo|gem|bundle|go|dotnet';
const SYSTEM_PACKAGERS = 'apt|apt-get|dnf|yum|apk|brew|conda|mamba|micromamba';
const CLOUDS = 'kubectl|helm|terraform|tofu|pulumi|aws|gcloud|gsutil|az|gh|glab|fly|vercel|netlify|heroku|wrangler';
const CLOUD_VERBS =
  '(?:create|delete|terminate|put|update)(?:-[\\w-]+)?|apply|destroy|deploy|up|install|upgrade|uninstall|patch|' +
  'scale|drain|exec|rm|rb|cp|mv|sync|merge|close|comment|review|edit|upload|set|publish';
const LOOPBACK = /^(?:https?:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::[\w${}]+)?(?:[/?]|$)/;

/** The first that fits decides. */
const PATTERNS: Pattern[] = [
  pattern('high', 'raises privileges', 'sudo|doas|su|pkexec|chroot|nsenter|setcap'),
  pattern('high', 'lets a program run as its owner', 'chmod', holds(/^(?:[ugoa]*[+=][rwx]*s|0?[2467]\d{3}$)/)),
  pattern('high', 'changes the rights of a whole tree', 'chmod|chown|chgrp', holds(/^(?:\/|~\/?|\/[a-z]+\/?)$/)),
  pattern('high', 'overwrites disks or data', 'mkfs(?:\\.\\w+)?|mkswap|[sc]?fdisk|parted|wipefs|blkdiscard|shred'),
  pattern('high', 'changes the system', 'shutdown|reboot|halt|poweroff|iptables|nft|user(?:add|del|mod)|passwd'),
  pattern('high', 'changes the system', 'u?mount|crontab', (args) => args.some(({ value }) => value !== '-l')),
  pattern('high', 'changes the system', 'systemctl|service', verb('stop|restart|disable|enable|mask')),
  pattern('high', 'publishes', PACKAGERS, verb('publish|unpublish|deprecate|upload|push|yank', 1)),
  pattern('high', 'publishes', 'npm|pnpm|yarn|make|mvnw?|gradlew?', verb('publish|deploy')),
  pattern('high', 'publishes or deletes data', 'docker|podman', verb('push|prune')),
  pattern('high', 'deletes volumes', 'docker|podman|docker-compose', deletesVolumes),
  pattern('high', 'leaves its container', 'docker|podman', holds(/^--privileged|^\/:|docker\.sock/)),
  pattern('high', 'changes a remote service', CLOUDS, (args) => verb(CLOUD_VERBS)(args) && !onlyLooks(args)),
  pattern('high', 'changes a remote service', 'gh|glab', (args) => verb('api')(args) && writesToApi(args)),
  pattern('high', 'reaches another machine', 'ssh|scp|sftp|ftp|telnet|nc|ncat|netcat|socat|rclone|sendmail', isRemote),
  pattern('high', 'copies to another machine, or deletes', 'rsync', holds(/^[\w.@-]+:|^--del|^--remove/)),
  pattern('high', 'sends data out', 'curl|wget|https?', (args) => sendsData(args) && isRemote(args)),
  pattern('high', 'erases a database', 'dropdb'),
  pattern(
    'high',
    'erases data',
    'psql|mysql|sqlite3|redis-cli',
    holds(/\b(?:drop |truncate |delete from|flush(?:all|db))/i),
  ),
  pattern('unknown', 'has a verb that is computed', `${PACKAGERS}|${CLOUDS}`, (args) => args[0]?.isComputed === true),
  pattern('medium', 'downloads', 'curl|wget|https?|aria2c', isRemote),
  pattern(
    'medium',
    'changes packages',
    `${PACKAGERS}|${SYSTEM_PACKAGERS}`,
    verb('install|uninstall|i|ci|add|remove|get|sync|update|upgrade'),
  ),
  pattern('medium', 'ends processes', 'kill|pkill|killall'),
  pattern('medium', 'overwrites data', 'dd|truncate'),
  pattern('medium', 'acts outside the workspace', `docker|podman|${CLOUDS}`),
];

export function rateProgram(program: string, args: Word[]): Assessment | undefined {
  const found = PATTERNS.find(({ programs, when }) => programs.test(program) && when(args));
  return found && { risk: found.risk, reason: `${program} ${found.does}.` };
}

function pattern(risk: Risk, does: string, programs: string, when: Pattern['when'] = () => true): Pattern {
  return { risk, does, programs: new RegExp(`^(?:${programs})$`), when };
}

function holds(text: RegExp): Pattern['when'] {
  return (args) => args.some(({ value }) => text.test(value));
}

/** Among the first `reach` operands, and one further for each option, since its value looks like an operand. */
function verb(verbs: string, reach = 3): Pattern['when'] {
  const holdsVerb = holds(new RegExp(`^(?:${verbs})$`));
  return (args) => {
    const operands = operandsOf(args);
    return holdsVerb(operands.slice(0, reach + args.length - operands.length));
  };
}

function deletesVolumes(args: Word[]): boolean {
  return (verb('down')(args) && hasOption(args, '-v', '--volumes')) || (verb('volume')(args) && verb('rm')(args));
}

/** In `kubectl get deploy` the second word is a noun. */
function onlyLooks(args: Word[]): boolean {
  return /^(?:get|describe|logs|explain)$/.test(operandsOf(args, '-n --namespace --context')[0]?.value ?? '');
}

/** Talking to a server that the agent itself started is ordinary testing. */
function isRemote(args: Word[]): boolean {
  const operands = operandsOf(args, '-d -H -F -o -u --data --data-raw --data-binary --json --header --output');
  const addresses = operands.filter(({ value }) => /^(?:\w+:\/\/|\$)/.test(value) || LOOPBACK.test(value));
  return addresses.length === 0 || addresses.some(({ value }) => !LOOPBACK.test(value));
}

function sendsData(args: Word[]): boolean {
  const sending = /^(?:-[sSLfkiv]*[dFT]|--(?:data|form|json|upload-file|post-|body-))/;
  return holds(sending)(args) || holds(/^(?:-\w*X|--(?:request|method)=)?(?:POST|PUT|PATCH|DELETE)$/i)(args);
}

function writesToApi(args: Word[]): boolean {
  return sendsData(args) || hasOption(args, '-f', '--field', '--raw-field', '--input');
}
