// What each user has used: one record a day, under `MONTH/USER/DAY`.
import * as z from 'zod';
import { type UsageQuery, type UsageReport, UsageRow } from '../../api/team.js';
import type { Charge } from '../../conversation/folds/metrics.js';
import { UsageError } from '../../host/errors.js';
import { Collection, type Records } from '../../store/records.js';
import { DAY_MS } from './credentials.js';

/** For one user and day. Further ones are counted together. */
const MAX_MODELS = 100;
const MAX_DAYS = 366;
const OTHER = 'other';

const Day = z.object({ conversations: z.number(), rows: z.array(UsageRow) });
type Day = z.infer<typeof Day>;
const NOTHING: Day = { conversations: 0, rows: [] };

export class Usage {
  readonly #days: Collection<Day>;

  constructor(records: Records) {
    this.#days = new Collection(records, 'usage', Day);
  }

  /** False, with nothing counted, if that would be more than `most` today. */
  async addConversations(user: string, count: number, most = Number.POSITIVE_INFINITY): Promise<boolean> {
    let fits = true;
    await this.#days.update(keyOf(user), (day = NOTHING) => {
      fits = day.conversations + count <= most;
      return fits ? { ...day, conversations: day.conversations + count } : day;
    });
    return fits;
  }

  async addCharge(user: string, { model = OTHER, usage, cost }: Omit<Charge, 'type'>): Promise<void> {
    const tokens = { promptTokens: usage?.prompt ?? 0, completionTokens: usage?.completion ?? 0 };
    const row = { user, model, calls: 1, ...tokens, cost: cost ?? 0, unpricedCalls: cost === undefined ? 1 : 0 };
    await this.#days.update(keyOf(user), (day = NOTHING) => {
      const hasRoom = day.rows.length < MAX_MODELS || day.rows.some((each) => each.model === model);
      return { ...day, rows: summed([...day.rows, hasRoom ? row : { ...row, model: OTHER }]) };
    });
  }

  async soFar(user: string): Promise<{ conversationsPerDay: number; dollarsPerDay: number; dollarsPerMonth: number }> {
    const key = keyOf(user);
    const days = await this.#days.list({ prefix: key.slice(0, -2), limit: 31 });
    const today = days.find((day) => day.key === key)?.value ?? NOTHING;
    const dollarsOf = (rows: UsageRow[]) => rows.reduce((sum, { cost }) => sum + cost, 0);
    return {
      conversationsPerDay: today.conversations,
      dollarsPerDay: dollarsOf(today.rows),
      dollarsPerMonth: dollarsOf(days.flatMap(({ value }) => value.rows)),
    };
  }

  /** The costliest first. */
  async report({ user, to = dateOf(Date.now()), from = `${to.slice(0, 7)}-01` }: UsageQuery): Promise<UsageReport> {
    const length = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
    if (!(length >= 1 && length <= MAX_DAYS)) throw new UsageError(`Ask for 1 to ${MAX_DAYS} days, with from first.`);
    const dates = new Set(Array.from({ length }, (_, index) => dateOf(Date.parse(from) + index * DAY_MS)));
    const rows: UsageRow[] = [];
    for (const month of new Set(Array.from(dates, (date) => date.slice(0, 7)))) {
      for await (const { key, value } of this.#days.all({ prefix: user ? `${month}/${user}/` : `${month}/` })) {
        if (dates.has(`${month}-${key.slice(-2)}`)) rows.push(...value.rows);
      }
    }
    return { from, to, rows: summed(rows).sort((one, other) => other.cost - one.cost) };
  }
}

function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

function keyOf(user: string): string {
  const date = dateOf(Date.now());
  return `${date.slice(0, 7)}/${user}/${date.slice(8)}`;
}

/** One row for each user and model. */
function summed(rows: UsageRow[]): UsageRow[] {
  const sums = new Map<string, UsageRow>();
  for (const row of rows) {
    const key = `${row.user} ${row.model}`;
    const sum = { ...row };
    for (const name of ['calls', 'promptTokens', 'completionTokens', 'cost', 'unpricedCalls'] as const) {
      sum[name] += sums.get(key)?.[name] ?? 0;
    }
    sums.set(key, sum);
  }
  return [...sums.values()];
}
