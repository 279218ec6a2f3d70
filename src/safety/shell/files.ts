// The files that well-known programs write or delete, going by their arguments.
import { hasOption, operandsOf, optionValue, type Word } from './words.js';

export function writtenBy(program: string, args: Word[]): Word[] {
  const named = (option: RegExp) => {
    const word = optionValue(args, option);
    return word && word.value !== '-' ? [word] : [];
  };
  switch (program) {
    case 'tee':
    case 'mv':
      return operandsOf(args);
    case 'touch':
    case 'truncate':
      return operandsOf(args, '-s -r -d -t');
    case 'cp':
    case 'ln':
    case 'install':
      return [...operandsOf(args).slice(-1), ...named(/^(?:-t|--target-directory)$/)];
    case 'sed': {
      if (!hasOption(args, '-i', '--in-place')) return [];
      // BSD's `-i ''` has an empty operand. Without -e or -f, the first operand is the script.
      const operands = operandsOf(args, '-e -f --expression --file').filter(({ value }) => value !== '');
      return hasOption(args, '-e', '-f', '--expression', '--file') ? operands : operands.slice(1);
    }
    case 'curl':
      return named(/^(?:-[a-zA-Z]*o|--output)$/);
    case 'wget':
      return named(/^(?:-[a-z]*O|--output-document)$/);
    case 'dd':
      return named(/^of$/);
    default:
      return [];
  }
}

export function deletedBy(program: string, args: Word[]): { word: Word; isRecursive: boolean }[] {
  const operands = operandsOf(args);
  // What is moved to /tmp is gone with the sandbox.
  const isThrownAway = program === 'mv' && /^\/(?:tmp|dev)(?:\/|$)/.test(operands.at(-1)?.value ?? '');
  if (isThrownAway) return operands.slice(0, -1).map((word) => ({ word, isRecursive: false }));
  if (!/^(?:rm|unlink|rimraf)$/.test(program)) return [];
  const isRecursive = program === 'rimraf' || hasOption(args, '-r', '-R', '--recursive');
  return operands.map((word) => ({ word, isRecursive }));
}
