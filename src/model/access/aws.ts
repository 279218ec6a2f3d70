// Bedrock's address, and Signature Version 4 from the usual variables.
import { UsageError } from '../../host/errors.js';
import type { Environment } from '../../host/folders.js';
import { keyIn } from '../options.js';
import type { Credentials, Door } from './access.js';
import { placeIn } from './place.js';

export const aws: Door = {
  address(given, _model, env) {
    if (given) return given;
    const region = regionIn(env);
    if (!region) throw new UsageError('Bedrock needs a region. Set AWS_REGION, such as us-east-1.');
    return new URL(`https://bedrock-runtime.${region}.amazonaws.com`);
  },
  signIn: { variables: 'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY', find },
};

function regionIn(env: Environment): string | undefined {
  return placeIn(env, ['AWS_REGION_NAME', 'AWS_REGION', 'AWS_DEFAULT_REGION']);
}

function find(base: URL, env: Environment): Credentials | undefined {
  const accessKeyId = keyIn(env.AWS_ACCESS_KEY_ID, 'AWS_ACCESS_KEY_ID')?.value;
  const secretAccessKey = keyIn(env.AWS_SECRET_ACCESS_KEY, 'AWS_SECRET_ACCESS_KEY')?.value;
  const sessionToken = keyIn(env.AWS_SESSION_TOKEN, 'AWS_SESSION_TOKEN')?.value;
  if (!accessKeyId || !secretAccessKey) return undefined;
  const region = /bedrock-runtime(?:-fips)?\.([\w-]+)\./.exec(base.hostname)?.[1] ?? regionIn(env) ?? 'us-east-1';
  const identity = { accessKeyId, secretAccessKey, sessionToken, region, service: 'bedrock', cache: new Map() };
  return {
    source: 'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY',
    // AWS answers a wrong signature by repeating the request, session token and all.
    secrets: () => [secretAccessKey, sessionToken ?? ''],
    async headers(url, body) {
      const { AwsV4Signer } = await import('aws4fetch');
      const signed = await new AwsV4Signer({ ...identity, method: 'POST', url: url.href, body }).sign();
      return Object.fromEntries(signed.headers);
    },
  };
}
