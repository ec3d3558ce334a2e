// From rows to searchable vectors that meet the recall.
#pragma once

#include "collection/config.h"
#include "query/calibration.h"

namespace nbnn {

// With no calibration yet.
IndexedVectors buildAs(const Config& config, const Plan& plan, RowStore rows, const Job& job);

// `firstNew` is where the vectors begin that arrived after the build.
Calibrations calibrationsOf(const Config& config, const Tuning& tuning,
                            const IndexedVectors& vectors, size_t firstNew, const Job& job);

// The structure that the options ask for, calibrated.
IndexedVectors buildChosen(const Config& config, const Tuning& tuning, RowStore rows,
                           const Job& job);

// Byte vectors are their own records, so a build holds them twice. A draft can take the place of
// the old segments early, and then be finished into what buildChosen() gives.
bool hasDraft(const Config& config, const Tuning& tuning, size_t size);
IndexedVectors buildDraft(const Config& config, const Tuning& tuning, RowStore rows,
                          const Job& job);
IndexedVectors finishDraft(const Config& config, const Tuning& tuning, IndexedVectors draft,
                           const Job& job);

// One that is quick to build, for vectors that will soon be merged again.
IndexedVectors buildInterim(const Config& config, RowStore rows, const Job& job);

// Up to so many recent vectors are scanned, and more get an interim structure.
size_t mostScanned(const Config& config);

}  // namespace nbnn
