#include "query/probes.h"

#include <cfloat>
#include <numbers>
#include <unordered_set>

#include "core/bytes.h"
#include "store/rows.h"

namespace nbnn {
namespace {

constexpr size_t kWideGaps = 16;
// The means are many, and their last misses are dear.
constexpr double kLeewayOfMeans = 1.1;

double gaussian(Random& random) {
  const double length = std::sqrt(-2 * std::log(1 - random.unit()));
  return length * std::cos(2 * std::numbers::pi * random.unit());
}

// Copies of one vector say nothing new, and each would have to measure all the others.
Matrix distinctRows(const Matrix& rows) {
  std::unordered_set<std::string_view> seen;
  std::vector<uint32_t> kept;
  for (size_t i = 0; i < rows.count(); ++i) {
    if (seen.insert(textOf({rows[i], rows.stride()})).second) kept.push_back(i);
  }
  return rows.gather(kept, {});
}

// The others are scanned with whole codes, which needs no measuring.
Matrix withinProjection(const Quantizer& quantizer, const Matrix& queries) {
  if (!quantizer.isProjected()) return queries;
  std::vector<uint8_t> record(quantizer.codeSpace().recordBytes());
  std::vector<uint32_t> kept = countFrom(0, queries.count());
  std::erase_if(kept, [&](uint32_t i) {
    return quantizer.losesMostOf(quantizer.encodeQuery(queries[i], record.data()));
  });
  return queries.gather(kept, {});
}

// Makes queries that the index does not hold, out of a sample of those that it does.
class Synthesizer {
 public:
  Synthesizer(const Space& space, const Matrix& sample, Random& random)
      : space_(space), random_(random), mean_(space.dimensions) {
    for (size_t i = 0; i < sample.count(); ++i) {
      std::vector<double>& point = points_.emplace_back(valuesOf(space, sample[i]));
      const double length =
          std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
      for (double& value : point)
        value /= space.metric == Metric::kCosine && length > 0 ? length : 1;
    }
    // Medians, which no outlier moves.
    std::vector<double> column(points_.size()), squares(points_.size());
    const auto median = [](std::vector<double>& values) {
      std::ranges::nth_element(values, values.begin() + values.size() / 2);
      return values[values.size() / 2];
    };
    for (size_t d = 0; d < space.dimensions; ++d) {
      for (size_t i = 0; i < points_.size(); ++i) column[i] = points_[i][d];
      mean_[d] = median(column);
      for (size_t i = 0; i < points_.size(); ++i)
        squares[i] += std::pow(points_[i][d] - mean_[d], 2);
    }
    deviation_ = std::sqrt(median(squares) / static_cast<double>(space.dimensions));
  }

  // Each is the mean of `blended` stored vectors, or the centre, plus noise at `noise` times their
  // spread.
  Matrix make(size_t count, size_t blended, double noise) {
    const bool isAngular = space_.metric != Metric::kL2 && space_.type != ValueType::kUint8;
    Matrix rows(count, space_.rowBytes());
    std::vector<uint32_t> valid;
    for (size_t row = 0; row < count; ++row) {
      std::vector<double> values =
          blended == 0 && !isAngular ? mean_ : std::vector<double>(space_.dimensions);
      for (size_t i = 0; i < blended; ++i) {
        const std::vector<double>& point = points_[random_.below(points_.size())];
        for (size_t d = 0; d < values.size(); ++d)
          values[d] += point[d] / static_cast<double>(blended);
      }
      for (double& value : values) value += noise > 0 ? noise * deviation_ * gaussian(random_) : 0;
      fit(values);
      if (!writeRows<double>(space_, values, rows, row)) valid.push_back(row);
    }
    return distinctRows(rows.gather(valid, {}));
  }

 private:
  void fit(std::vector<double>& values) const {
    const double lowest = space_.type == ValueType::kUint8 ? 0 : -128;
    if (space_.type == ValueType::kFloat32) return;
    // Bytes at unit length have to be blown up again.
    const double largest =
        std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
    const double factor = space_.metric == Metric::kCosine && largest > 0 ? 127 / largest : 1;
    for (double& value : values)
      value = std::clamp(std::round(value * factor), lowest, lowest + 255);
  }

