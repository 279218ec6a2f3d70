// Which key a model gets. A key belongs to one provider at one address, and whoever names another address gets none.
import type { Account, ModelTest, NewKey, ServerInfo, Stored, TestResult } from '../../../api/setup.js';
import type { Choices } from '../../../choices/options.js';
import type { Reply } from '../../../events/reply.js';
import type { ModelSettings } from '../../../events/settings.js';
import { messageOf, UsageError } from '../../../host/errors.js';
import type { Environment } from '../../../host/folders.js';
import { shorten } from '../../../host/text.js';
import { Model } from '../../../model/model.js';
import { type Bounds, keyIn, parseBaseUrl } from '../../../model/options.js';
import { PROVIDERS, type Provider, parseModelName } from '../../../model/providers.js';
import { think } from '../../../tools/think.js';
import { ApiError } from '../../errors.js';
import { boundsFor } from '../../team/reach.js';
import { type Rules, refusal } from '../../team/rules.js';
import { refuseMask, type Vault } from './vault.js';

const TEST_SECONDS = 60;
const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;

export class Models {
  readonly #vault: Vault;
  readonly #operator: Choices;
  readonly #env: Environment;
  readonly #rules: Rules | undefined;

  constructor(vault: Vault, operator: Choices, env: Environment, rules?: Rules) {
    this.#vault = vault;
    this.#rules = rules;
    this.#operator = operator;
    this.#env = { ...env, LLM_BASE_URL: undefined };
  }

