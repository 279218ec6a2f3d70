// How a stream of bytes is cut into events.
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';

export interface Framing {
  /** Whether a body that starts with a bracket is one whole reply, and not a stream. */
  hasDocuments: boolean;
  splitter(onEvent: (data: string) => void): Splitter;
}

interface Splitter {
  feed(bytes: Buffer): void;
  end(): void;
}

export const serverSentEvents: Framing = {
  hasDocuments: true,
  splitter(onEvent) {
    const decoder = new StringDecoder();
    const parser = createParser({ onEvent: ({ data }) => onEvent(data) });
    return {
      feed: (bytes) => parser.feed(decoder.write(bytes)),
      end: () => parser.feed('\n\n'),
    };
  },
};

export const jsonLines: Framing = {
  hasDocuments: false,
  splitter(onEvent) {
    const decoder = new StringDecoder();
    let unfinished = '';
    return {
      feed(bytes) {
        const lines = decoder.write(bytes).split('\n');
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? '';
        for (const line of lines) onEvent(line.trim());
      },
      end: () => onEvent(unfinished.trim()),
    };
  },
};
