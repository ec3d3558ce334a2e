// Builds addons into prebuilds/, from where `npm pack` takes them. It runs on Linux.
//
//   prebuilds.ts           every platform
//   prebuilds.ts NAME...   those platforms
import { prebuild, TARGETS } from './zig';

const wanted = process.argv.slice(2);
for (const platform of wanted.length > 0 ? wanted : Object.keys(TARGETS)) prebuild(platform);
