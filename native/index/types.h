#pragma once

#include "index/structure.h"

namespace nbnn {

extern const StructureType kFlat, kKdForest, kIvf, kGraph;

inline StructurePtr buildFlat(const Space& space, Matrix records, const Job& job) {
  return kFlat.build(space, std::move(records), {}, job);
}

// Files hold these numbers.
const StructureType& structureType(uint32_t number);
uint32_t structureNumber(std::string_view name);

}  // namespace nbnn
