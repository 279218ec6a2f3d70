// The few calls that we make to Kubernetes' API, in one namespace.
import { request as plainRequest } from 'node:http';
import { type RequestOptions, request as secureRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { parseJson } from '../../../events/json.js';
import { codeOf, GloveboxError, messageOf } from '../../../host/errors.js';
import { shorten } from '../../../host/text.js';
import type { Access } from './kubeconfig.js';

const ANSWER_WITHIN_MS = 30_000;
const GROUPS = {
  pods: 'api/v1',
  persistentvolumeclaims: 'api/v1',
  events: 'api/v1',
  networkpolicies: 'apis/networking.k8s.io/v1',
};
type Resource = keyof typeof GROUPS;

const FIXES: [RegExp, string][] = [
  [
    /quota/i,
    "Raise the namespace's quota, ask for less with --memory, --cpus or --kube-storage, or run `glovebox gc`.",
  ],
  [/cannot \w+ resource/, 'Grant the rights that docs/kubernetes.md lists.'],
  [/^Unauthorized/, 'Sign in to the cluster again, and check that kubectl works for you.'],
  [/namespaces? ".*" not found/, 'Make that namespace, or name another with --kube-namespace.'],
  [/RuntimeClass/, 'Choose a --runtime from "kubectl get runtimeclasses".'],
];
const Failure = z.object({ message: z.string() });

/** The API answered, and said no. */
export class Refusal extends GloveboxError {
  readonly status: number;

  /** `purpose` ends the sentence "Kubernetes refused to …". */
  constructor(purpose: string, status: number, body: string) {
    const said = shorten(Failure.safeParse(parseJson(body)).data?.message ?? (body.trim() || `status ${status}`), 1000);
    const fix = FIXES.find(([sign]) => sign.test(said))?.[1] ?? "Try again, or ask the cluster's operator.";
    super(`Kubernetes refused to ${purpose}: ${said}\n${fix}`);
    this.status = status;
  }
}

const unless =
  (status: number) =>
  (error: unknown): undefined => {
    if (error instanceof Refusal && error.status === status) return undefined;
    throw error;
  };

export class Cluster {
  readonly context: string | undefined;
  readonly namespace: string;
  /** Names it in messages. */
  readonly address: string;
  #access: Access;

  constructor(access: Access, namespace = access.namespace) {
    this.#access = access;
    this.context = access.context;
    this.namespace = namespace;
    this.address = `${access.context ?? 'cluster'}/${namespace}`;
  }

  /** Undefined if there is none. */
  async get<Value>(resource: Resource, name: string, schema: z.ZodType<Value>, signal?: AbortSignal) {
    const url = this.urlOf(resource, name);
    const found = await this.#call(`get ${resource}`, 'GET', url, { signal }).catch(unless(404));
    return found === undefined ? undefined : this.#check(schema, found);
  }

  async list<Value>(resource: Resource, query: Record<string, string>, item: z.ZodType<Value>, signal?: AbortSignal) {
    const url = this.urlOf(resource);
    url.search = String(new URLSearchParams(query));
    const found = await this.#call(`list ${resource}`, 'GET', url, { signal });
    return this.#check(z.object({ items: z.array(item) }), found).items;
  }

  /** False if one of that name is there already. It is never given up half way, so that nothing is left unknown. */
  async create(resource: Resource, body: object): Promise<boolean> {
    const made = await this.#call(`create ${resource}`, 'POST', this.urlOf(resource), { body }).catch(unless(409));
    return made !== undefined;
  }

  /** Does not wait until it is gone. */
  async delete(resource: Resource, name: string): Promise<void> {
    await this.#call(`delete ${resource}`, 'DELETE', this.urlOf(resource, name), {}).catch(unless(404));
  }

  urlOf(resource: Resource, ...names: string[]): URL {
    const path = ['namespaces', this.namespace, resource, ...names].map(encodeURIComponent).join('/');
    return new URL(`${this.#access.server.replace(/\/+$/, '')}/${GROUPS[resource]}/${path}`);
  }

  async requestOptions() {
    const { token, cert, key } = await this.#access.credentials();
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    return { ...this.#access.tls, cert, key, headers };
  }

  unreachable(error: unknown): GloveboxError {
    return new GloveboxError(
      `Kubernetes at ${new URL(this.#access.server).host} could not be reached: ${messageOf(error)}. ` +
        'Check that "kubectl get pods" works.',
    );
  }

  async #call(purpose: string, method: string, url: URL, { body, signal }: { body?: object; signal?: AbortSignal }) {
    const given = await this.requestOptions();
    const headers = { ...given.headers, accept: 'application/json', 'content-type': 'application/json' };
    const options = { ...given, headers, method, signal, timeout: ANSWER_WITHIN_MS };
    const attempt = () => send(url, options, body && JSON.stringify(body));
    // The server may just have closed a kept connection. Every object has a name, so no call has its effect twice.
    const answer = await attempt()
      .catch((error: unknown) => (codeOf(error) === 'ECONNRESET' ? attempt() : Promise.reject(error)))
      .catch((error: unknown) => Promise.reject(signal?.aborted ? signal.reason : this.unreachable(error)));
    if (answer.status >= 300) throw new Refusal(purpose, answer.status, answer.body);
    return parseJson(answer.body) ?? null;
  }

  #check<Value>(schema: z.ZodType<Value>, answer: unknown): Value {
    const result = schema.safeParse(answer);
    if (result.success) return result.data;
    throw this.unreachable("its answer is not Kubernetes'");
  }
}

function send(url: URL, options: RequestOptions, body: string | undefined): Promise<{ status: number; body: string }> {
  return new Promise((resolve, reject) => {
    const request = (url.protocol === 'http:' ? plainRequest : secureRequest)(url, options, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject);
    });
    request.on('timeout', () => request.destroy(new Error('it did not answer in time')));
    request.on('error', reject).end(body);
  });
}
