#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/bitmap.h"
#include "core/buffer.h"
#include "core/parallel.h"
#include "simd/distance.h"

namespace nbnn {

// A slot is a vector's position in its segment, which keeps the order of insertion.
constexpr uint32_t kNoSlot = UINT32_MAX;
constexpr size_t kMaxSlots = INT32_MAX;

constexpr size_t kMaxDimensions = 65536;
// Squared distances of bytes fit 31 bits up to here.
constexpr size_t kMaxLosslessDimensions = 32768;

// The last bytes of a lossy record.
struct CodeFactors {
  float scale;      // value = scale × code
  int32_t squares;  // of the codes
};

// The kind of vector that an index holds. It has two forms:
//   a row     the caller's values, which give exact distances
//   a record  one signed byte for each dimension, padded to cache lines, which searches read
// Bytes under L2 are lossless: their row is their record.
struct Space {
  size_t dimensions = 0;
  ValueType type = ValueType::kFloat32;
  Metric metric = Metric::kL2;
  // Stored records have only 16 values, and structures pack them two to a byte: see nibbles.h.
  // Queries keep all 8 bits.
  bool packed = false;

  bool lossless() const {
    return type != ValueType::kFloat32 && metric == Metric::kL2 &&
           dimensions <= kMaxLosslessDimensions;
  }
  size_t quads() const { return divideUp(dimensions, 4); }
  size_t recordBytes() const {
    return roundUp(quads() * 4 + (lossless() ? 0 : sizeof(CodeFactors)), kCacheLine);
  }
  size_t storedBytes() const { return packed ? recordBytes() / 2 : recordBytes(); }
  size_t rowBytes() const { return lossless() ? recordBytes() : dimensions * valueBytes(type); }

  // For centroids, which are means and so need all 8 bits.
  Space unpacked() const { return {dimensions, type, metric}; }

  // Clusters, trees and links follow Euclidean distance under every metric, in unpacked records.
  Space geometric() const { return {dimensions, lossless() ? type : ValueType::kFloat32}; }

  bool operator==(const Space&) const = default;
};

// Rows or records, one after another.
class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t count, size_t stride) : Matrix(Region(count * stride), stride) {}
  Matrix(Region region, size_t stride) : region_(std::move(region)), stride_(stride) {
    requireIntact(region_.size() % stride == 0, "number of vectors");
  }

  size_t count() const { return region_.size() / stride_; }
  size_t stride() const { return stride_; }
  const Region& region() const { return region_; }

  const uint8_t* operator[](size_t row) const { return region_.read(row * stride_, stride_); }
  uint8_t* writable(size_t row) { return region_.data() + row * stride_; }

  void prefetch(size_t row) const {
    const uint8_t* start = region_.address(row * stride_);
    for (size_t byte = 0; byte < stride_; byte += kCacheLine) __builtin_prefetch(start + byte);
  }

  Matrix slice(size_t first, size_t count) const {
    return {region_.slice(first * stride_, count * stride_), stride_};
  }

  // See Buffer::followedBy.
  Matrix followedBy(const Matrix& more) const {
    return region_.empty() ? more : Matrix(region_.followedBy(more.region_.readAll()), stride_);
  }

  Matrix gather(std::span<const uint32_t> rows, const Job& job) const {
    Matrix chosen(rows.size(), stride_);
    parallelRanges(job, rows.size(), 4096, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) {
        if (i + 8 < end) prefetch(rows[i + 8]);
        std::copy_n((*this)[rows[i]], stride_, chosen.writable(i));
      }
    });
    return chosen;
  }

 private:
  Region region_;
  size_t stride_ = 1;
};

// Which slots a search may return.
struct Selector {
  const Bitmap* removed = nullptr;
  const Bitmap* admitted = nullptr;  // all, if there is none

  bool empty() const { return removed == nullptr && admitted == nullptr; }
  bool hides(size_t slot) const {
    return (admitted != nullptr && !admitted->has(slot)) ||
           (removed != nullptr && removed->has(slot));
  }
};

// The number that each slot has once those of `removed` are gone, or kNoSlot.
inline std::vector<uint32_t> renumbering(size_t count, const Bitmap& removed) {
  std::vector<uint32_t> numbers(count);
  for (uint32_t slot = 0, next = 0; slot < count; ++slot) {
    numbers[slot] = removed.has(slot) ? kNoSlot : next++;
  }
  return numbers;
}

}  // namespace nbnn
