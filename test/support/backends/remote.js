import { startSshd, whyNoSshd } from '../sshd.js';

export const whyNot = whyNoSshd;
export const start = () => startSshd();
