#include "collection/group_search.h"

namespace nbnn {
namespace {

// Costs are in comparisons of two values in a scan of groups, which runs at the processor's peak.
// A structure waits for memory, and so does reading a row.
constexpr double kCostInStructure = 4;
constexpr double kCostOfRow = 200;
// What else a pair of vectors costs, as so many more dimensions.
constexpr double kOverhead = 24;
// Searches may take this share of the cost of a scan, which may have to follow them.
constexpr double kAffordable = 0.6;
constexpr double kCostOfTask = 1e8;
constexpr size_t kMostInTable = size_t{1} << 24;

double costOfVector(const State& state, size_t queries) {
  return (state.config.dimensions + kOverhead) *
         static_cast<double>(roundUp(queries, QueryLanes::kPadding));
}

size_t sizeOf(std::span<const Stretch> members) {
  size_t size = 0;
  for (const Stretch& stretch : members) size += stretch.end - stretch.first;
  return size;
}

}  // namespace

GroupSearch::GroupSearch(StatePtr state, Matrix queries, std::string_view key, Request request,
                         Filter filter)
    : state_(std::move(state)),
      queries_(std::move(queries)),
      request_(request),
      filter_(std::move(filter)),
      grouping_(*state_, key, filter_),
      chamfer_(*state_, queries_) {
  require(queries_.stride() == state_->config.space().rowBytes(),
          "the queries are of another index");
  if (request_.checks == 0 && request_.reach < 0) request_.checks = state_->config.checks;
  if (state_->size() > 0 && !grouping_.hasAny()) {
    throw Error("INVALID_ARGUMENT", "No vector has the metadata key '" + std::string(key) +
                                        "', so there are no groups: add the vectors with metadata "
                                        "that has it, or give another key as `by`");
  }
}

bool GroupSearch::isExact() const {
  return request_.checks == Effort::kEverything ||
         (request_.checks == 0 && request_.reach < 0 && state_->config.recall == 1);
}

double GroupSearch::costOfScan() const {
  size_t admitted = 0;
  for (size_t i = 0; i < state_->segments.size(); ++i) admitted += grouping_.admitted(i);
  return static_cast<double>(admitted) * costOfVector(*state_, queries_.count());
}

double GroupSearch::costOfSearch(size_t width) const {
  double records = kCostOfRow * static_cast<double>(width);
  for (size_t i = 0; i < state_->segments.size(); ++i) {
    const IndexedVectors& vectors = *state_->segments[i].vectors;
    const auto admitted = static_cast<double>(grouping_.admitted(i));
    const Calibration::Point point = vectors.calibration.at(width, false);
    const bool scans = vectors.plan.type == 0 || isExact() || admitted == 0 ||
                       (request_.checks == 0 && request_.reach < 0 && point.reach < 0);
    const double examined = request_.checks > 0 ? static_cast<double>(request_.checks) *
                                                      vectors.structure->examineCost()
                                                : point.cost;
    records += scans ? admitted
                     : std::min(admitted, kCostInStructure * examined *
                                              static_cast<double>(vectors.size()) / admitted);
  }
  return records * (state_->config.dimensions + kOverhead) * static_cast<double>(queries_.count());
}

uint32_t GroupSearch::numberAt(size_t position) {
  const std::optional<Group> group = grouping_.groupAt(position);
  if (!group) return 0;
  const auto [entry, isNew] = numbers_.try_emplace(group->key(), numbered_.size());
  if (isNew) numbered_.push_back(*group);
  return entry->second;
}

std::optional<GroupSearch::Table> GroupSearch::neighbours(size_t width, const Job& job) {
  const size_t cells = width * queries_.count();
  spent_ += costOfSearch(width);
  if (isExact() || cells > kMostInTable || spent_ > kAffordable * costOfScan()) return std::nullopt;
  const Neighbours found =
      search(*state_, queries_, {width, INFINITY, request_.checks, request_.reach}, filter_, job);
  work_ += found.work;
  Table table{std::vector<double>(cells, INFINITY), std::vector<uint32_t>(cells), 0};
  for (size_t query = 0, next = 0; query < queries_.count(); ++query) {
    for (size_t i = 0; i < found.counts[query]; ++i, ++next) {
      table.distances[query * width + i] = found.distances[next];
      table.groups[query * width + i] = numberAt(found.slots[next]);
    }
  }
  table.groupCount = numbered_.size();
  return table;
}

double GroupSearch::limit() const {
  return results_.size() < request_.k ? request_.radius : results_.back().distance;
}

void GroupSearch::measureExactly(std::span<Result> candidates, const Job& job) {
  std::atomic<size_t> rowsRead = 0;
  const auto grain = static_cast<size_t>(
      kCostOfTask / (grouping_.meanSize() * costOfVector(*state_, queries_.count())));
  parallelRanges(job, candidates.size(), 1 + grain / 4, [&](size_t first, size_t end) {
    std::vector<Stretch> members;
    for (Result& candidate : candidates.subspan(first, end - first)) {
      grouping_.listMembers(candidate.group, members);
      const Chamfer::Measured measured = chamfer_.exact(members, job);
      candidate.distance = measured.distance;
      candidate.nearest = measured.nearest;
      rowsRead += measured.rowsRead;
    }
  });
  work_.reranked += rowsRead;
  const auto before = static_cast<ptrdiff_t>(results_.size());
  std::ranges::copy_if(candidates, std::back_inserter(results_), [&](const Result& candidate) {
    return candidate.nearest != kNoSlot && candidate.distance <= request_.radius;
  });
  std::sort(results_.begin() + before, results_.end());
  std::inplace_merge(results_.begin(), results_.begin() + before, results_.end());
  results_.resize(std::min(results_.size(), request_.k));
}

// Groups are measured exactly in the order of their bounds, until no other can be a result.
void GroupSearch::measureGroups(std::span<const Group> groups, const Job& job) {
  if (request_.k == 0 || groups.empty()) return;
  std::vector<Result> candidates(groups.size());
  std::atomic<size_t> examined = 0;
  const bool takesAll = results_.size() + groups.size() <= request_.k && limit() == INFINITY;
  const auto grain = static_cast<size_t>(
      kCostOfTask / (grouping_.meanSize() * costOfVector(*state_, queries_.count())));
  parallelRanges(job, groups.size(), 1 + grain, [&](size_t first, size_t end) {
    std::vector<Stretch> members, next;
    size_t vectors = 0;
    grouping_.listMembers(groups[first], next);
    for (size_t i = first; i < end; ++i) {
      members.swap(next);
      if (i + 1 < end) grouping_.listMembers(groups[i + 1], next);
      chamfer_.prefetch(next);
      candidates[i] = {takesAll ? -INFINITY : chamfer_.lowerBound(members, job), 0, groups[i],
                       static_cast<uint32_t>(turns_ + i)};
      vectors += sizeOf(members);
    }
    examined += vectors * queries_.count();
  });
  turns_ += groups.size();
  work_.examined += examined;
  spent_ += static_cast<double>(examined) * (state_->config.dimensions + kOverhead);

  const auto isFurther = [](const Result& a, const Result& b) { return b < a; };
  std::ranges::make_heap(candidates, isFurther);
  for (auto end = candidates.end();;) {
    const auto last = end;
    const size_t wanted = std::max(request_.k - results_.size(), 1 + request_.k / 8);
    while (end != candidates.begin() && static_cast<size_t>(last - end) < wanted &&
           candidates[0].distance <= limit()) {
      std::pop_heap(candidates.begin(), end--, isFurther);
    }
    if (end == last) return;
    measureExactly({end, last}, job);
  }
}

void GroupSearch::measure(std::span<const uint32_t> numbers, const Job& job) {
  std::vector<Group> groups;
  for (const uint32_t number : numbers) {
    require(number > 0 && number < numbered_.size(), "there is no such group");
    if (!measured_.has(number)) groups.push_back(numbered_[number]);
    measured_.add(number);
  }
  measureGroups(groups, job);
}

void GroupSearch::scan(const Job& job) {
  std::vector<Group> groups = grouping_.all();
  if (turns_ > 0) {
    std::erase_if(groups, [&](Group group) {
      const auto entry = numbers_.find(group.key());
      return entry != numbers_.end() && measured_.has(entry->second);
    });
  }
  measureGroups(groups, job);
  if (std::ranges::any_of(state_->segments, [](const Segment& own) { return !own.isFlat(); }))
    work_.scans += queries_.count();
}

bool GroupSearch::searchOne(double budget, const Job& job) {
  const size_t k = std::min(request_.k, state_->size());
  // Some of the neighbours will share a group.
  auto width = static_cast<size_t>(static_cast<double>(k) * std::min(1.5, grouping_.meanSize()));
  for (width = std::max(width, k);;) {
    spent_ += costOfSearch(width);
    if (spent_ > budget) return false;
    const Neighbours found = search(
        *state_, queries_, {width, request_.radius, request_.checks, request_.reach}, filter_, job);
    work_ += found.work;
    std::vector<uint32_t> numbers;
    Bitmap seen;
    for (size_t i = 0; i < found.slots.size() && numbers.size() < k; ++i) {
      const uint32_t number = numberAt(found.slots[i]);
      if (number > 0 && !seen.has(number)) numbers.push_back(number);
      seen.add(number);
    }
    const bool isShort = found.slots.size() < width || width >= state_->size();
    if (numbers.size() == k || (isShort && request_.radius != INFINITY)) {
      // The search may have missed a group's nearest vector, so all of them are measured.
      size_t vectors = 0;
      std::vector<Stretch> members;
      for (size_t i = 0; i < numbers.size() && budget != INFINITY; ++i) {
        grouping_.listMembers(numbered_[numbers[i]], members);
        vectors += sizeOf(members);
      }
      if (spent_ + static_cast<double>(vectors) * costOfVector(*state_, 1) > budget) return false;
      measure(numbers, job);
      return true;
    }
    width = 2 * width * std::min<size_t>(8, divideUp(k, numbers.size() + 1));
    if (isShort || spent_ + costOfSearch(width) > kAffordable * costOfScan()) break;
  }
  if (spent_ + costOfScan() > budget) return false;
  scan(job);
  return true;
}

}  // namespace nbnn
