// The lines that open an account: what the agent works with, and what bounds it.
import type { Settings } from '../../events/settings.js';
import { counted, dollars, duration } from '../../host/text.js';

export function setUpLine({ agent, model, sandbox, mode, network }: Settings): string {
  const place = [sandbox.name, sandbox.ssh, sandbox.hostedUrl, sandbox.image].filter(Boolean);
  return joined([
    (!model || agent !== 'codeact') && agent,
    model?.name,
    `sandbox ${place.join(' ')}`,
    mode !== 'mount' && `mode ${mode}`,
    `network ${[network.mode, ...network.allowHosts].join(', ')}`,
  ]);
}

export function limitsLine({ limits, plan, confirmation, verify, secrets, checkpoints }: Settings): string {
  const bounds = joined([
    limits.iterations === null ? 'no step limit' : counted(limits.iterations, 'step'),
    limits.budget === null ? 'no budget' : dollars(limits.budget),
    limits.seconds === null ? 'no time limit' : duration(limits.seconds),
    plan && 'plan mode (read-only)',
    confirmation.mode !== 'never' && `confirm ${confirmation.mode}`,
    verify && `verify: ${verify.command}`,
    secrets.length > 0 && `secrets ${secrets.join(', ')}`,
    !checkpoints && 'no checkpoints',
  ]);
  return `Limits: ${bounds}`;
}

function joined(parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}
