#pragma once

#include "index/structure.h"

namespace nbnn {

extern const StructureType kFlat, kKdForest, kIvf, kGraph;

}  // namespace nbnn
