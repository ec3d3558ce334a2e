#include "binding/drafts.h"
#include "codec/quantizer.h"
#include "learn/kmeans.h"
#include "learn/pca.h"
#include "query/clusters.h"

namespace nbnn::binding {
namespace {

Napi::Value describeClusters(Napi::Env env, const Clusters& found) {
  Napi::Object result = Napi::Object::New(env);
  result["centroids"] = toArray(env, found.centroids);
  result["assignments"] = toArray(env, found.assignments);
  return result;
}

Napi::Value clusterRows(Call call) {
  return runAsync(
      call[4],
      [draft = take<Draft>(call[0]), clusters = toSize(call[1]), iterations = toSize(call[2]),
       seed = toSize(call[3])](const Job& job) {
        const Space& space = draft->space;
        const RowStore rows(space, draft->finishedRows());
        require(rows.count() > 0, "nothing to cluster");
        Quantizer quantizer(rows, seed, true, job);
        Clustering found = kmeans(quantizer.codeSpace(), quantizer.encode(rows, 0, job), clusters,
                                  iterations, seed, job);
        for (size_t start = 0; start < found.means.size(); start += space.dimensions) {
          quantizer.decode(&found.means[start]);
        }
        return Clusters{std::move(found.means), std::move(found.assignments)};
      },
      describeClusters);
}

Napi::Value clusterVectors(Call call) {
  return runAsync(
      call[3],
      [draft = take<Draft>(call[0]), count = toSize(call[1]),
       seed = toSize(call[2])](const Job& job) {
        return findClusters(draft->space, draft->finishedRows(), count, seed, job);
      },
      describeClusters);
}

Napi::Value findPrincipalAxes(Call call) {
  return runAsync(
      call[4],
      [rows = copyOf<float>(call[0]), dimensions = toSize(call[1]), count = toSize(call[2]),
       seed = toSize(call[3])](const Job& job) mutable {
        return principalAxes(std::move(rows), dimensions, count, seed, job);
      },
      [](Napi::Env env, const PrincipalAxes& found) {
        Napi::Object result = Napi::Object::New(env);
        result["mean"] = toArray(env, found.mean);
        result["axes"] = toArray(env, found.axes);
        result["variances"] = toArray(env, found.variances);
        return result;
      });
}

}  // namespace

void registerClustering(Napi::Object exports) {
  define(exports, "kmeans", clusterRows);
  define(exports, "findClusters", clusterVectors);
  define(exports, "principalAxes", findPrincipalAxes);
}

}  // namespace nbnn::binding
