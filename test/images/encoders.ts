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
