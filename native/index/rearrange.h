#pragma once

#include "index/space.h"

namespace nbnn {

// Matrix::gather for `rows` that do not repeat. Where it can, it takes no second copy.
Matrix rearranged(Matrix matrix, std::span<const uint32_t> rows, const Job& job);

}  // namespace nbnn
