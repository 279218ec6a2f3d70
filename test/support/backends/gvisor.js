import { DEBIAN, startEngine, whyNoEngine } from '../engines.js';

export const onlyByName = true;
export const lacks = {
  'a stop ends every process': 'the host cannot see its processes',
  'a command that passes the memory limit is told so, and the conversation goes on':
    'the whole sandbox is killed, and the model is told at the next start',
  'a command that reaches the limit on processes is told so': 'that limit is refused',
};
export const whyNot = whyNoEngine;
export const start = async () => ({
  ...(await startEngine('docker')),
  settings: { name: 'docker', image: DEBIAN, runtime: 'runsc' },
});
