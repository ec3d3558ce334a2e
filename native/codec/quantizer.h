// From rows to the records that searches read, and from true distances to bounds on their
// estimates.
#pragma once

#include "codec/projection.h"
#include "store/row_store.h"

namespace nbnn {

// What encoding did to one vector. All but `rowLength` are in code units.
struct Encoding {
  double length = 0;
  double error = 0;
  double residual = 0;  // the squared length of what a projection left out
  double rowLength = 0;
};

// A record is a row less the data's centre, perhaps projected, and rounded to 8 bits or 4.
class Quantizer {
 public:
  // `forStructure` lets vectors of equal length under `ip` be searched by their angles, which every
  // structure does better.
  Quantizer(const RowStore& rows, uint64_t seed, bool forStructure, const Job& job);
  Quantizer(const Space& space, size_t size, const Sections& sections);

  const Space& rowSpace() const { return rows_; }
  const Space& codeSpace() const { return projection_ ? projection_->space() : codes_; }
  bool isProjected() const { return projection_ != nullptr; }
  size_t shortlisted() const { return projection_->shortlisted(); }
  size_t bytes() const { return projection_ ? projection_->bytes() : 0; }

  // Under `ip`, a few vectors far longer than the rest would loosen the bound of all. They have
  // empty records, and every search measures them.
  std::span<const uint32_t> outliers() const { return outliers_; }

  void project(std::shared_ptr<const CodeProjection> projection) {
    projection_ = std::move(projection);
  }

  // Encodes rows that will be stored from `firstSlot` on, and widens the bounds to cover them.
  Matrix encode(const RowStore& rows, size_t firstSlot, const Job& job);

  // Whether the rows are enough like those it was fitted to that a structure can take them.
  bool suits(const RowStore& rows) const;

  void forget(const Bitmap& removed, size_t size);

  Encoding encodeQuery(const uint8_t* row, uint8_t* record) const;
  Matrix encodeQueries(const Matrix& rows, std::span<Encoding> encodings) const;

  // The caller's values for a point of code space. Not for a projection.
  void decode(float* values) const;

  // What every estimate starts from under `ip`: it is this less twice the dot product.
  float innerProductShift(const Encoding& query) const;

  // The squared distance in code units that a true distance stands for, at most. Not for a code
  // space of `ip`.
  double inCodeUnits(const Encoding& query, double distance) const;

  // The largest estimate that a stored vector within the true `distance` can have. With a
  // `confidence` below 1, that share of the worst rounding is allowed for.
  double largestEstimate(const Encoding& query, double distance, double confidence) const;

  bool losesMostOf(const Encoding& query) const {
    return query.residual > 0.4 * query.length * query.length;
  }

  // The estimate of a stored copy of the query.
  double estimateOfCopy(const Encoding& query) const;

  // About the least scatter that a projection gives the estimates of vectors at a distance in code
  // units.
  double leastScatter(const Encoding& query, double squared) const;

  void save(const Sections& sections) const;

 private:
  struct Scalars {
    double unit = 1;
    double relativeError = 0;
    double longest = 0;
    double residualShare = 0;  // the mean, at the first encoding
    double largestResidual = 0;
    // Of rows under `ip`.
    double shortestRow = 0, longestRow = 0, outlierLength = 0;
    uint64_t byAngle = 0;
  };

  void settleSpaces();
  void measureLengths(const RowStore& rows, bool forStructure, const Job& job);
  Encoding encodeWhole(const uint8_t* row, uint8_t* record, bool isQuery) const;
  // Encodes rowAt(0), rowAt(1) and so on into consecutive records.
  template <typename RowAt>
  void encodeRows(RowAt rowAt, bool areQueries, uint8_t* records,
                  std::span<Encoding> encodings) const;

  Space rows_;
  Space transformed_;  // that of the rows, but cosine where angles stand in for `ip`
  Space codes_;        // before any projection
  Scalars scalars_;
  Buffer<double> centre_;
  std::shared_ptr<const CodeProjection> projection_;
  std::vector<uint32_t> outliers_;
};

}  // namespace nbnn
