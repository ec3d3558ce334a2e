// A retrieval service: node server.mjs [folder] [port]
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from '@huggingface/transformers';
import { openLibrary } from './library.mjs';

const [folder = 'out/library', port = '3000'] = process.argv.slice(2);
const LARGEST_DOCUMENT = 1e6;

const model = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype: 'q8' });
async function embed(texts) {
  const vectors = [];
  for (const each of texts) vectors.push((await model(each, { pooling: 'mean' })).data);
  return vectors;
}
const library = await openLibrary(folder, embed, 384);

async function answer(request) {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  const [tenant, document] = pathname.slice(1).split('/').map(decodeURIComponent);
  if (request.method === 'GET' && searchParams.has('q')) {
    const since = new Date(searchParams.get('since') ?? 0);
    return [200, await library.search(tenant, searchParams.get('q'), since)];
  }
  if (request.method === 'DELETE' && document) return [200, await library.remove(tenant, document)];
  if (request.method === 'PUT' && document) {
    const fits = request.headers['content-length'] <= LARGEST_DOCUMENT;
    if (!fits) return [413, { error: 'Send a Content-Length of at most 1 MB' }];
    return [200, await library.put(tenant, document, await text(request))];
  }
  return [404, { error: 'Use PUT or DELETE /tenant/document, or GET /tenant?q=question' }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [
    error instanceof URIError || error.code === 'INVALID_ARGUMENT' ? 400 : 500,
    { error: error.message },
  ]);
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(`${JSON.stringify(body, null, 2)}\n`);
});
server.listen(port, '127.0.0.1', () => console.log(`Serving ${folder} on port ${port}`));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.close(library.close));
