/** What a sandbox needs of the user's secrets: to hand them in, and to mask them in output before any of it is cut. */
export interface SandboxSecrets {
  readonly variables: Record<string, string>;
  mask(text: string): string;
  stream(): { push(chunk: Buffer): Buffer; flush(): Buffer };
}

export const NO_SECRETS: SandboxSecrets = {
  variables: {},
  mask: (text) => text,
  stream: () => ({ push: (chunk) => chunk, flush: () => Buffer.alloc(0) }),
};
