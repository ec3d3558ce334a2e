#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "index/scan.h"

namespace nbnn {

// The settings of a build. lib/search/plan.ts chooses them.
struct Plan {
  std::string type;
  uint64_t seed = 0;
  size_t lists = 0;
  size_t trees = 0;
  size_t leafSize = 0;
  size_t degree = 0;
  size_t spill = 0;  // in percent
};

// How hard a search looks. With `checks` at 0 it adapts to each query: it goes as far past the
// `wanted`-th nearest record found so far as `reach` says. A graph also takes both, and
// stops at whichever ends first.
struct Effort {
  static constexpr size_t kEverything = SIZE_MAX;

  size_t checks = 0;
  double reach = 0;
  size_t wanted = 1;
  double visibleShare = 1;
  // Hidden records do not guide the search either, as if they had never been added.
  bool withoutHidden = false;
  // The lists start with a limit, so they may well end with fewer than `wanted`.
  bool bounded = false;
};

// The arrays of an index by name, as they are saved.
class Sections {
 public:
  using Regions = std::map<std::string, Region>;

  explicit Sections(Regions& regions, std::string prefix = "")
      : regions_(regions), prefix_(std::move(prefix)) {}

  Sections nested(const char* name) const { return Sections(regions_, prefix_ + name + "/"); }
  bool has(const char* name) const { return regions_.contains(prefix_ + name); }

  template <typename T>
  void put(const char* name, const Buffer<T>& values) const {
    regions_[prefix_ + name] = values.template as<uint8_t>();
  }

  template <typename T = uint8_t>
  Buffer<T> get(const char* name) const {
    requireIntact(has(name), "list of sections");
    return regions_[prefix_ + name].as<T>();
  }

  template <typename T>
  void putValue(const char* name, const T& value) const {
    put(name, Buffer<T>({&value, 1}));
  }

  template <typename T>
  T getValue(const char* name) const {
    const Buffer<T> values = get<T>(name);
    requireIntact(values.size() == 1, name);
    return values.readAll()[0];
  }

 private:
  Regions& regions_;
  std::string prefix_;
};

// Finds the nearest among the records of slots 0 to size() − 1. It never changes once it is built.
class Structure {
 public:
  virtual ~Structure() = default;

  virtual size_t size() const = 0;
  virtual size_t bytes() const = 0;

  // Returns how many records it examined, over all the queries.
  virtual size_t search(const Scan& scan, std::span<Collector* const> collectors,
                        const Effort& effort, const Job& job) const = 0;

  // A copy that also holds `records`, in the next slots.
  virtual std::shared_ptr<const Structure> extended(const Matrix& records,
                                                    const Job& job) const = 0;

  // Writes the record of slots[i] to row i. For lossless records, which are stored nowhere else.
  virtual void read(std::span<const uint32_t> slots, Matrix& rows, const Job& job) const = 0;

  virtual void save(const Sections& sections) const = 0;
};

using StructurePtr = std::shared_ptr<const Structure>;

// A new type is one file that defines these two, and one line in index/types.cc.
struct StructureType {
  StructurePtr (*build)(const Space&, const Matrix& records, const Plan&, const Job&);
  StructurePtr (*load)(const Space&, size_t size, const Sections&);
};

const StructureType& structureType(const std::string& name);

// Calls found(i, the keys nearest to queries[i]) from any thread. Distances are Euclidean.
void findNearest(const Structure& structure, const Space& space, const Matrix& queries,
                 const Effort& effort, const Job& job,
                 const std::function<void(size_t, std::span<const Key>)>& found);

// How many queries one thread searches together: many, since they share each cell's memory traffic.
size_t batchGrain(size_t queries, size_t bytesEach, size_t indexBytes, const Job& job);

}  // namespace nbnn
