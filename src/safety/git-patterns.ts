// Git's acts that lose work or reach outward.
import type { Assessment } from '../events/confirmation.js';
import { afterOptions, hasOption, operandsOf, type Word } from './shell/words.js';

const OUTWARD: Assessment = { risk: 'high', reason: 'It sends commits to another repository.' };
const DISCARDS: Assessment = { risk: 'high', reason: 'It discards uncommitted work.' };
const ERASES: Assessment = { risk: 'high', reason: 'It erases branches, stashes or history.' };
const CHANGES: Assessment = { risk: 'medium', reason: "It changes git's history, settings or checked-out files." };
const FETCHES: Assessment = { risk: 'medium', reason: 'It downloads a repository.' };
const OPAQUE: Assessment = { risk: 'unknown', reason: 'What git would run cannot be seen.' };
const NAMES_A_PROGRAM = /^(?:alias\.|core\.(?:sshcommand|hookspath|fsmonitor))/i;

export function rateGit(allArgs: Word[]): Assessment | undefined {
  const [verb, ...args] = afterOptions(allArgs, '-C -c --git-dir --work-tree --namespace');
  const settings = verb?.value === 'config' ? allArgs : allArgs.slice(0, -args.length - 1);
  if (verb?.isComputed || settings.some(({ value }) => NAMES_A_PROGRAM.test(value))) return OPAQUE;
  const has = (...options: string[]) => hasOption(args, ...options);
  const operands = operandsOf(args);
  const first = operands[0]?.value ?? '';
  const ifHolds = (condition: boolean, assessment: Assessment) => (condition ? assessment : undefined);
  const isSweeping = operands.some(({ value }) => /^(?:\.\.?$|:\/|\*)|\/$/.test(value));

  switch (verb?.value) {
    case 'push':
    case 'send-email':
    case 'send-pack':
      return ifHolds(!has('--dry-run'), OUTWARD);
    case 'subtree':
    case 'lfs':
      return ifHolds(
        operands.some(({ value }) => value === 'push'),
        OUTWARD,
      );
    case 'reset':
      return has('--hard') ? DISCARDS : CHANGES;
    case 'clean':
      return ifHolds(!has('-n', '--dry-run'), DISCARDS);
    case 'restore':
      if (has('-S', '--staged') && !has('-W', '--worktree')) return undefined;
      return isSweeping ? DISCARDS : CHANGES;
    case 'checkout':
    case 'switch':
      if (isSweeping || has('-f', '--force', '--discard-changes')) return DISCARDS;
      return ifHolds(!has('-b', '-c'), CHANGES);
    case 'rm':
      return has('-r') && !has('--cached') ? DISCARDS : CHANGES;
    case 'worktree':
      return ifHolds(first === 'remove' && has('-f', '--force'), DISCARDS);
    case 'branch':
      return ifHolds(has('-D', '-M', '-f', '--force'), ERASES);
    case 'stash':
      return /^(?:drop|clear)$/.test(first) ? ERASES : ifHolds(!/^(?:list|show)$/.test(first), CHANGES);
    case 'reflog':
      return ifHolds(/^(?:expire|delete)$/.test(first), ERASES);
    case 'gc':
      return ifHolds(has('--prune'), ERASES);
    case 'filter-branch':
    case 'filter-repo':
    case 'update-ref':
    case 'prune':
      return ERASES;
    case 'rebase':
      return has('-x', '--exec') ? OPAQUE : CHANGES;
    case 'commit':
      return ifHolds(has('--amend'), CHANGES);
    case 'config':
    case 'remote':
      return ifHolds(operands.length > 1, CHANGES);
    case 'submodule':
    case 'bisect':
      return ifHolds(/^(?:foreach|run)$/.test(first), OPAQUE);
    case 'clone':
    case 'fetch':
    case 'pull':
      return FETCHES;
    default:
      return undefined;
  }
}
