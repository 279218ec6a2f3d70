// What OpenHands' clients expect of a conversation and our log has no place for: one small file each, with no secret.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { JsonObject } from '../../events/json.js';
import { writePrivateFile } from '../../host/whole-files.js';
import { readState } from '../service/state-file.js';
import { Policy, Uuid } from './requests.js';

const Card = z.object({
  /** A UUID, which the client may have chosen. */
  id: z.string(),
  ours: z.string(),
  agent: JsonObject,
  workingDir: z.string(),
  /** By the purpose of a model's call. */
  usageIds: z.record(z.string(), z.string()),
  messageSuffix: z.string().optional(),
  streams: z.boolean(),
  policy: Policy.optional(),
  analyzer: JsonObject.optional(),
  /** What Python imports when it attaches. */
  modules: z.record(z.string(), z.string()),
  title: z.string().optional(),
  tags: z.record(z.string(), z.string()),
});
export type Card = z.infer<typeof Card>;

export class Cards {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get ids(): string[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return names.flatMap((name) => /^([\da-f-]{36})\.json$/.exec(name)?.[1] ?? []);
  }

  get(id: string): Card | undefined {
    return Uuid.safeParse(id).success ? readState(this.#fileOf(id), Card) : undefined;
  }

  put(card: Card): void {
    writePrivateFile(this.#fileOf(card.id), JSON.stringify(card));
  }

  remove(id: string): void {
    rmSync(this.#fileOf(id), { force: true });
  }

  #fileOf(id: string): string {
    return join(this.#folder, `${usualForm(id)}.json`);
  }
}

export function usualForm(uuid: string): string {
  const digits = uuid.toLowerCase().replaceAll('-', '');
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
