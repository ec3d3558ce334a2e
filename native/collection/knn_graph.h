#pragma once

#include "collection/search.h"

namespace nbnn {

// The nearest other vectors of each live one, in the order of insertion.
Neighbours knnGraph(const State& state, Request request, const Job& job);

}  // namespace nbnn
