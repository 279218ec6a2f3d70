// Writes docs/reference.md out of the command line's table and the sources' constants.
import { GROUPS, OPTIONS } from '../../../src/choices/options.js';
import { LIMITS } from './limits.js';
import { COMMANDS } from './program.js';
import { PAGES, SDK_OPTIONS, VARIABLES } from './settings.js';
import { withNumbers } from './source.js';

const code = (text) => (text ? `\`${text}\`` : '');
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

/** Help gives a default as `(default: 3)`, or as `mount (default)`. */
export function splitDefault(help) {
  const [written, stated] = / \(default: ([^)]+)\)/.exec(help) ?? [];
  if (written) return { meaning: help.replace(written, ''), byDefault: stated };
  const marked = /(\w+) \(default[);]/.exec(help)?.[1];
  return { meaning: help.replace(' (default)', '').replace('(default; ', '('), byDefault: marked ?? '' };
}

function described(help, given) {
  const { meaning, byDefault } = splitDefault(help);
  const value = given ?? byDefault;
  // Flags, and what Markdown would take for emphasis or markup, are code.
  const marked = (text) => text.replace(/(?<![\w`])(?:--[a-z][a-z-]*|[*@~][\w./]*\w|[A-Z]+_[A-Z_]+)/g, code);
  return [marked(meaning), value.includes(' ') ? marked(value) : code(value)];
}

const isSetting = ({ helpGroupHeading: heading = '' }) => heading.slice(0, -1) in GROUPS;

/** Says which of the settings a command takes, in as few words as will do. */
function settingsOf(command) {
  const taken = OPTIONS.filter(({ name }) => command.options.some((flag) => isSetting(flag) && flag.name() === name));
  const flags = (options) => options.map(({ name }) => code(`--${name}`));
  const others = OPTIONS.filter((option) => !taken.includes(option));
  if (taken.length === 0) return '';
  if (others.length === 0) return ' It takes all the [settings](#settings).';
  if (others.length < 10) return ` It takes the [settings](#settings) but ${flags(others).join(', ')}.`;
  const parts = Object.entries(GROUPS).flatMap(([group, options]) => {
    const [inside, outside] = [taken, others].map((list) => options.filter((option) => list.includes(option)));
    if (inside.length <= outside.length) return flags(inside);
    return outside.length === 0 ? [group] : [`${group} (but ${flags(outside).join(', ')})`];
  });
  return ` Of the [settings](#settings) it takes ${parts.join(', ')}.`;
}

function usageOf(name, command) {
  const words = command.registeredArguments.map((argument) => {
    const word = `${argument.name().toUpperCase()}${argument.variadic ? '…' : ''}`;
    return argument.required ? word : `[${word}]`;
  });
  return [name, ...words].join(' ');
}

function commandRows() {
  return Array.from(COMMANDS, ([name, command]) => [
    code(usageOf(name, command)),
    `${capital(command.description())}.${settingsOf(command)}`,
  ]);
}

function flagRows() {
  return [...COMMANDS].flatMap(([name, { options }]) =>
    options
      .filter((flag) => !isSetting(flag))
      .map((flag, index) => {
        const [meaning, byDefault] = described(flag.description, flag.defaultValue);
        const written = code(flag.flags.replace(/[<>]/g, ''));
        return [index === 0 ? code(name) : '', written, meaning, flag.mandatory ? 'required' : byDefault];
      }),
  );
}

function settingRow({ name, value, help, variable }) {
  const flag = value ? code(`--${name} ${value}`) : `${code(`--${name}`)}, ${code(`--no-${name}`)}`;
  return [variable ? `${flag}, ${code(variable)}` : flag, ...described(help), code(SDK_OPTIONS[name])];
}

export function reference() {
  const settings = Object.entries(GROUPS).flatMap(([group, options]) => [
    `### ${group} settings`
      .replace('Limits', 'Limit')
      .replace('Approvals', 'Approval')
      .replace('Long runs', 'Condenser'),
    `See ${PAGES[group]}.`,
    table(['Flag', 'Meaning', 'Default', 'In the SDK'], options.map(settingRow)),
  ]);
  const limits = Object.entries(LIMITS).flatMap(([area, rows]) => [
    `### ${area}`,
    table(
      ['What', 'Limit'],
      rows.map((row) => row.map(withNumbers)),
    ),
  ]);
  const blocks = [
    '# Reference',
    '<!-- Made from the code: change that, and run `npx vitest run test/reference -u`. -->',
    '[Commands](#commands) · [Their flags](#flags) · [Settings](#settings) · [Variables](#variables) · [Limits](#limits)',
    '## Commands',
    table(['`glovebox …`', 'What it does'], commandRows()),
    '## Flags',
    'Every command also takes `-h, --help`, and `glovebox --version` prints the version.',
    table(['Command', 'Flag', 'Meaning', 'Default'], flagRows()),
    '## Settings',
    `Without its dashes, each flag is also a key of [the config file](command-line.md#settings) (but for \`workspace\`) and of an
[automation](automations.md#the-file), and most are keys of [a request to a server](server.md#what-a-request-may-do). In the SDK, a path is
one in [the options of a conversation](sdk.md#conversations). A TIME has a unit, as in \`90s\` or \`1h30m\`, and so has a SIZE, as in
\`500m\` or \`2g\`; the SDK takes seconds and bytes.`,
    ...settings,
    '## Variables',
    table(
      ['Variable', 'Meaning'],
      VARIABLES.map(({ names, meaning }) => [names.map(code).join(', '), meaning]),
    ),
    '## Limits',
    'These are fixed. An input that is past one is refused, unless its row says otherwise; output is cut. Each [benchmark](benchmarks.md)\nhas limits of its own.',
    ...limits,
  ];
  return `${blocks.join('\n\n')}\n`;
}
