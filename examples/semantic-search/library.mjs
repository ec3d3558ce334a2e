// The documents of many tenants, searched by meaning. The index is the only store.
import { VectorIndex } from 'nbnn';

/** `embed` turns an array of texts into as many vectors of `dimensions` values. */
export async function openLibrary(folder, embed, dimensions) {
  const index = await VectorIndex.open(folder, { dimensions, metric: 'cosine' });

  return {
    /** Replaces a document's paragraphs as one change, which is on disk when this resolves. */
    async put(tenant, document, content) {
      const texts = content.split(/\n\s*\n/).flatMap((text) => text.trim() || []);
      const at = new Date();
      await index.write({
        removeWhere: { tenant, document },
        add: {
          vectors: await embed(texts),
          ids: texts.map((_, place) => JSON.stringify([tenant, document, place])),
          metadata: texts.map((text) => ({ tenant, document, at, text })),
        },
      });
      return { paragraphs: texts.length };
    },

    async remove(tenant, document) {
      return { paragraphs: await index.removeWhere({ tenant, document }) };
    },

    /** The tenant's paragraphs that are nearest to the question, of those stored since a date. */
    async search(tenant, question, since = new Date(0)) {
      const [query] = await embed([question]);
      const where = { tenant, at: { $gte: since } };
      const { distances, metadata } = index.search(query, 3, { where, metadata: true });
      return metadata.map(({ document, text }, rank) => ({
        document,
        similarity: 1 - distances[rank],
        text,
      }));
    },

    close: () => index.close(),
  };
}
