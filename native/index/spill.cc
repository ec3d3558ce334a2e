#include "index/spill.h"

namespace nbnn {
namespace {

// What it costs that a record lies in the same direction from both centroids: SOAR's λ.
constexpr double kParallelWeight = 1.5;

}  // namespace

Spiller::Spiller(const Space& space, Matrix centroids, double limit)
    : space_(space), centroids_(std::move(centroids)), limit_(limit) {}

Spiller::Spiller(const Space& space, size_t lists, const Sections& sections)
    : Spiller(space, Matrix(sections.get("centroids"), space.recordBytes()),
              sections.getValue<double>("limit")) {
  requireIntact(centroids_.count() == lists, "number of lists");
}

void Spiller::save(const Sections& sections) const {
  sections.put("centroids", centroids_.region());
  sections.putValue("limit", limit_);
}

Spiller::Choice Spiller::chooseAmong(const Scan& scan, const uint8_t* record,
                                     std::span<const Key> keys) const {
  requireIntact(!keys.empty(), "centroids");
  const ScanKernels& kernels = scanKernels();
  const uint8_t* candidates[kCandidates];
  std::ranges::transform(keys, candidates, [&](Key key) { return centroids_[slotIn(key)]; });
  Rank toRecord[kCandidates], toFirst[kCandidates];
  kernels.measure(scan, kernels.prepare(scan, record), {candidates, keys.size()}, toRecord);
  const size_t first =
      std::min_element(toRecord, toRecord + std::min(kFirstChoices, keys.size())) - toRecord;
  kernels.measure(scan, kernels.prepare(scan, candidates[first]), {candidates, keys.size()},
                  toFirst);

  const double nearest = estimateOf(scan.lossless, toRecord[first]);
  Choice choice{slotIn(keys[first]), kNoSlot, nearest, INFINITY};
  for (size_t i = 0; i < keys.size() && nearest > 0; ++i) {
    const double distance = estimateOf(scan.lossless, toRecord[i]);
    // The dot product of the record's offsets from the two centroids, by the law of cosines.
    const double product = (nearest + distance - estimateOf(scan.lossless, toFirst[i])) / 2;
    const double loss = (distance + kParallelWeight * product * product / nearest) /
                        ((1 + kParallelWeight) * nearest);
    if (i == first || !(loss < choice.loss)) continue;
    choice.second = slotIn(keys[i]);
    choice.loss = loss;
  }
  return choice;
}

void Spiller::choose(const Structure& index, size_t checks, const Matrix& records, const Job& job,
                     const std::function<void(size_t, const Choice&)>& use) const {
  const Scan scan(space_.geometric(), 0);
  findNearest(index, space_, records, {checks, 0, std::min(kCandidates, index.size())}, job,
              [&](size_t record, std::span<const Key> keys) {
                use(record, chooseAmong(scan, records[record], keys));
              });
}

std::vector<uint32_t> Spiller::assign(const Structure& index, size_t checks, const Matrix& records,
                                      const Job& job) const {
  std::vector<uint32_t> lists(2 * records.count());
  choose(index, checks, records, job, [&](size_t record, const Choice& choice) {
    lists[2 * record] = choice.first;
    lists[2 * record + 1] = choice.loss < limit_ ? choice.second : kNoSlot;
  });
  return lists;
}

}  // namespace nbnn
