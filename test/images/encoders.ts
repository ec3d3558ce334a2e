import type { Pixels } from '../../lib/images/types';

export function encodePnm({ data, width, height, channels }: Pixels, white = 255, text = false) {
  const samples = Array.from(data, (value) => Math.round((value * white) / 255));
  const kind = (channels === 1 ? 2 : 3) + (text ? 0 : 3);
  const bytes = white > 255 ? samples.flatMap((value) => [value >> 8, value & 255]) : samples;
  return Buffer.concat([
    Buffer.from(`P${kind}\n# a comment\n${width} ${height}\n${white}\n`),
    text ? Buffer.from(samples.join(' ')) : Buffer.from(bytes),
  ]);
}

// Grey pixels get a palette, RGB 24 bits and RGBA 32. Headers above 40 bytes hold colour masks.
export function encodeBmp(
  pixels: Pixels,
  { headerSize = 40, topDown = false, masks = false } = {},
) {
  const { data, width, height, channels } = pixels;
  const stride = Math.ceil((width * channels) / 4) * 4;
  const start = 14 + headerSize + (channels === 1 ? 1024 : 0);
  const file = Buffer.alloc(start + stride * height);
  file.write('BM');
  file.writeUInt32LE(file.length, 2);
  [start, headerSize, width, topDown ? -height : height].forEach((value, i) =>
    file.writeInt32LE(value, 10 + 4 * i),
  );
  file.writeUInt16LE(1, 26);
  file.writeUInt16LE(8 * channels, 28);
  if (masks) {
    file.writeUInt32LE(3, 30);
    [0xff0000, 0xff00, 0xff, 0xff000000].forEach((mask, i) => file.writeUInt32LE(mask, 54 + 4 * i));
  }
  for (let i = 0; channels === 1 && i < 256; i++) {
    file.writeUInt32LE(i * 0x010101, 14 + headerSize + 4 * i);
  }
  data.forEach((value, i) => {
    const [y, x, channel] = [
      Math.floor(i / channels / width),
      Math.floor(i / channels) % width,
      i % channels,
    ];
    const place = channels > 1 && channel < 3 ? 2 - channel : channel;
    file[start + (topDown ? y : height - 1 - y) * stride + x * channels + place] = value;
  });
  return file;
}

type Samples = ArrayBufferView & ArrayLike<number> & { BYTES_PER_ELEMENT: number };

// An uncompressed TIFF. `extra` is the ExtraSamples tag: 0 for a band of data, 2 for alpha.
export function encodeTiff(
  samples: Samples,
  width: number,
  height: number,
  extra: number[] = [],
  { big = false, tiled = false } = {},
) {
  const bands = samples.length / (width * height);
  const type = samples.constructor.name;
  const body = Buffer.from(samples.buffer);
  const start = 16;
  const tags: Record<number, number[]> = {
    256: [width],
    257: [height],
    258: Array(bands).fill(8 * samples.BYTES_PER_ELEMENT),
    259: [1],
    262: [bands - extra.length === 3 ? 2 : 1],
    277: [bands],
    ...(tiled
      ? { 322: [width], 323: [height], 324: [start], 325: [body.length] }
      : { 273: [start], 278: [height], 279: [body.length] }),
    ...(extra.length > 0 && { 338: extra }),
    339: Array(bands).fill(type.startsWith('Float') ? 3 : type.startsWith('Int') ? 2 : 1),
  };
  const word = big ? 8 : 4;
  const pack = (size: number, ...values: number[]) =>
    Buffer.from(values.flatMap((value) => [...Array(size).keys()].map((i) => value / 256 ** i)));
  const heap = [body];
  const end = () => heap.reduce((sum, part) => sum + part.length, start);
  const entries = Object.entries(tags).flatMap(([tag, values]) => {
    const size = Math.max(...values) > 0xffff ? 4 : 2;
    const content = pack(size, ...values);
    const field = content.length > word ? pack(word, end()) : Buffer.concat([content], word);
    if (content.length > word) heap.push(content);
    return [pack(2, +tag, size === 2 ? 3 : 4), pack(word, values.length), field];
  });
  const head = [Buffer.from(big ? 'II+\0\x08\0\0\0' : 'II*\0'), pack(word, end())];
  const count = pack(big ? 8 : 2, entries.length / 3);
  return Buffer.concat([Buffer.concat(head, start), ...heap, count, ...entries, pack(word, 0)]);
}
