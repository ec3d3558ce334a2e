#include "query/pair_bounds.h"

#include <cstring>
#include <numeric>

#include "codec/codes.h"
#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kSampled = 31;
// What float arithmetic can take from a bound, relative to its terms and through underflow.
constexpr double kRelativeRounding = 2e-6, kAbsoluteRounding = 1e-20;
// And what a distance loses by being a difference from 1.
constexpr double kRoundingNearOne = 1e-12;

double middleOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Space measuredSpace(const Space& space) {
  return space.lossless() ? Space{space.dimensions, ValueType::kInt8, space.metric} : space;
}

// The centre and the unit only make the bounds tight. They hold with any.
SlotCodes::SlotCodes(const IndexedVectors& vectors, bool areKept)
    : space_(measuredSpace(vectors.space())),
      stride_(sizeof(CodeTerms) + 4 * space_.quads()),
      centre_(roundUp(space_.dimensions, kCodePadding)),
      codes_(areKept ? vectors.size() * stride_ : 0),
      made_(areKept ? divideUp(vectors.size(), 64) : 0),
      asked_(made_.size()) {
  const Matrix rows = vectors.read(Random(0).sample(kSampled, vectors.size()), {});
  const size_t width = centre_.size();
  std::vector<double> sample(rows.count() * width), column(rows.count()), squares(rows.count());
  for (size_t i = 0; i < rows.count(); ++i)
    codeKernels().transform(space_, rows[i], centre_.data(), 1, &sample[i * width]);
  for (size_t d = 0; d < space_.dimensions; ++d) {
    for (size_t i = 0; i < rows.count(); ++i) column[i] = sample[i * width + d];
    if (space_.metric != Metric::kInnerProduct) centre_[d] = middleOf(column);
    for (size_t i = 0; i < rows.count(); ++i) squares[i] += std::pow(column[i] - centre_[d], 2);
  }
  if (const double typical = middleOf(squares); typical > 0) unit_ = 1 / std::sqrt(typical);
}

std::pair<CodeTerms, const uint8_t*> SlotCodes::encode(const uint8_t* row) const {
  const Space lossy{space_.dimensions};
  thread_local std::vector<uint8_t> record;
  record.assign(lossy.recordBytes(), 0);
  double* values = scratchValues(lossy);
  codeKernels().transform(space_, row, centre_.data(), unit_, values);
  const auto [length, error] = codeKernels().quantize(lossy, values, record.data());
  requireIntact(std::isfinite(error), "vector");
  // It has been shortened, so its codes bound nothing.
  if (length >= kLongestCode) return {{-INFINITY, 0, 0, 0, 0}, record.data()};

  const auto* codes = reinterpret_cast<const int8_t*>(record.data());
  const double squares = space_.metric == Metric::kInnerProduct ? 0 : length * length;
  return {
      {static_cast<float>(squares * (1 - kRelativeRounding)), factorsIn(lossy, record.data()).scale,
       static_cast<float>(length + error), static_cast<float>(error + kRelativeRounding * length),
       std::accumulate(codes, codes + space_.dimensions, 0)},
      record.data()};
}

void SlotCodes::write(const IndexedVectors& vectors, size_t slot, uint8_t* target) const {
  const auto [terms, codes] = vectors.space().lossless()
                                  ? encode(vectors.read(countFrom(slot, 1), {})[0])
                                  : encode(vectors.rows[slot]);
  std::memcpy(target, &terms, sizeof terms);
  std::memcpy(target + sizeof terms, codes, stride_ - sizeof terms);
}

void SlotCodes::fill(const IndexedVectors& vectors, size_t word, uint64_t wanted) const {
  const std::lock_guard lock(mutexes_[word % mutexes_.size()]);
  const uint64_t missing = wanted & ~made_[word];
  for (uint64_t rest = missing; rest != 0; rest &= rest - 1) {
    const size_t slot = 64 * word + std::countr_zero(rest);
    write(vectors, slot, codes_.data() + slot * stride_);
  }
  madeCount_ += std::popcount(missing);
  made_[word] |= wanted;
}

bool SlotCodes::serveOneQuery(size_t first) const {
  if (codes_.empty()) return false;
  const uint64_t bit = uint64_t{1} << first % 64;
  return (made_[first / 64] & bit) != 0 || (asked_[first / 64].fetch_or(bit) & bit) != 0;
}

const uint8_t* SlotCodes::read(const IndexedVectors& vectors, size_t first, size_t end) const {
  if (codes_.empty()) {
    thread_local std::vector<uint8_t> passing;
    passing.resize((end - first) * stride_);
    for (size_t slot = first; slot < end; ++slot)
      write(vectors, slot, &passing[(slot - first) * stride_]);
    return passing.data();
  }
  for (size_t slot = first; slot < end; slot = slot / 64 * 64 + 64) {
    const size_t count = std::min(end - slot, 64 - slot % 64);
    const uint64_t wanted = ~uint64_t{0} >> (64 - count) << (slot % 64);
    if ((wanted & ~made_[slot / 64].load(std::memory_order_acquire)) != 0)
      fill(vectors, slot / 64, wanted);
  }
  return codes_.address(first * stride_);
}

void SlotCodes::prefetch(size_t first, size_t end) const {
  constexpr size_t kMostFetched = 8192;
  const size_t bytes = codes_.empty() ? 0 : std::min(kMostFetched, (end - first) * stride_);
  for (size_t byte = 0; byte < bytes; byte += kCacheLine)
    __builtin_prefetch(codes_.address(first * stride_ + byte));
}

QueryCodes::QueryCodes(const SlotCodes& stored, const Matrix& queries)
    : width_(roundUp(queries.count(), QueryLanes::kPadding)),
      quads_(stored.space_.quads()),
      isLone_(QueryLanes::isLone(queries.count(), quads_)),
      codes_(4 * quads_ * (isLone_ ? 1 : width_)),
      terms_(3 * width_),
      offsets_(queries.count()),
      factor_((stored.space_.metric == Metric::kL2 ? 1 : 0.5) / (stored.unit_ * stored.unit_)) {
  const Metric metric = stored.space_.metric;
  const double base =
      (metric == Metric::kInnerProduct ? 1 : 0) - (metric == Metric::kL2 ? 0 : kRoundingNearOne);
  for (size_t query = 0; query < queries.count(); ++query) {
    const auto [terms, codes] = stored.encode(queries[query]);
    terms_[query] = 2 * terms.scale;
    terms_[width_ + query] = 2 * terms.length;
    terms_[2 * width_ + query] = 2 * terms.error;
    offsets_[query] = base + factor_ * (terms.squares - kAbsoluteRounding);
    uint8_t* lane = codes_.data() + query / QueryLanes::kPadding * quads_ * kCacheLine +
                    query % QueryLanes::kPadding * 4;
    for (size_t quad = 0; quad < quads_; ++quad) {
      uint32_t bytes = 0;
      std::memcpy(&bytes, codes + 4 * quad, sizeof bytes);
      bytes ^= 0x80808080;
      std::memcpy(lane + quad * (isLone_ ? 4 : kCacheLine), &bytes, sizeof bytes);
    }
  }
}

QueryLanes QueryCodes::lanes() const {
  return {offsets_.size(),    width_, quads_, codes_.address(0), terms_.data(), &terms_[width_],
          &terms_[2 * width_]};
}

}  // namespace nbnn
