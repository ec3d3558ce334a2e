#include "binding/support.h"

namespace {

Napi::Object initialize(Napi::Env /*env*/, Napi::Object exports) {
  using namespace nbnn::binding;
  registerSupport(exports);
  registerKernels(exports);
  registerStorage(exports);
  registerDrafts(exports);
  registerIndex(exports);
  registerSearch(exports);
  registerGroups(exports);
  registerClustering(exports);
  registerFeatures(exports);
  registerLearn(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(nbnn, initialize)
