// A sign-in through a provider has three steps, and each may come to another replica: `start`, `receive` and `finish`.
// The last needs the secret of the browser that started and the ticket of the browser that brought the answer, so they
// must be one. That secret is not a cookie, since an agent's preview, on a neighbouring name or port, could set one.
import * as z from 'zod';
import type { SignInLink } from '../../api/setup.js';
import type { SignInProvider } from '../../api/team.js';
import { isJsonObject } from '../../events/json.js';
import { GloveboxError, messageOf } from '../../host/errors.js';
import { sha256 } from '../../host/hash.js';
import { revealControls, shorten } from '../../host/text.js';
import { ApiError } from '../errors.js';
import { Rate } from '../http/guard.js';
import type { Service } from '../service/service.js';
import { hideKeys } from '../service/settings/vault.js';
import { randomToken } from '../team/credentials.js';
import { Expiring } from './expiring.js';
import { Identity, type Provider, Question, textsIn } from './provider.js';
import { roleOf, type SignInSettings } from './settings.js';

const QUESTION_LASTS_MS = 15 * 60_000;
const ANSWER_LASTS_MS = 2 * 60_000;
/** In the audit log, whoever was not let in: the name that they gave may be somebody else's. No user can have this one. */
const STRANGER = '(unknown)';
const STALE = 'This sign-in is too old, has been used, or was not started here. Sign in again.';

/** `browser` is the hash of its secret. */
const Started = z.object({ provider: z.string(), browser: z.string() });
const Asked = Started.extend({ path: z.string(), question: Question.omit({ state: true }) });
const Answered = Started.extend({ outcome: z.union([Identity, z.object({ refusal: z.string() })]) });

export class SignIn {
  readonly origin: string;
  readonly #service: Service;
  readonly #settings: SignInSettings;
  readonly #providers: Map<string, Provider>;
  readonly #asked: Expiring<z.infer<typeof Asked>>;
  readonly #answered: Expiring<z.infer<typeof Answered>>;
  /** Anybody can be refused, and must not fill the disk that way. */
  readonly #strangers = new Rate(100, 1 / 60);

  /** Each protocol's library is loaded only if it is used. */
  static async open(service: Service, settings: SignInSettings): Promise<SignIn> {
    const { oidc, saml, origin } = settings;
    const providers = new Map<string, Provider>();
    if (oidc) providers.set('oidc', (await import('./oidc.js')).oidcProvider(oidc, origin, service.options.env));
    if (saml) {
      const used = new Expiring(service.home.store.records, 'sign-in-assertion', z.literal(true));
      providers.set('saml', (await import('./saml.js')).samlProvider(saml, origin, used));
    }
    return new SignIn(service, settings, providers);
  }

  private constructor(service: Service, settings: SignInSettings, providers: Map<string, Provider>) {
    this.origin = settings.origin;
    this.#service = service;
    this.#settings = settings;
    this.#providers = providers;
    this.#asked = new Expiring(service.home.store.records, 'sign-in-question', Asked);
    this.#answered = new Expiring(service.home.store.records, 'sign-in-answer', Answered);
  }

  list(): SignInProvider[] {
    return Array.from(this.#providers, ([name, { label }]) => ({ name, label }));
  }

  provider(name: string): Provider {
    const provider = this.#providers.get(name);
    if (provider) return provider;
    throw noProvider();
  }

  /** Gives the provider's page. `path` is the console's page to come back to. */
  async start(name: string, secret: string, path: string): Promise<string> {
    const provider = this.provider(name);
    const [state, question] = [randomToken(), { nonce: randomToken(), verifier: randomToken() }];
    const url = await provider.ask({ state, ...question }).catch((error: unknown) => {
      const cause = `${provider.label} cannot be used: ${this.#reason(error)}.`;
      throw new ApiError('unavailable', `${cause} Try again, or tell an admin.`);
    });
    const asked = { provider: name, browser: sha256(secret), path, question };
    await this.#asked.add(state, asked, Date.now() + QUESTION_LASTS_MS);
    return url;
  }

  /** Gives the console's page, with a ticket. A refusal is told at `finish` too, so that no link can put words there. */
  async receive(name: string, answer: URLSearchParams): Promise<string> {
    const provider = this.provider(name);
    const state = answer.get(provider.stateField) ?? '';
    const asked = await this.#asked.take(state);
    if (asked?.provider !== name) {
      await this.#noteRefusal(name, STALE);
      return `${this.origin}/#ticket=none`;
    }
    const outcome = await provider.check(answer, { state, ...asked.question }).catch(async (error: unknown) => {
      const cause = `The answer from ${provider.label} was refused: ${this.#reason(error)}.`;
      await this.#noteRefusal(name, cause);
      return { refusal: `${cause} Try again, or tell an admin.` };
    });
    const ticket = randomToken();
    await this.#answered.add(ticket, { provider: name, browser: asked.browser, outcome }, Date.now() + ANSWER_LASTS_MS);
    return `${this.origin}${asked.path}#ticket=${ticket}`;
  }

  async finish(ticket: string, secret: string): Promise<SignInLink> {
    const answered = await this.#answered.take(ticket);
    if (!answered) throw new ApiError('forbidden', STALE);
    const { provider, browser, outcome } = answered;
    if ('refusal' in outcome) throw new ApiError('forbidden', browser === sha256(secret) ? outcome.refusal : STALE);
    try {
      if (browser !== sha256(secret)) throw new GloveboxError('This sign-in began in another browser. Sign in again.');
      return await this.#admit(provider, outcome);
    } catch (error) {
      if (!(error instanceof GloveboxError)) throw error;
      await this.#noteRefusal(provider, error.message, outcome);
      throw new ApiError('forbidden', error.message);
    }
  }

  async #admit(provider: string, { name, subject, groups }: Identity): Promise<SignInLink> {
    const { access } = this.#service;
    const role = roleOf(groups, this.#settings);
    if (role) return access.vouchedLink(this.origin, { name, role, provider, subject });
    await access.users.disown({ name, provider, subject });
    const cause = `${shorten(name, 100)} is in no group that may use this Glovebox.`;
    throw new GloveboxError(`${cause} Ask an admin to add you to one, and sign in again.`);
  }

  async #noteRefusal(provider: string, reason: string, identity?: Identity): Promise<void> {
    if (!identity && this.#strangers.isSpent('')) return;
    if (!identity) this.#strangers.take('');
    const claimed =
      identity && ` The provider gave ${JSON.stringify({ name: identity.name, groups: identity.groups })}.`;
    const detail = reason + (claimed ?? '');
    await this.#service.access.audit.write({ user: STRANGER, action: 'refuseSignIn', target: provider, detail });
  }

  /** The libraries keep the particulars in an error's cause, and a provider's own words in its fields. */
  #reason(error: unknown): string {
    const { cause, error: code, error_description: description } = isJsonObject(error) ? error : {};
    const parts = [messageOf(cause instanceof Error ? cause : error), code, description];
    const text = hideKeys(textsIn(parts).join(': '), [this.#settings.oidc?.clientSecret]);
    return shorten(revealControls(text), 400).replace(/\.$/, '');
  }
}

export function noProvider(): ApiError {
  return new ApiError('not_found', 'No such identity provider is set up. GET /auth/providers lists them.');
}
