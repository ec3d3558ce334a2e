#pragma once

#include "binding/support.h"
#include "collection/state.h"

namespace nbnn::binding {

// The present state of an index, or the one that a snapshot holds.
StatePtr stateOf(Napi::Value source);
// The same, for a search.
StatePtr searchedState(Napi::Value source);

}  // namespace nbnn::binding
