// The words of a command, and its options however they are spelt.

export interface Word {
  /** Without quotes and escapes. */
  value: string;
  /** It holds a variable, a substitution or a wildcard, so the program may get something else. */
  isComputed: boolean;
}

export function literal(value: string): Word {
  return { value, isComputed: false };
}

export function isOption({ value }: Word): boolean {
  return value.length > 1 && value.startsWith('-');
}

/** Finds `-f` in `-rf` too, and `--force` in `--force=yes` and in its abbreviation `--forc`. */
export function hasOption(args: readonly Word[], ...options: string[]): boolean {
  for (const { value } of args) {
    if (value === '--') return false;
    const name = /^--[\w-]+|^-[A-Za-z]+/.exec(value)?.[0];
    if (name && options.some((option) => spells(name, option))) return true;
  }
  return false;
}

function spells(name: string, option: string): boolean {
  if (name.startsWith('--')) return option.startsWith(name);
  return option.length === 2 ? name.includes(option.charAt(1)) : name === option;
}

/** `valued` names, with spaces between, the options that take the next word. */
export function operandsOf(args: readonly Word[], valued = ''): Word[] {
  const end = args.findIndex(({ value }) => value === '--');
  return args.filter((word, at) => (end >= 0 && at > end) || !(isOption(word) || takesValue(args[at - 1], valued)));
}

/** The words from the first operand on. */
export function afterOptions(args: readonly Word[], valued = ''): Word[] {
  let at = 0;
  for (let word = args[at]; word && isOption(word); word = args[at]) {
    at += takesValue(word, valued) ? 2 : 1;
    if (word.value === '--') break;
  }
  return args.slice(at);
}

function takesValue(word: Word | undefined, valued: string): boolean {
  if (!word || !isOption(word)) return false;
  const lastOfCluster = /^-[A-Za-z]{2,3}$/.test(word.value) ? `-${word.value.at(-1)}` : word.value;
  return valued.split(' ').includes(lastOfCluster);
}

/** The value of the first option that fits: the next word, or what follows its `=`. */
export function optionValue(args: readonly Word[], option: RegExp): Word | undefined {
  for (const [at, word] of args.entries()) {
    const [name = ''] = word.value.split('=', 1);
    if (!option.test(name)) continue;
    return name === word.value ? args[at + 1] : { ...word, value: word.value.slice(name.length + 1) };
  }
  return undefined;
}
