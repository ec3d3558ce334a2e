// A record near the border of its list is also kept in a second one, so that a search finds it in
// fewer lists. That list is chosen as in SOAR (Sun, Simcha, Dopson, Guo and Kumar): it is near the
// record, and off to the side, so that it seldom fails the queries that the first list fails.
#pragma once

#include "index/structure.h"

namespace nbnn {

class Spiller {
 public:
  // So many of the nearest centroids are considered for each record.
  static constexpr size_t kCandidates = 12;
  // Its first list is among so many. The index that ranks them may not go by distance alone.
  static constexpr size_t kFirstChoices = 3;

  struct Choice {
    uint32_t first, second;
    double distance;  // squared, to the first centroid
    double loss;      // of the second list, as a share of the first one's
  };

  // Spills the records whose loss is below `limit`.
  Spiller(const Space& space, Matrix centroids, double limit);
  Spiller(const Space& space, size_t lists, const Sections& sections);

  // `index` finds candidates among the centroids, with so many `checks`.
  void choose(const Structure& index, size_t checks, const Matrix& records, const Job& job,
              const std::function<void(size_t record, const Choice&)>& use) const;

  // Two lists for each record. The second is kNoSlot if it is not spilled.
  std::vector<uint32_t> assign(const Structure& index, size_t checks, const Matrix& records,
                               const Job& job) const;

  size_t bytes() const { return centroids_.region().bytes(); }
  void save(const Sections& sections) const;

 private:
  Choice chooseAmong(const Scan& scan, const uint8_t* record, std::span<const Key> keys) const;

  Space space_;
  Matrix centroids_;
  double limit_;
};

}  // namespace nbnn
