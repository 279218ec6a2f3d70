// The keys that encrypt what is stored. The first one encrypts, and each can decrypt what it once did.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { linkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, GloveboxError, UsageError } from '../../host/errors.js';
import { type Environment, stateFolder } from '../../host/folders.js';
import { sha256 } from '../../host/hash.js';
import { writePrivateFile } from '../../host/whole-files.js';
import { readText } from '../service/state-file.js';

const CIPHER = 'aes-256-gcm';
const TAG = { authTagLength: 16 };
const MIN_CHARACTERS = 32;
const MAX_KEYS = 100;

interface Key {
  id: string;
  bytes: Buffer;
}

export class Keyring {
  /** Where the operator finds the keys. */
  readonly source: string;
  readonly #given: string | undefined;
  /** A file that the operator has named is never made by us. */
  readonly #isNamed: boolean;
  #known: Key[] = [];

  constructor(env: Environment) {
    const { GLOVEBOX_SECRET_KEY: given, GLOVEBOX_SECRET_KEY_FILE: file } = env;
    this.#given = given?.trim() || undefined;
    this.#isNamed = Boolean(this.#given || file);
    this.source = this.#given ? 'GLOVEBOX_SECRET_KEY' : file || join(stateFolder(env), 'server', 'secret-key');
    if (this.#isNamed) this.#read();
  }

  get isVariable(): boolean {
    return this.#given !== undefined;
  }

  /** `place` is bound into it, so that one record's text is of no use in another. */
  seal(text: string, place: string): string {
    // Read anew, since another process may have rotated it.
    const key = this.#read()[0] ?? this.#makeFirst();
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, key.bytes, nonce, TAG).setAAD(Buffer.from(place));
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return [key.id, ...[nonce, body, cipher.getAuthTag()].map((bytes) => bytes.toString('base64url'))].join('.');
  }

  open(sealed: string, place: string): string {
    const [id, nonce = '', body = '', tag = ''] = sealed.split('.');
    const key = this.#known.find((each) => each.id === id) ?? this.#read().find((each) => each.id === id);
    if (!key) {
      throw new GloveboxError(
        `The stored secrets were encrypted with a key that is not in ${this.source}. Put that key back, after any newer one.`,
      );
    }
    try {
      const decipher = createDecipheriv(CIPHER, key.bytes, Buffer.from(nonce, 'base64url'), TAG);
      decipher.setAAD(Buffer.from(place)).setAuthTag(Buffer.from(tag, 'base64url'));
      return Buffer.concat([decipher.update(body, 'base64url'), decipher.final()]).toString();
    } catch {
      throw new GloveboxError(`The encrypted record ${place} is damaged. Restore a backup.`);
    }
  }

  /** Puts a new key first in the file. The old ones stay, since backups need them. */
  addKey(): void {
    const earlier = this.#texts();
    if (earlier.length >= MAX_KEYS) throw new UsageError(`${this.source} has ${MAX_KEYS} keys. Remove the oldest.`);
    writePrivateFile(this.source, `${[newKey(), ...earlier].join('\n')}\n`);
  }

  #texts(): string[] {
    const texts = (this.#given ?? readText(this.source) ?? '').split(/[\s,]+/).filter(Boolean);
    const isWrong = texts.some((text) => text.length < MIN_CHARACTERS) || texts.length > MAX_KEYS;
    if (!isWrong && (texts.length > 0 || !this.#isNamed)) return texts;
    throw new UsageError(
      `${this.source} must hold 1 to ${MAX_KEYS} keys of at least ${MIN_CHARACTERS} random characters, the newest ` +
        'first. Make one with: openssl rand -hex 32',
    );
  }

  #read(): Key[] {
    this.#known = this.#texts().map((text) => {
      const bytes = Buffer.from(hkdfSync('sha256', text, '', 'glovebox records', 32));
      return { id: sha256(bytes).slice(0, 12), bytes };
    });
    return this.#known;
  }

  /** By a link, so that of two processes which start together only one makes it. */
  #makeFirst(): Key {
    const draft = `${this.source}.${randomBytes(6).toString('hex')}`;
    writePrivateFile(draft, `${newKey()}\n`);
    try {
      linkSync(draft, this.source);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(draft);
    }
    const [key] = this.#read();
    if (key) return key;
    throw new GloveboxError(`${this.source} is empty. Put the key back, or remove the file to have a new one made.`);
  }
}

function newKey(): string {
  return randomBytes(32).toString('hex');
}
