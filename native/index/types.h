#pragma once

#include "index/structure.h"

namespace nbnn {

extern const StructureType kFlat, kKdForest, kIvf, kGraph;

// Files hold these numbers.
const StructureType& structureType(uint32_t number);
uint32_t structureNumber(std::string_view name);

}  // namespace nbnn
