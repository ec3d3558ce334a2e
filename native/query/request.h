#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "index/shortlist.h"

namespace nbnn {

// Only the first `count` groups to turn up are wanted, each by one vector. A search may then leave
// out all the others.
struct FirstGroups {
  size_t count;
  GroupOf groupOf;
  // The search goes on until it has so many. For that it looks up the group of every candidate.
  bool steers = false;
};

// All that a search is asked. With neither `checks` nor `reach`, the calibration decides the
// effort.
struct Request {
  size_t k = 0;
  double radius = INFINITY;
  size_t checks = 0;  // Effort::kEverything for an exact search
  double reach = -1;
  // The effort is that for at most so many, and the rest of `k` are what turns up on the way.
  size_t assured = SIZE_MAX;
  const FirstGroups* firstGroups = nullptr;  // of the first segment

  bool operator==(const Request&) const = default;
};

// What a search did, over all its queries and segments.
struct Work {
  size_t examined = 0;  // records
  size_t reranked = 0;  // rows
  size_t scans = 0;     // times that a query took a scan, in a segment that has a structure

  Work& operator+=(const Work& other) {
    examined += other.examined;
    reranked += other.reranked;
    scans += other.scans;
    return *this;
  }
};

// The neighbours of consecutive queries, nearest first, with their true distances.
struct Neighbours {
  std::vector<uint32_t> slots;
  std::vector<double> distances;
  std::vector<uint32_t> counts;
  Work work;
};

// The queries of each part after those of the last. The parts are used up.
Neighbours joined(std::span<Neighbours> parts);

// For each query, how many of its true neighbours were not found.
std::vector<uint32_t> missesOf(const Neighbours& found, const Neighbours& truth);

double recallOf(const Neighbours& found, const Neighbours& truth);

}  // namespace nbnn
