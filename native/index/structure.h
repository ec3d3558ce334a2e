#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/sections.h"
#include "index/scan.h"

namespace nbnn {

// The settings of a build. Those of other types are 0.
struct Plan {
  uint32_t type = 0;  // its place in index/types.cc
  uint32_t lists = 0;
  uint32_t trees = 0;
  uint32_t leafSize = 0;
  uint32_t degree = 0;
  uint32_t spill = 0;  // in percent
  uint64_t seed = 0;
};

// How hard a search looks. With `checks` at 0 it adapts to each query: it goes as far past the
// `wanted`-th nearest record found so far as `reach` or `margin` says. A graph also takes both
// `checks` and `reach`, and stops at whichever ends first.
struct Effort {
  static constexpr size_t kEverything = SIZE_MAX;

  size_t checks = 0;
  double reach = 0;
  size_t wanted = 1;
  // A second stopping rule, which takes over where the neighbours are further from the query than
  // stored vectors are from each other: the query is unlike the data, or its surroundings are
  // hidden.
  double margin = 0;
  // A query that would examine more records than this is abandoned.
  size_t budget = kEverything;
  double visibleShare = 1;
  // A query is abandoned if less than this share of the cells around it is visible.
  double leastNearShare = 0;
  // Hidden records do not guide the search either, as if they had never been added.
  bool withoutHidden = false;
  // The lists start with a limit, so they may well end with fewer than `wanted`.
  bool bounded = false;
};

// Finds the nearest among the records of slots 0 to size() − 1. It never changes once it is built.
class Structure {
 public:
  virtual ~Structure() = default;

  virtual size_t size() const = 0;
  virtual size_t bytes() const = 0;

  // What examining a record costs, and what read() does, where scanning one costs 1.
  virtual double examineCost() const { return 1; }
  virtual double readCost() const { return 12; }
  // Examining so many records adds little to the fixed cost of a search.
  virtual size_t cheapChecks() const { return 2200; }

  // Whether hidden records draw a search to themselves, as their means do.
  virtual bool isMisledByHidden() const { return false; }

  // Returns how many records it examined, over all the queries.
  virtual size_t search(const Scan& scan, std::span<Collector* const> collectors,
                        const Effort& effort, const Job& job) const = 0;

  // A copy that also holds `records`, in the next slots.
  virtual std::shared_ptr<const Structure> extended(const Matrix& records,
                                                    const Job& job) const = 0;

  // A copy that lacks the `removed` slots, with the others numbered anew. There is none where a new
  // build is as cheap, or where what the structure learned would still betray a removed record.
  virtual std::shared_ptr<const Structure> without(const Bitmap& removed, const Job& job) const = 0;

  // Of a draft: what a build would have made. It shares the records.
  virtual std::shared_ptr<const Structure> finished(const Job& /*job*/) const { return nullptr; }

  // Every slot, in an order in which searches for them share the cache. None if any will do.
  virtual std::vector<uint32_t> slotsByPlace() const { return {}; }

  // Writes the record of slots[i] to row i.
  virtual void read(std::span<const uint32_t> slots, Matrix& rows, const Job& job) const = 0;

  // Offers the records of `slots` where they lie. That beats a whole scan up to this share of them.
  virtual void scanInPlace(const Scan& /*scan*/, std::span<const uint32_t> /*slots*/,
                           Collector& /*collector*/) const {}
  virtual double mostScannedInPlace() const { return -1; }

  virtual void save(const Sections& sections) const = 0;
};

using StructurePtr = std::shared_ptr<const Structure>;

// A new type is one file that defines one of these, and one line in index/types.cc.
struct StructureType {
  std::string_view name;
  // Fills the settings that are 0 with those for `size` records, and clears those of other types.
  Plan (*complete)(const Plan& given, size_t size);
  // It may let go of the records as soon as it has copied them.
  StructurePtr (*build)(const Space&, Matrix&& records, const Plan&, const Job&);
  StructurePtr (*load)(const Space&, size_t size, const Sections&);
  // The quick first part of a build of lossless records, if it has one. A draft is only scanned.
  StructurePtr (*draft)(const Space&, Matrix&& records, const Plan&, const Job&) = nullptr;
};

// Calls found(i, the keys nearest to queries[i]) from any thread. Distances are Euclidean.
void findNearest(const Structure& structure, const Space& space, const Matrix& queries,
                 const Effort& effort, const Job& job,
                 const std::function<void(size_t, std::span<const Key>)>& found);

// How many queries one thread searches together: many, since they share each cell's memory traffic.
size_t batchGrain(size_t queries, size_t bytesEach, size_t indexBytes, const Job& job);

}  // namespace nbnn
