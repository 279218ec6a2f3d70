import { DEBIAN, startEngine, whyNoEngine } from '../engines.js';

export const whyNot = whyNoEngine;
export const start = async () => ({ ...(await startEngine('podman')), settings: { name: 'podman', image: DEBIAN } });
