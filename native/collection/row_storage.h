// The form in which new rows are kept. It is chosen in the write itself, so that it depends on the
// calls alone and not on when merges ran.
#pragma once

#include "collection/state.h"

namespace nbnn {

// Under `compact`, the bits are chosen when an index gets large enough to measure, and again each
// time that it has doubled.
bool isRowCodecDue(const State& state, size_t added);

// Returns true the first time that it chooses, when all the rows so far are still whole.
bool updateRowCodec(State& state, const RowStore& added, const Job& job);

RowStore inStoredForm(const State& state, const RowStore& rows, const Job& job);

}  // namespace nbnn
