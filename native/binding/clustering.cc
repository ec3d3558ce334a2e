#include "binding/snapshot.h"
#include "learn/kmeans.h"
#include "learn/pca.h"

namespace nbnn::binding {
namespace {

Napi::Value clusterRows(Call call) {
  return runAsync(
      call[5],
      [space = unwrap<Snapshot>(call[0])->space(), rows = unwrap<Matrix>(call[1]),
       clusters = toSize(call[2]), iterations = toSize(call[3]),
       seed = toSize(call[4])](const Job& job) {
        require(rows->stride() == space.rowBytes(), "the rows are of another index");
        Quantizer quantizer = Quantizer::train(space, *rows, seed);
        Clustering found =
            kmeans(space, quantizer.encode(*rows, job), clusters, iterations, seed, job);
        for (size_t start = 0; start < found.means.size(); start += space.dimensions) {
          quantizer.decode(&found.means[start]);
        }
        return found;
      },
      [](Napi::Env env, const Clustering& found) {
        Napi::Object result = Napi::Object::New(env);
        result["centroids"] = toArray(env, found.means);
        result["assignments"] = toArray(env, found.assignments);
        return result;
      });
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
  define(exports, "principalAxes", findPrincipalAxes);
}

}  // namespace nbnn::binding
