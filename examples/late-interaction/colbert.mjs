// ColBERTv2 (Santhanam and others, 2022): BERT, and a projection of each token to 128 values. The hub
// has only its weights, so the network is written out as ONNX nodes with the parts of nbnn's DINOv2.
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Tokenizer } from '@huggingface/tokenizers';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import { byteLinear, floatLinear } from '../../dist/images/dinov2/layers.js';
import { OnnxGraph } from '../../dist/images/dinov2/onnx.js';
import { readSafetensors } from '../../dist/images/dinov2/safetensors.js';

export const DIMENSIONS = 128;
const [WIDTH, LAYERS, HEADS] = [768, 12, 12];
const [QUERY_TOKENS, DOCUMENT_TOKENS] = [32, 180];
const [QUERY_MARK, DOCUMENT_MARK, MASK] = [1, 2, 103];

const MODEL = 'colbert-ir/colbertv2.0';
const CACHE = join(process.env.NBNN_CACHE ?? join(homedir(), '.cache', 'nbnn'), MODEL);

async function download(name) {
  const path = join(CACHE, name);
  if (!existsSync(path)) {
    const response = await fetch(`https://huggingface.co/${MODEL}/resolve/main/${name}`);
    if (!response.ok) throw new Error(`The hub answered ${response.status} for ${response.url}`);
    await mkdir(CACHE, { recursive: true });
    await writeFile(`${path}.partial`, response.body);
    await rename(`${path}.partial`, path);
  }
  return readFile(path);
}

function buildNetwork(weights) {
  const graph = new OnnxGraph();
  const layerOf = (name) => ({ weight: weights(`${name}.weight`), bias: weights(`${name}.bias`) });
  const dense = (x, name) => byteLinear(graph, x, layerOf(name));
  const normalize = (x, name) => {
    const constants = Object.values(layerOf(`${name}.LayerNorm`)).map((own) => graph.constant(own));
    return graph.node('LayerNormalization', [x, ...constants], { epsilon: 1e-12 });
  };
  const output = (x, residual, name, linear) =>
    normalize(graph.node('Add', [linear(graph, x, layerOf(`${name}.dense`)), residual]), name);

  const bias = graph.input('bias', 'Float32Array', [1, 1, null, null]);
  let x = normalize(graph.input('embedded', 'Float32Array', [1, null, WIDTH]), 'bert.embeddings');
  for (let depth = 0; depth < LAYERS; depth++) {
    const name = `bert.encoder.layer.${depth}`;
    const parts = ['query', 'key', 'value'].map((part) =>
      dense(x, `${name}.attention.self.${part}`),
    );
    const mixed = graph.node('com.microsoft:MultiHeadAttention', [...parts, '', '', bias], {
      num_heads: HEADS,
    });
    x = output(mixed, x, `${name}.attention.output`, byteLinear);
    const wide = graph.node('com.microsoft:Gelu', [dense(x, `${name}.intermediate.dense`)]);
    // Its inputs have outliers, which bytes would round too coarsely.
    x = output(wide, x, `${name}.output`, floatLinear);
  }
  const projection = { weight: weights('linear.weight'), bias: new Float32Array(DIMENSIONS) };
  return graph.encode(floatLinear(graph, x, projection));
}

/** Each function turns a text into one vector for each token. The first use downloads 438 MB. */
export async function loadColbert() {
  const tokenizer = new Tokenizer(JSON.parse(await download('tokenizer.json')), {});
  const weights = readSafetensors(await download('model.safetensors'));
  const session = await InferenceSession.create(buildNetwork(weights));
  const [words, places, kinds] = ['word', 'position', 'token_type'].map((table) =>
    weights(`bert.embeddings.${table}_embeddings.weight`),
  );

  function tokenize(text, mark, most) {
    const [start, ...rest] = tokenizer.encode(text).ids;
    return [start, mark, ...rest.slice(0, -1).slice(0, most - 3), rest.at(-1)];
  }

  async function encode(ids) {
    const { length } = ids;
    const embedded = new Float32Array(length * WIDTH).map(
      (_, i) =>
        words[ids[Math.floor(i / WIDTH)] * WIDTH + (i % WIDTH)] + places[i] + kinds[i % WIDTH],
    );
    // A mask gets a vector, but no token attends to it.
    const bias = new Float32Array(length ** 2).map((_, i) => (ids[i % length] === MASK ? -1e4 : 0));
    const outputs = await session.run({
      embedded: new Tensor(embedded, [1, length, WIDTH]),
      bias: new Tensor(bias, [1, 1, length, length]),
    });
    const [{ data }] = Object.values(outputs);
    return ids.map((_, i) => data.subarray(i * DIMENSIONS, (i + 1) * DIMENSIONS));
  }

  const punctuation = new Set(
    tokenize('!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~', 0, Infinity).slice(2, -1),
  );
  return {
    async encodeDocument(text) {
      const ids = tokenize(text, DOCUMENT_MARK, DOCUMENT_TOKENS);
      return (await encode(ids)).filter((_, i) => !punctuation.has(ids[i]));
    },
    encodeQuery(text) {
      const ids = tokenize(text, QUERY_MARK, QUERY_TOKENS);
      return encode([...ids, ...Array(QUERY_TOKENS - ids.length).fill(MASK)]);
    },
  };
}
