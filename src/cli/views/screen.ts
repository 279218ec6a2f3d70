// Prints whole lines, blocks of them, and text that streams in, so that none runs into another.
import { counted } from '../../host/text.js';
import { print, type Style } from '../output.js';

export const INDENT = '  ';
const LAST_LINES = 10;

export class Screen {
  /** The kind of text that is streaming in. */
  #streaming: string | undefined;
  #isMidLine = false;

  line(text: string, style?: Style): void {
    this.endLine();
    print(`${text}\n`, style);
  }

  remark(text: string, style: Style = 'yellow'): void {
    this.line(`! ${text.replaceAll('\n', `\n${INDENT}`)}`, style);
  }

  /** Past `firstLines`, only the last few are shown. */
  block(
    lines: string[],
    margin: string,
    style: Style | ((line: string) => Style) = 'plain',
    firstLines = lines.length,
  ): void {
    const hidden = lines.length - firstLines - LAST_LINES;
    const gap = `… ${counted(hidden, 'more line')} (glovebox log ID --full)`;
    const shown = hidden > 1 ? lines.toSpliced(firstLines, hidden, gap) : lines;
    for (const line of shown) this.line(margin + line, typeof style === 'string' ? style : style(line));
  }

  /** False if there was nothing to show. */
  stream(kind: string, text: string): boolean {
    const isOpening = this.#streaming !== kind;
    const fresh = isOpening ? text.trimStart() : text;
    if (fresh === '') return false;
    if (isOpening) this.line('');
    this.#streaming = kind;
    const indented = (this.#isMidLine ? '' : INDENT) + fresh.replace(/\n(?!$)/g, `\n${INDENT}`);
    print(indented, kind === 'text' ? 'plain' : 'dim');
    this.#isMidLine = !fresh.endsWith('\n');
    return true;
  }

  endLine(): void {
    if (this.#isMidLine) print('\n');
    this.#isMidLine = false;
    this.#streaming = undefined;
  }
}
