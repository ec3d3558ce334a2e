// Takes the vectors out of a file of format version 1, whose structures are built anew.
#pragma once

#include "core/sections.h"
#include "index/space.h"

namespace nbnn {

// The rows of the slots that were not removed. The first `organized` were in a structure.
Matrix liveRowsOfFormat1(const Space& space, size_t organized, const Sections& sections,
                         const Job& job);

}  // namespace nbnn