  /** With `key`, that one is used. */
  open({ name, fallback, ...options }: ModelSettings, key?: string): Model {
    const { provider } = parseModelName(name);
    const baseUrl = options.baseUrl ?? (key ? undefined : this.#onlyAddress(provider));
    if (key?.trim() === '') throw new UsageError('The key is blank. Paste it again.');
    const bounds = this.#boundsOf(name, provider, baseUrl);
    const apiKey = key ?? this.#storedKey(provider, baseUrl);
    const env = apiKey ? { ...this.#env, LLM_API_KEY: undefined } : this.#environmentFor(provider, baseUrl);
    const hasKey = apiKey || env.LLM_API_KEY || env[provider.key];
    if (!(hasKey || baseUrl || provider.keyIsOptional || provider.door?.signIn)) {
      throw new ApiError('model_not_ready', `There is no key for ${name}. Store one in the settings.`);
    }
    return new Model(name, {
      ...options,
      baseUrl,
      apiKey,
      keySource: 'the settings',
      env,
      bounds,
      fallback: fallback && this.open(fallback),
    });
  }

  /** What a shared key pays for must count against a spending quota, unless an admin has chosen that very model. */
  async checkPriced({ name, access, settings }: Model, ownKeys: readonly { key: string }[] = []): Promise<void> {
    if (!this.#rules?.hasSpendingQuota) return;
    if (settings.fallback) await this.checkPriced(this.open(settings.fallback), ownKeys);
    const used = access.credentials?.secrets();
    const isOwn = [...this.#vault.contents.keys, ...ownKeys].some(({ key }) => used?.includes(key));
    if (!used || isOwn || this.#rules.namesModel(name)) return;
    const { id, provider } = parseModelName(name);
    const { listingFor } = await import('../../../model/prices.js');
    if (listingFor(id, provider.prices, access.base.href)) return;
    throw new ApiError(
      'forbidden',
      `The price of ${shorten(name, 100)} is not known, so your spending quota cannot count it. Choose another ` +
        "model, store a key of your own, or ask an admin to name it in the policy's models.",
    );
  }

  get providers(): ServerInfo['providers'] {
    return Array.from(PROVIDERS, ([name, provider]) => {
      const baseUrl = this.#onlyAddress(provider);
      const env = this.#storedKey(provider, baseUrl) ? undefined : this.#environmentFor(provider, baseUrl);
      const hasKey = !env || Boolean(env.LLM_API_KEY || env[provider.key]);
      return { name, url: provider.url, needsKey: !provider.keyIsOptional, hasKey };
    });
  }

  setKey({ key, ...account }: NewKey): Promise<Stored> {
    refuseMask(key);
    const value = keyIn(key, 'the request')?.value;
    if (!value) throw new UsageError('The key is blank. Paste it again.');
    return this.#vault.change(({ keys }) => ({ keys: [...keysBut(keys, account), { ...account, key: value }] }));
  }

  deleteKey(account: Account): Promise<Stored> {
    return this.#vault.change(({ keys }) => ({ keys: keysBut(keys, account) }));
  }

  async test(
    { model: name, baseUrl, key }: ModelTest,
    left: AbortSignal,
    charge: (reply: Reply) => Promise<void>,
  ): Promise<TestResult> {
    const model = this.open({ name, baseUrl, retries: 0, timeoutSeconds: TEST_SECONDS }, key);
    const request = {
      system: 'This is a test of your connection.',
      tools: [think],
      messages: [{ role: 'user' as const, text: 'Call the think tool with the thought "ready".' }],
    };
    try {
      const reply = await model.complete(request, { signal: left });
      await charge(reply);
      const hasCalled = reply.parts.some(({ type }) => type === 'call');
      const how = hasCalled ? 'and called a tool' : 'but called no tool. An agent needs a model that can';
      return { ok: true, message: `${name} answered, ${how}.` };
    } catch (error) {
      return { ok: false, message: this.#vault.redact(messageOf(error), [key]) };
    }
  }

  #storedKey(provider: Provider, baseUrl: string | undefined): string | undefined {
    const address = addressOf(provider, baseUrl);
    return this.#vault.keys.find((account) => isAccount(account, provider, address))?.key;
  }

  /** The operator's variables, less those that belong to another address. */
  #environmentFor(provider: Provider, baseUrl: string | undefined): Environment {
    const address = addressOf(provider, baseUrl);
    const { model, baseUrl: operatorsUrl, fallbackModel, fallbackBaseUrl } = this.#operator;
    const isProviderOf = (name: string) => parseModelName(name).provider === provider;
    const isOperators = model ? isProviderOf(model) : operatorsUrl !== undefined;
    if (isOperators && addressOf(provider, operatorsUrl) === address) return this.#env;
    if (fallbackModel && isProviderOf(fallbackModel.name) && addressOf(provider, fallbackBaseUrl) === address) {
      return { ...this.#env, LLM_API_KEY: this.#env.LLM_FALLBACK_API_KEY };
    }
    if (address === addressOf(provider, undefined)) return { ...this.#env, LLM_API_KEY: undefined };
    // A cloud's credentials are also found in files, which no choice of variables would keep back.
    if (provider.door?.signIn) throw new ApiError('model_not_ready', 'Store a key for that address in the settings.');
    return Object.fromEntries(Object.entries(this.#env).filter(([name]) => PROXY_VARIABLE.test(name)));
  }

  /** A provider that is known at just one address needs no `base-url`. */
  #onlyAddress(provider: Provider): string | undefined {
    const { model, baseUrl } = this.#operator;
    const known = this.#vault.keys.filter((account) => PROVIDERS.get(account.provider) === provider);
    const urls = known.map((account) => account.baseUrl);
    if (model && parseModelName(model).provider === provider) urls.push(baseUrl);
    else if (this.#env[provider.key]) urls.push(undefined);
    return new Set(urls).size === 1 ? urls[0] : undefined;
  }

  /** For a member. Throws if the policy does not allow the model or its address. */
  #boundsOf(name: string, provider: Provider, baseUrl: string | undefined): Bounds | undefined {
    const rules = this.#rules;
    if (!rules) return undefined;
    rules.checkModel(name);
    const address = addressOf(provider, baseUrl);
    const { endpoints } = rules.policy;
    const isChosen = endpoints?.includes(address) || this.#isSetUp(provider, address, rules.defaults);
    if (endpoints && !isChosen) throw refusal("that model's address", endpoints);
    const allows = (other: string) => other === name || rules.allowsModel(other);
    // A cloud has no address of its own: the operator's variables give it.
    if (!address) return { ...boundsFor(allows, undefined, this.#env), addressesOf: undefined, variables: {} };
    return boundsFor(allows, isChosen ? address : undefined, this.#env);
  }

  /** Whether the operator or an admin has chosen that address for the provider. */
  #isSetUp(provider: Provider, address: string, defaults: Choices): boolean {
    const named = [this.#operator, defaults].flatMap(({ model, baseUrl, fallbackModel, fallbackBaseUrl }) => [
      ...(model ? [{ model, baseUrl }] : baseUrl ? [{ baseUrl }] : []),
      ...(fallbackModel ? [{ model: fallbackModel.name, baseUrl: fallbackBaseUrl }] : []),
    ]);
    const isIt = ({ model, baseUrl }: Choices) =>
      (!model || parseModelName(model).provider === provider) && addressOf(provider, baseUrl) === address;
    const hasVariable = Boolean(this.#env[provider.key]) && address === addressOf(provider, undefined);
    const keys = this.#vault.common?.keys ?? [];
    return hasVariable || named.some(isIt) || keys.some((account) => isAccount(account, provider, address));
  }
}

function keysBut(keys: NewKey[], { provider: name, baseUrl }: Account): NewKey[] {
  const provider = PROVIDERS.get(name);
  if (!provider) throw new UsageError(`The providers are ${[...PROVIDERS.keys()].join(', ')}. Choose one of them.`);
  const address = addressOf(provider, baseUrl);
  return keys.filter((account) => !isAccount(account, provider, address));
}

function addressOf(provider: Provider, baseUrl: string | undefined): string {
  const url = baseUrl?.trim() || provider.url;
  return url ? parseBaseUrl('The model', url).href.replace(/\/+$/, '') : '';
}

function isAccount(account: Account, provider: Provider, address: string): boolean {
  return PROVIDERS.get(account.provider) === provider && addressOf(provider, account.baseUrl) === address;
}
