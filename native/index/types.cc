#include "index/types.h"

namespace nbnn {

const StructureType& structureType(const std::string& name) {
  static const std::map<std::string, const StructureType*> types = {
      {"flat", &kFlat},
      {"kdforest", &kKdForest},
      {"ivf", &kIvf},
      {"graph", &kGraph},
  };
  const auto found = types.find(name);
  require(found != types.end(), "unknown index type");
  return *found->second;
}

}  // namespace nbnn
