#pragma once

#include "codec/quantizer.h"
#include "core/lazy.h"
#include "index/structure.h"
#include "store/row_store.h"

namespace nbnn {

// The effort that meets the recall, as query/calibration.h measures it.
struct Calibration {
  struct Point {
    float reach = -1;  // negative where only a scan will do
    float margin = 0;
    float cost = 0;  // of an ordinary query, in scanned records
  };

  Point few, many;  // at k = 10 and at k = 100

  Point at(size_t k, bool hasRadius) const;
};

// Only a search that hides vectors, by a filter or removals, pays for what that can take.
struct Calibrations {
  Calibration open, amongHidden;
};

// Vectors that can be searched: a structure finds candidates by their records, and the rows rank
// them.
struct IndexedVectors {
  Plan plan;
  Quantizer quantizer;
  StructurePtr structure;
  RowStore rows;  // empty if the records are lossless
  Calibrations calibrations;
  // See unprojected(). Whatever changes the slots starts a new one.
  std::shared_ptr<const Lazy<IndexedVectors>> wholeCodes;

  // `quantizer` has been fitted to the rows, and has encoded nothing yet.
  static IndexedVectors build(RowStore rows, Quantizer quantizer, const Plan& plan, const Job& job);
  static IndexedVectors flat(RowStore rows, const Job& job);
  static IndexedVectors load(const Space& space, size_t size, const Sections& sections);

  const Space& space() const { return quantizer.rowSpace(); }
  size_t size() const { return structure->size(); }
  size_t bytes() const { return rows.bytes() + structure->bytes() + quantizer.bytes(); }

  Matrix read(std::span<const uint32_t> slots, const Job& job) const;
  // A projection serves exact searches badly, and so queries that lie mostly outside it. They scan
  // this flat copy with whole codes, which is made when the first one comes. None if it is too
  // large.
  const IndexedVectors* unprojected(const Job& job) const;

  IndexedVectors extended(const RowStore& more, const Job& job) const;
  // The rows are left to the caller. None where the structure has to be built anew.
  std::optional<IndexedVectors> without(const Bitmap& removed, const Job& job) const;
  void save(const Sections& sections) const;
};

}  // namespace nbnn
