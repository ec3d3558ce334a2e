// Lower bounds on the distances between many queries and consecutive stored vectors, from 8-bit
// codes. A structure's own records will not do: they may be projected, and lie in another order.
#pragma once

#include <array>
#include <mutex>

#include "query/indexed_vectors.h"

namespace nbnn {

// With x and q in code units, |x|² − 2 x·q is at least
//   squares(x) − 2 scale(x) scale(q) code(x)·code(q) − 2 length(x) error(q) − 2 error(x) length(q)
// by the Cauchy-Schwarz inequality. Under `ip` there are no squares.
struct CodeTerms {
  float squares, scale, length, error;
  int32_t sum;  // of the codes
};

// Each lane of a register is a query, so that the least over a group needs no work across lanes.
struct QueryLanes {
  static constexpr size_t kPadding = 16;

  size_t count, width, quads;  // `width` is the count with its padding
  // For each 16 queries, a cache line for each quad of dimensions, as code + 128.
  // A lone query is left in order instead, if it fills a register.
  const uint8_t* codes;
  const float *scales, *lengths, *errors;  // doubled

  static bool isLone(size_t count, size_t quads) { return count == 1 && 4 * quads >= kCacheLine; }
};

struct Pair {
  uint32_t vector, query;
};

struct PairKernels {
  // Lowers `least` to each query's least bound, and writes all of them to `bounds` if it is given.
  // A stored vector is its CodeTerms and then its codes.
  void (*bound)(const QueryLanes&, const uint8_t* stored, size_t count, float* least,
                float* bounds);
  // The pairs whose bound is at most their query's limit. Returns how many.
  size_t (*within)(const QueryLanes&, const float* bounds, size_t count, const float* limits,
                   Pair* pairs);
  // For a lone query, the vectors whose bound is at most `limit`. Returns how many. Meanwhile it
  // fetches as many bytes from `upcoming` on as it reads.
  size_t (*loneWithin)(const QueryLanes&, const uint8_t* stored, size_t count, float limit,
                       const uint8_t* upcoming, uint32_t* vectors);
};
NBNN_DISPATCH(PairKernels, pairKernels)

// The rows of `vectors` as the kernels of exact distances read them.
Space measuredSpace(const Space& space);

// The codes of one segment in the order of its slots. Each is made when it is first read, and takes
// no memory until then.
class SlotCodes {
 public:
  // Codes that are not kept are made anew by each read, and last until the thread's next.
  SlotCodes(const IndexedVectors& vectors, bool areKept);

  size_t stride() const { return stride_; }
  size_t bytes() const { return madeCount_ * stride_; }
  const uint8_t* read(const IndexedVectors& vectors, size_t first, size_t end) const;
  // For fetching only, and only if they are kept.
  const uint8_t* address(size_t slot) const { return codes_.address(slot * stride_); }
  void prefetch(size_t first, size_t end) const;

  // Making a code costs more than one distance does, so one query leaves that to the second time.
  bool serveOneQuery(size_t first) const;

 private:
  friend class QueryCodes;

  // The codes last until the thread's next call.
  std::pair<CodeTerms, const uint8_t*> encode(const uint8_t* row) const;
  void write(const IndexedVectors& vectors, size_t slot, uint8_t* target) const;
  void fill(const IndexedVectors& vectors, size_t word, uint64_t wanted) const;

  Space space_;
  size_t stride_;
  std::vector<double> centre_;
  double unit_ = 1;
  mutable Region codes_;
  // A bit for each slot.
  mutable std::vector<std::atomic<uint64_t>> made_, asked_;
  mutable std::atomic<size_t> madeCount_ = 0;
  mutable std::array<std::mutex, 16> mutexes_;
};

// Queries in the code units of one segment.
class QueryCodes {
 public:
  QueryCodes(const SlotCodes& stored, const Matrix& queries);

  QueryLanes lanes() const;

  // From a bound of the kernels to one on the true distance, and back.
  double distanceOf(size_t query, float bound) const { return offsets_[query] + factor_ * bound; }
  float boundOf(size_t query, double distance) const {
    return static_cast<float>((distance - offsets_[query]) / factor_);
  }

 private:
  size_t width_, quads_;
  bool isLone_;
  Region codes_;
  std::vector<float> terms_;
  std::vector<double> offsets_;
  double factor_;
};

}  // namespace nbnn
