// A guest that the test plays, frame by frame, behind a real `Sandbox`.
import { PassThrough, Writable } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { encodeFrame, FrameDecoder } from '../../src/protocol/frames.ts';
import { openSandbox } from './sandbox.js';
import { scratch } from './scratch.js';

/** `payload` is bytes, or a value to send as JSON. */
export function frame(kind, channel, payload = Buffer.alloc(0)) {
  const bytes = Buffer.isBuffer(payload) ? payload : Buffer.from(JSON.stringify(payload));
  return encodeFrame({ kind, channel, payload: bytes });
}

const PROPER_ANSWERS = { ping: null, listen_for_egress: null, tunnel_command: ['true'] };

/** It starts properly and answers pings, unless `isSilent`. Any other request goes to `onRequest(request, id, guest)`. */
export function fakeGuest({ onRequest = () => {}, isSilent = false, ...options } = {}) {
  const guest = { isSilent, isReading: true, starts: 0, onFrame: () => {} };

  function receive(received) {
    guest.onFrame(received);
    if (received.kind !== 'open' || guest.isSilent) return;
    const request = JSON.parse(received.payload);
    if (request.op in PROPER_ANSWERS)
      guest.send(frame('close', received.channel, { value: PROPER_ANSWERS[request.op] }));
    else onRequest(request, received.channel, guest);
  }

  async function attach() {
    const decoder = new FrameDecoder();
    const output = new PassThrough();
    const input = new Writable({
      write(chunk, _encoding, done) {
        if (!guest.isReading) return;
        for (const received of decoder.decode(chunk)) receive(received);
        done();
      },
    });
    Object.assign(guest, { output, input, isReading: true, starts: guest.starts + 1 });
    guest.send = (...frames) => output.destroyed || output.write(Buffer.concat(frames));
    const explainFailure = async () => 'The fake guest did not start.';
    return {
      handle: 'fake',
      input,
      output,
      env: {},
      registries: [],
      warnings: [],
      explainFailure,
      stop: async () => {},
    };
  }

  /** Sends the frames of each round as fast as the host takes them, until it hangs up. */
  guest.flood = async (rounds, framesOf) => {
    const { output } = guest;
    for (let round = 0; round < rounds && !output.destroyed; round++) {
      guest.send(...framesOf(round));
      do await turn();
      while (output.readableLength > 0 && !output.destroyed);
    }
  };

  const backend = { name: 'fake', isolated: true, description: '', attach };
  return { guest, sandbox: openSandbox(scratch(), { backend, network: { mode: 'none' }, ...options }) };
}
