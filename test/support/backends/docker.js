import { DEBIAN, startEngine, whyNoEngine } from '../engines.js';

export const whyNot = whyNoEngine;
export const start = async () => ({ ...(await startEngine('docker')), settings: { name: 'docker', image: DEBIAN } });
