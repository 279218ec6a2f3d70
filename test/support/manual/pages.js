// The manual's pages, taken apart by a real Markdown parser.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { ROOT } from '../cli.js';

const markdown = new MarkdownIt({ html: true });
const inDocs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));

/** As GitHub makes it. */
function anchorOf({ children }) {
  const text = children.map(({ content }) => content).join('');
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');
}

function read(path) {
  const tokens = markdown.parse(readFileSync(join(ROOT, path), 'utf8'), {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  const headings = tokens.filter((_, index) => tokens[index - 1]?.type === 'heading_open').map(anchorOf);
  const earlier = (anchor, index) => headings.slice(0, index).filter((each) => each === anchor).length;
  return {
    path,
    anchors: headings.map((anchor, index) => (earlier(anchor, index) ? `${anchor}-${earlier(anchor, index)}` : anchor)),
    links: inline.flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? []),
    spans: inline.filter(({ type }) => type === 'code_inline').map(({ content }) => content),
    // An indented block is taken for commands.
    blocks: tokens
      .filter(({ type }) => type === 'fence' || type === 'code_block')
      .map(({ type, info, content, map }) => ({
        page: path,
        place: `${path}:${map[0] + 1}`,
        language: type === 'fence' ? info : 'sh',
        code: content,
      })),
  };
}

export const PAGES = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...inDocs.map((name) => `docs/${name}`)].map(read);
export const BLOCKS = PAGES.flatMap(({ blocks }) => blocks);

/** The arguments of each `glovebox` line in a block of shell commands. */
export function commandsIn(code) {
  return code
    .replaceAll('\\\n', ' ')
    .split('\n')
    .flatMap((line) => {
      const rest = /^(?:\w+=\S+ )*glovebox (.*)/.exec(line)?.[1];
      const words = rest?.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
      const end = words.findIndex((word) => /^[#|>&]/.test(word));
      const args = words
        .slice(0, end === -1 ? undefined : end)
        .map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
      return rest === undefined ? [] : [args];
    });
}
