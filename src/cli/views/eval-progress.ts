// At a terminal, one line that is drawn again. In a file or a pipe, a line for each result.
import type { EvaluationProgress } from '../../eval/evaluate.js';
import { outcomeOf } from '../../eval/report/wording.js';
import { counted, dollars, duration, shorten } from '../../host/text.js';
import { complain, print } from '../output.js';

const WIDTH = 20;
const ERASE = '\r\x1b[K';

export class ProgressBar {
  #isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  #drawn = '';

  show({ total, done, resolved, errors, cost, secondsLeft, result }: EvaluationProgress): void {
    const left = secondsLeft && done < total ? `${duration(Math.ceil(secondsLeft))} left` : '';
    const parts = [
      `${done}/${total}`,
      `${resolved} resolved`,
      errors > 0 && counted(errors, 'error'),
      dollars(cost),
      left,
    ];
    const standing = parts.filter(Boolean).join(', ');
    if (result) {
      const name = result.repeat > 1 ? `${result.id} (${result.repeat})` : result.id;
      const cause = result.error === undefined ? '' : `: ${shorten(result.error, 400)}`;
      this.clear();
      print(`${name}  ${outcomeOf(result)}${cause}`, result.resolved ? 'green' : cause ? 'yellow' : 'plain');
      print(this.#isLive ? '\n' : `  [${standing}]\n`);
    }
    const filled = Math.floor((done / total) * WIDTH);
    this.#draw(`${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ${standing}`);
  }

  warn(text: string): void {
    const drawn = this.#drawn;
    this.clear();
    complain(text);
    this.#draw(drawn);
  }

  clear(): void {
    if (this.#drawn) this.#draw('');
  }

  #draw(line: string): void {
    this.#drawn = line;
    if (this.#isLive) process.stderr.write(ERASE + line.slice(0, (process.stderr.columns || 80) - 1));
  }
}
