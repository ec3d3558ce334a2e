// Imports point one way: each folder of lib/ may use only those of the layers below it.
const LAYERS = [
  ['cli'],
  ['cluster', 'bench', 'adapters'],
  ['report'],
  ['evaluate'],
  ['classify'],
  ['images', 'search'],
  ['storage'],
  ['native'],
  ['core'],
];

const layerRules = LAYERS.flatMap((layer, depth) =>
  layer.map((folder) => ({
    name: `${folder}-imports-downwards`,
    severity: 'error',
    from: { path: `^lib/${folder}/` },
    to: {
      path: '^lib/',
      pathNot: `^lib/(${[folder, ...LAYERS.slice(depth + 1).flat()].join('|')})/`,
    },
  })),
);

module.exports = {
  forbidden: [
    ...layerRules,
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