  Space space_;
  Random& random_;
  std::vector<std::vector<double>> points_;
  std::vector<double> mean_;
  double deviation_;
};

// A filter takes away a whole topic, and the queries are among the `inner` nearest its centre.
Probe hiddenTopic(const IndexedVectors& vectors, const Matrix& topics, size_t count, size_t each,
                  size_t inner, Random& random, const Job& job) {
  Probe probe;
  std::vector<uint32_t> asked;
  const Neighbours near = Probe{topics, {}}.search(vectors, each, {}, job);
  for (const uint32_t slot : near.slots) probe.hidden.add(slot);
  for (size_t first = 0; const uint32_t found : near.counts) {
    for (const uint32_t i :
         random.sample(divideUp(count, topics.count()), std::min<size_t>(found, inner)))
      asked.push_back(near.slots[first + i]);
    first += found;
  }
  probe.queries = distinctRows(vectors.read(asked, job));
  return probe;
}

}  // namespace

Probe Probe::only(std::span<const uint32_t> chosen) const {
  return {queries.gather(chosen, {}), hidden, withoutHidden, leeway, needsHiding};
}

Probe Probe::thinned(size_t count) const {
  return only(Random(count).sample(count, queries.count()));
}

Neighbours Probe::search(const IndexedVectors& vectors, size_t k, const Calibration::Point& effort,
                         const Job& job) const {
  const Scope scope{&hidden, hidden.count()};
  SearchPlan plan = planEffort(vectors, k, effort);
  plan.effort.visibleShare =
      1 - static_cast<double>(scope.removedCount) / static_cast<double>(vectors.size());
  plan.effort.withoutHidden = withoutHidden;
  plan.isOneOff = true;
  const std::vector<double> radii(queries.count(), INFINITY);
  const size_t grain = searchGrain(vectors, queries.count(), k, job);
  std::vector<Neighbours> parts(divideUp(queries.count(), grain));
  parallelRanges(job, queries.count(), grain, [&](size_t first, size_t end) {
    parts[first / grain] = searchVectors(vectors, scope, plan, queries.slice(first, end - first), k,
                                         radii, job.serial());
  });
  return joined(parts);
}

// Vectors that were added together are often alike (patches of one image, chunks of one text), and
// a new query has no such relatives. Half of the queries stand alone, to be a fair sample. The rest
// share a few gaps that fit a large family.
Probe heldOut(const IndexedVectors& vectors, size_t count, Random& random, const Job& job) {
  const size_t size = vectors.size(), half = divideUp(std::min(count, divideUp(size, 8)), 2);
  Probe probe{{}, Bitmap(size), true};
  std::vector<uint32_t> slots;
  for (const auto& [gaps, marginsInStride] :
       {std::pair{half, 48}, {std::min(half, kWideGaps), 16}}) {
    const size_t stride = size / gaps, around = stride / marginsInStride,
                 each = divideUp(half, gaps);
    const size_t spacing = std::max<size_t>(1, divideUp(around, each));
    const size_t width = 2 * around + (each - 1) * spacing + 1;
    for (size_t gap = 0; gap < gaps; ++gap) {
      const size_t first = gap * size / gaps + random.below(stride - width + 1);
      for (size_t i = 0; i < each; ++i) slots.push_back(first + around + i * spacing);
      probe.hidden.addRange(first, first + width);
    }
  }
  probe.queries = distinctRows(vectors.read(slots, job));
  const Matrix usual = withinProjection(vectors.quantizer, probe.queries);
  if (usual.count() > 0) probe.queries = usual;
  return probe;
}

std::vector<Probe> hardProbes(const IndexedVectors& vectors, const Probe& ordinary, size_t count,
                              size_t firstNew, Random& random, const Job& job) {
  const size_t size = vectors.size();
  Synthesizer synthesizer(vectors.space(), ordinary.thinned(128).queries, random);
  std::vector<Probe> probes;
  for (const size_t blended : {0, 1})
    probes.push_back({synthesizer.make(count, blended, 1), ordinary.hidden, true});
  // A mean has neighbours around each of its sources, which therefore stay in sight.
  for (const size_t blended : {2, 4})
    probes.push_back({synthesizer.make(count + count / 2, blended, 0), {}, false, kLeewayOfMeans});
  // What suffices for small gaps and for large ones may not for those in between.
  const size_t large = std::min<size_t>(size / 7, 20'000), middling = large / 8,
               small = std::clamp<size_t>(size / count / 4, 4, 150);
  const auto hide = [&](size_t topics, size_t queries, size_t each, size_t inner) {
    probes.push_back(
        hiddenTopic(vectors, ordinary.thinned(topics).queries, queries, each, inner, random, job));
    // The smaller gaps also stand for a topic that was never added. Under `ip`, all do.
    probes.back().needsHiding = vectors.quantizer.codeSpace().metric == Metric::kL2 &&
                                (each == large || vectors.structure->isMisledByHidden());
  };
  hide(4, 2 * count, large, large / 4);
  hide(count, count, small, small / 4);
  hide(16, count, middling, middling / 32);

  // The last to arrive may be of another kind, and too few to weigh among the ordinary queries.
  Probe& recent = probes.emplace_back(Probe{{}, {}, true});
  std::vector<uint32_t> slots =
      random.sample(std::min(count, (size - firstNew) / 8), size - firstNew);
  for (uint32_t& slot : slots) recent.hidden.add(slot += firstNew);
  recent.queries = distinctRows(vectors.read(slots, job));

  for (Probe& probe : probes) probe.queries = withinProjection(vectors.quantizer, probe.queries);
  std::erase_if(probes, [](const Probe& probe) { return probe.queries.count() == 0; });
  return probes;
}

}  // namespace nbnn
