// Reads calls as Python writes them, with literals for arguments. Nothing is ever evaluated.
import { shorten } from '../../host/text.js';
import { ToolError } from '../tool.js';

type Scalar = string | number | boolean | null;
type Literal = Scalar | Scalar[];

export interface WrittenCall {
  name: string;
  positional: Literal[];
  named: [string, Literal][];
}

const GAP = /(?:\s|#.*)*/y;
const BETWEEN_CALLS = /(?:[\s;,]|#.*|```(?:\w+(?=\s))?)*/y;
const NAME = /[a-z_]\w*/iy;
const KEYWORD = /[a-z_]\w*(?=\s*=)/iy;
const NUMBER = /[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy;
/** A postcode or a card's number, of which a number would lose digits. */
const DIGITS_AS_TEXT = /^(?:0\d+|\d{16,})$/;
const OPENING_QUOTE = /r?(?:"""|'''|"|')/y;
/** Small models leave the quotes off. */
const BARE_REF = /(?:f\d+)?e\d+\b/y;
const CONSTANT = /(?:true|false|none|null)\b/iy;
const ESCAPE = /\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(00(?:0\p{AHex}|10)\p{AHex}{4})|(\r?\n|[\\'"ntrbf]))/gu;
const ESCAPED: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', '\n': '', '\r\n': '' };

export function readCalls(code: string): WrittenCall[] {
  return new Reader(code).calls();
}

class Reader {
  readonly #code: string;
  #at = 0;

  constructor(code: string) {
    this.#code = code;
  }

  calls(): WrittenCall[] {
    const calls: WrittenCall[] = [];
    for (this.#take(BETWEEN_CALLS); this.#at < this.#code.length; this.#take(BETWEEN_CALLS)) calls.push(this.#call());
    return calls;
  }

  #call(): WrittenCall {
    const call: WrittenCall = { name: this.#take(NAME) ?? this.#fail('a call'), positional: [], named: [] };
    if (!this.#skip('(')) this.#fail('"("');
    this.#items(')', () => {
      const keyword = this.#take(KEYWORD);
      if (keyword && this.#skip('=')) call.named.push([keyword, this.#literal()]);
      else if (call.named.length > 0) this.#fail('a named argument');
      else call.positional.push(this.#literal());
    });
    return call;
  }

  #items(closing: string, readItem: () => void): void {
    while (!this.#skip(closing)) {
      readItem();
      if (this.#skip(closing)) return;
      if (!this.#skip(',')) this.#fail(`"," or "${closing}"`);
    }
  }

  #literal(): Literal {
    const closing = this.#skip('[') ? ']' : this.#skip('(') ? ')' : undefined;
    if (!closing) return this.#scalar();
    const list: Scalar[] = [];
    this.#items(closing, () => list.push(this.#scalar()));
    return list;
  }

  #scalar(): Scalar {
    const opening = this.#take(OPENING_QUOTE);
    if (opening) return this.#string(opening);
    const number = this.#take(NUMBER);
    if (number) return DIGITS_AS_TEXT.test(number) ? number : Number(number);
    const constant = this.#take(CONSTANT)?.toLowerCase();
    if (constant) return constant.startsWith('n') ? null : constant === 'true';
    return this.#take(BARE_REF) ?? this.#fail('a string in quotes, a number, True or False');
  }

  #string(opening: string): string {
    const quote = opening.replace('r', '');
    const start = this.#at;
    let end = start;
    while (!this.#code.startsWith(quote, end)) {
      if (end >= this.#code.length) this.#fail(`a string that ends in ${quote}`);
      end += this.#code[end] === '\\' ? 2 : 1;
    }
    this.#at = end + quote.length;
    const written = this.#code.slice(start, end);
    if (opening !== quote) return written;
    return written.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, letter: string = '') => {
      const digits = byte ?? short ?? long;
      return digits ? String.fromCodePoint(Number.parseInt(digits, 16)) : (ESCAPED[letter] ?? letter);
    });
  }

  #skip(sign: string): boolean {
    this.#take(GAP);
    const isThere = this.#code[this.#at] === sign;
    if (isThere) this.#at += 1;
    return isThere;
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const [found] = pattern.exec(this.#code) ?? [];
    this.#at += found?.length ?? 0;
    return found;
  }

  #fail(expected: string): never {
    const line = this.#code.slice(0, this.#at).split('\n').length;
    const [rest = ''] = this.#code.slice(this.#at).split('\n', 1);
    throw new ToolError(
      `Line ${line}: expected ${expected}, at ${rest ? `\`${shorten(rest, 60)}\`` : 'its end'}. No call was made. ` +
        'This is not Python: write only calls with literal arguments, such as click("e12").',
    );
  }
}
