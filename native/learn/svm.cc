#include "learn/svm.h"

#include <algorithm>

#include "core/error.h"
#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kMaxRounds = 1000;
constexpr size_t kMaxPassesPerRound = 16;

// One class against the rest.
class Machine {
 public:
  Machine(const SvmProblem& problem, const std::vector<float>& squaredNorms, uint32_t positive)
      : problem_(problem),
        squaredNorms_(squaredNorms),
        positive_(positive),
        alphas_(squaredNorms.size()),
        sum_(problem.samples.stride()) {}

  // Most samples lie far outside the margin, so each round passes over the others only.
  void solve(const Job& job) {
    Random random(problem_.seed, positive_);
    for (size_t round = 0; round < kMaxRounds && !survey(); ++round) {
      const size_t passes = std::min(kMaxPassesPerRound, 2 * alphas_.size() / active_.size());
      for (size_t pass = 0; pass < passes; ++pass) {
        job.throwIfCancelled();
        random.shuffle(active_);
        for (const uint32_t i : active_) step(i);
      }
    }
  }

  float coefficient(size_t i) const { return alphas_[i] * sign(i); }

 private:
  double sign(size_t i) const { return problem_.classes[i] == positive_ ? 1 : -1; }

  double margin(size_t i) const {
    const float* sum = sum_.address(0);
    const float score =
        problem_.isGram ? sum[i] : kernels_.dotProduct(sum, problem_.samples.row(i), sum_.size());
    return sign(i) * (score + bias_);
  }

  void step(size_t i) {
    const double alpha =
        std::clamp(alphas_[i] + (problem_.margins[i] - margin(i)) / (squaredNorms_[i] + 1), 0.0,
                   problem_.costs[i]);
    const double change = (alpha - alphas_[i]) * sign(i);
    if (change == 0) return;
    alphas_[i] = alpha;
    bias_ += change;
    kernels_.addScaled(sum_.data(), change, problem_.samples.row(i), sum_.size());
  }

  // Lists the samples whose α can move, and tells whether the duality gap is small enough.
  bool survey() {
    double squaredNorm = 0, loss = 0, alphaSum = 0;
    active_.clear();
    for (size_t i = 0; i < alphas_.size(); ++i) {
      const double alpha = alphas_[i], cost = problem_.costs[i], margin = this->margin(i);
      const double wanted = problem_.margins[i];
      squaredNorm += alpha * margin;
      loss += cost * std::max(0.0, wanted - margin);
      alphaSum += alpha * wanted;
      if (margin < wanted ? alpha < cost : alpha > 0) active_.push_back(i);
    }
    const double gap = squaredNorm + loss - alphaSum;
    return active_.empty() || gap <= problem_.tolerance * (squaredNorm / 2 + loss);
  }

  const SvmKernels& kernels_ = svmKernels();
  const SvmProblem& problem_;
  const std::vector<float>& squaredNorms_;
  uint32_t positive_;
  std::vector<double> alphas_;
  std::vector<uint32_t> active_;
  // Σ α_i × y_i × row i: this is w, or with a Gram matrix every w·x_i.
  Buffer<float> sum_;
  double bias_ = 0;
};

}  // namespace

std::vector<float> solveSvm(const SvmProblem& problem, const Job& job) {
  const Table& samples = problem.samples;
  const size_t count = samples.count();
  require(problem.classes.size() == count && problem.costs.size() == count &&
              problem.margins.size() == count,
          "each sample needs a class, a cost and a margin");
  require(problem.classCount <= UINT16_MAX, "too many classes");
  require(!problem.isGram || samples.dimensions() == count, "the Gram matrix is not square");
  require(std::ranges::all_of(problem.costs, [](double cost) { return cost >= 0; }),
          "a cost is negative");

  std::vector<float> squaredNorms(count);
  for (size_t i = 0; i < count; ++i) {
    const float* row = samples.row(i);
    squaredNorms[i] = problem.isGram ? row[i] : svmKernels().dotProduct(row, row, samples.stride());
  }
  std::vector<float> coefficients(problem.classCount * count);
  parallelFor(job, problem.classCount, [&](size_t positive) {
    Machine machine(problem, squaredNorms, positive);
    machine.solve(job);
    for (size_t i = 0; i < count; ++i) coefficients[positive * count + i] = machine.coefficient(i);
  });
  return coefficients;
}

}  // namespace nbnn
