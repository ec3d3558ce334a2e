// One search for groups. lib/search/groups.ts chooses the candidates among the neighbours that this
// finds, and this measures them.
#pragma once

#include "collection/chamfer.h"

namespace nbnn {

class GroupSearch {
 public:
  struct Result {
    double distance;
    uint32_t nearest;  // a position
    Grouping::Group group;
    uint32_t turn;  // how many groups were measured before it

    bool operator<(const Result& other) const {
      return std::pair(distance, nearest) < std::pair(other.distance, other.nearest);
    }
  };

  // A row of `width` for each query, which ends in Infinity where there are too few. Groups are
  // numbered from 1 as they turn up, and 0 is none.
  struct Table {
    std::vector<double> distances;
    std::vector<uint32_t> groups;
    size_t groupCount;
    double meanSize;  // of all groups, in vectors
  };

  GroupSearch(StatePtr state, Matrix queries, std::string_view key, Request request, Filter filter);

  // None if a scan would cost less.
  std::optional<Table> neighbours(size_t width, const Job& job);
  // Takes the numbers of a Table. Those that were measured before are passed over.
  void measure(std::span<const uint32_t> numbers, const Job& job);
  // Measures all the other groups.
  void scan(const Job& job);

  // With one query, the nearest groups are the first to turn up among its neighbours. Gives up, and
  // returns false, where that would cost more than `budget`, in comparisons of two values.
  bool searchOne(double budget, const Job& job);

  const State& state() const { return *state_; }
  const Grouping& grouping() const { return grouping_; }
  size_t queryCount() const { return queries_.count(); }
  // Nearest first.
  std::span<const Result> results() const;
  // The same, and a few more where the results are few, whatever the radius.
  std::span<const Result> kept() const { return results_; }
  const Work& work() const { return work_; }

 private:
  using Group = Grouping::Group;

  bool isExact() const;
  double costOfScan() const;
  Request requestFor(size_t width, bool isLight) const;
  double costOfSearch(const Request& request) const;
  size_t groupsPerTask() const;
  uint32_t numberAt(size_t position);
  std::vector<Result> firstGroups(const Neighbours& found, size_t k);
  bool confirm(std::vector<Result> firsts, double budget, const Job& job);
  double limit() const;
  void measureGroups(std::span<const Group> groups, const Job& job);
  void measureExactly(std::span<Result> candidates, const Job& job);

  StatePtr state_;
  Matrix queries_;
  Request request_;
  Filter filter_;
  Grouping grouping_;
  Chamfer chamfer_;

  std::unordered_map<uint64_t, uint32_t> numbers_;
  std::vector<Group> numbered_{1};
  Bitmap measured_;  // by number
  size_t turns_ = 0;
  size_t mostKept_ = request_.k;
  double radius_ = request_.radius;
  bool areQueriesVaried_ = true;
  double spent_ = 0;
  std::vector<Result> results_;
  Work work_;
};

}  // namespace nbnn
