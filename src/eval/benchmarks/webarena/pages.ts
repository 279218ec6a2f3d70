// Reads what a task should have changed, from the sites' pages and from the shop's API.
import * as z from 'zod';
import { GloveboxError, UsageError } from '../../../host/errors.js';
import type { Trial } from '../../benchmark.js';
import { gotoCall, pageValue, perform, probe } from '../../browsing.js';
import { addressOf, type Target } from './records.js';

/** The account that the authors' image of the shop comes with. */
const SHOP_ADMIN = { username: 'admin', password: 'admin1234' };
const SHOP_MS = 60_000;
const LATEST_ORDER =
  'searchCriteria[sortOrders][0][field]=created_at&searchCriteria[sortOrders][0][direction]=DESC&searchCriteria[pageSize]=1';
/** A text area's HTML has no tags, so this only decodes entities. A new document is under no page's policy. */
const UNESCAPE = `(text) => Object.assign(document.implementation.createHTMLDocument().createElement('textarea'), { innerHTML: text }).value`;

const Orders = z.object({ items: z.array(z.object({ increment_id: z.coerce.number() })) });
const Reviews = z.array(z.object({ nickname: z.string(), ratings: z.array(z.object({ percent: z.number() })) }));

export interface Visit {
  trial: Trial;
  sites: Map<string, string>;
}

/** The Python functions that records name, each with at most one argument that matters. */
const FUNCTIONS: Record<string, (argument: string, visit: Visit) => Promise<string>> = {
  async reddit_get_post_url(_, { trial }) {
    const url = await currentUrl(trial);
    const post = /^https?:\/\/[^/]+\/f\/[^/?#]+\/[^/?#]+/.exec(url)?.[0];
    return post ? `${post}/` : url;
  },
  async shopping_get_latest_order_url(_, visit) {
    const [order] = Orders.parse(await askShop(`V1/orders?${LATEST_ORDER}`, visit)).items;
    return `${addressOf('shopping', visit.sites)}/sales/order/view/order_id/${order?.increment_id}/`;
  },
  shopping_get_sku_latest_review_author: async (sku, visit) => (await latestReview(sku, visit))?.nickname ?? '',
  shopping_get_sku_latest_review_rating: async (sku, visit) =>
    String((await latestReview(sku, visit))?.ratings[0]?.percent ?? ''),
  gitlab_get_project_memeber_role: (account, { trial }) =>
    textAt(
      trial,
      `document.querySelectorAll('td.col-max-role span')[
        [...document.querySelectorAll("td[data-label='Account'] span.gl-avatar-labeled-sublabel")]
          .findIndex((label) => label.outerText === ${JSON.stringify(`@${account}`)})
      ].outerText`,
    ),
};

export async function currentUrl(trial: Trial): Promise<string> {
  return String(await pageValue(trial, 'location.href'));
}

export async function readTarget({ url, locator, prep_actions = [] }: Target, visit: Visit): Promise<string> {
  const { trial } = visit;
  if (url !== 'last') await perform(trial, gotoCall(url.startsWith('func:') ? await call(url, visit) : url));
  if (locator.startsWith('func:')) return call(locator, visit);
  for (const expression of prep_actions) await probe(trial, { expression });
  return textAt(trial, locator.trim() || 'document.documentElement.outerHTML');
}

/** A locator that finds nothing means that the page is not as it should be. */
async function textAt(trial: Trial, locator: string): Promise<string> {
  const expression = `(${UNESCAPE})(String((() => ${locator.replace(/;$/, '')})() ?? 'None'))`;
  return String((await probe(trial, { expression })).value ?? '');
}

function call(written: string, visit: Visit): Promise<string> {
  const [, name = '', inside = ''] = /^func:\s*(\w+)\((.*)\)\s*$/.exec(written) ?? [];
  const own = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (!own) throw new UsageError(`"${written}" is not one of WebArena's functions. Leave this task out.`);
  return own(/['"](.*)['"]/.exec(inside)?.[1] ?? '', visit);
}

async function latestReview(sku: string, visit: Visit): Promise<z.infer<typeof Reviews>[number] | undefined> {
  return Reviews.parse(await askShop(`V1/products/${encodeURIComponent(sku)}/reviews`, visit)).at(-1);
}

async function askShop(path: string, { trial, sites }: Visit): Promise<unknown> {
  async function send(rest: string, init: RequestInit): Promise<unknown> {
    const url = `${addressOf('shopping', sites)}/rest/${rest}`;
    const signal = AbortSignal.any([trial.signal, AbortSignal.timeout(SHOP_MS)]);
    const response = await fetch(url, { ...init, signal, redirect: 'manual' });
    if (!response.ok) throw new GloveboxError(`The shop answered ${response.status} for ${url}.`);
    return response.json();
  }
  const token = await send('default/V1/integration/admin/token', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(SHOP_ADMIN),
  });
  return send(path, { headers: { authorization: `Bearer ${token}` } });
}
