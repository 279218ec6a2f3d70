// Keeps automations, their runs and their deliveries in the store's records, for any number of processes.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { type Receipt, receiptsIn } from '../conversation/receipts.js';
import { parseJson } from '../events/json.js';
import type { Accepted } from '../forge/forge.js';
import { UsageError } from '../host/errors.js';
import { shorten } from '../host/text.js';
import { Collection, type RecordChange, type Records } from '../store/records.js';
import { Notice, Run, Standing } from './record.js';

const KIND = 'automation';
/** A forge sends again for a few days at most. */
const DELIVERY_MS = 30 * 24 * 3_600_000;
const KEPT_RUNS = 1000;

export class NoSuchAutomation extends UsageError {
  constructor(name: string) {
    super(`There is no automation "${shorten(name, 64)}". \`glovebox automation list\` shows them.`);
  }
}

/** It cannot be done as things stand. */
export class AutomationConflict extends UsageError {}

export class Book {
  readonly standings: Collection<Standing>;
  readonly runs: Collection<Run>;
  readonly notices: Collection<Notice>;
  readonly deliveries: Collection<{ time: number }>;
  /** Those that a standing lists as unread. */
  readonly webhooks: Collection<Accepted>;
  /** Those of the conversations of open runs. */
  readonly receipts: Collection<Receipt>;
  readonly #records: Records;

  constructor(records: Records) {
    this.#records = records;
    this.standings = new Collection(records, KIND, Standing);
    this.runs = new Collection(records, 'automation-run', Run);
    this.notices = new Collection(records, 'automation-notice', Notice);
    this.receipts = receiptsIn(records);
    const Delivery = z.object({ time: z.number() });
    this.deliveries = new Collection(records, 'automation-delivery', Delivery);
    const Webhook = z.object({ headers: z.record(z.string(), z.string()), payload: z.string() });
    this.webhooks = new Collection(records, 'automation-webhook', Webhook);
  }

  async standing(name: string): Promise<Standing> {
    const standing = await this.standings.get(name);
    if (!standing) throw new NoSuchAutomation(name);
    return standing;
  }

  /**
   * `work` edits the standing and adds other changes. All of it is stored at once, or `work` is called again because
   * another writer came between.
   */
  async change<Result>(
    name: string,
    work: (standing: Standing, changes: RecordChange[]) => Result | Promise<Result>,
  ): Promise<Result> {
    for (;;) {
      const expected = await this.#records.get(KIND, name);
      if (expected === undefined) throw new NoSuchAutomation(name);
      const standing = Standing.safeParse(parseJson(expected)).data ?? (await this.standing(name));
      const before = JSON.stringify(standing);
      const changes: RecordChange[] = [];
      const result = await work(standing, changes);
      const own = { ...this.standings.change(name, standing), expected };
      if ((own.json === before && changes.length === 0) || (await this.#records.write([own, ...changes])))
        return result;
    }
  }

  run(name: string, id: string): Promise<Run | undefined> {
    return this.runs.get(`${name}/${id}`);
  }

  saving(run: Run): RecordChange {
    return this.runs.change(`${run.automation}/${run.id}`, run);
  }

  /** Newest first. */
  async history(name: string, limit: number, cursor?: string): Promise<Run[]> {
    const after = cursor === undefined ? undefined : `${name}/${cursor}`;
    return (await this.runs.list({ prefix: `${name}/`, after, descending: true, limit })).map(({ value }) => value);
  }

  deliveryKey(name: string, delivery: string): string {
    return `${name}/${createHash('sha256').update(delivery).digest('base64url')}`;
  }

  /** Forgets old deliveries, and the runs before the last thousand. */
  async prune({ name, open }: Standing, now: number): Promise<void> {
    for await (const { key, value } of this.deliveries.all({ prefix: `${name}/` })) {
      if (now - value.time > DELIVERY_MS) await this.deliveries.delete(key);
    }
    let count = 0;
    for await (const { key, value } of this.runs.all({ prefix: `${name}/`, descending: true })) {
      if (++count > KEPT_RUNS && !open.some(({ id }) => id === value.id)) await this.runs.delete(key);
    }
  }

  /** With all that belongs to it. `check` may refuse. */
  async remove(name: string, check: (standing: Standing) => void): Promise<void> {
    for (;;) {
      const expected = await this.#records.get(KIND, name);
      check(await this.standing(name));
      const changes: RecordChange[] = [{ ...this.standings.change(name, undefined), expected }];
      for (const collection of [this.runs, this.notices, this.deliveries, this.webhooks]) {
        for await (const { key } of collection.all({ prefix: `${name}/` })) {
          changes.push(collection.change(key, undefined));
        }
      }
      if (await this.#records.write(changes)) return;
    }
  }
}
