// Debian's VLFeat on rows of floats. It writes its result as floats, and prints its seconds.
//
//   vlfeat lloyd|elkan ROWS DIMENSIONS OUTPUT CLUSTERS ITERATIONS    the centres
//   vlfeat gmm    ROWS DIMENSIONS OUTPUT GAUSSIANS ITERATIONS FLOOR  weights, means, variances
//   vlfeat fisher ROWS DIMENSIONS OUTPUT MIXTURE ROWS_PER_IMAGE      the vector of each image
//   vlfeat svm    ROWS DIMENSIONS OUTPUT CLASSES LAMBDA GAP          w and b of each class
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

extern "C" {
#include <vl/fisher.h>
#include <vl/gmm.h>
#include <vl/kmeans.h>
#include <vl/svm.h>
}

namespace {

using Floats = std::vector<float>;

struct Task {
  Floats rows;
  size_t dimensions;
  char** options;

  size_t count() const { return rows.size() / dimensions; }
};

Floats readFloats(const char* path) {
  Floats values(std::filesystem::file_size(path) / sizeof(float));
  std::ifstream(path, std::ios::binary).read((char*)values.data(), values.size() * sizeof(float));
  return values;
}

void append(Floats& target, const void* values, size_t count) {
  target.insert(target.end(), (const float*)values, (const float*)values + count);
}

VlKMeans* newKmeans(VlKMeansAlgorithm algorithm, size_t iterations) {
  VlKMeans* kmeans = vl_kmeans_new(VL_TYPE_FLOAT, VlDistanceL2);
  vl_kmeans_set_algorithm(kmeans, algorithm);
  vl_kmeans_set_initialization(kmeans, VlKMeansRandomSelection);
  vl_kmeans_set_max_num_iterations(kmeans, iterations);
  return kmeans;
}

Floats cluster(const Task& task, VlKMeansAlgorithm algorithm) {
  const size_t clusters = std::stoul(task.options[0]);
  VlKMeans* kmeans = newKmeans(algorithm, std::stoul(task.options[1]));
  vl_kmeans_cluster(kmeans, task.rows.data(), task.dimensions, task.count(), clusters);
  Floats centres;
  append(centres, vl_kmeans_get_centers(kmeans), clusters * task.dimensions);
  return centres;
}

Floats fitMixture(const Task& task) {
  const size_t size = std::stoul(task.options[0]);
  VlGMM* gmm = vl_gmm_new(VL_TYPE_FLOAT, task.dimensions, size);
  vl_gmm_set_initialization(gmm, VlGMMKMeans);
  vl_gmm_set_kmeans_init_object(gmm, newKmeans(VlKMeansElkan, 5));
  vl_gmm_set_max_num_iterations(gmm, std::stoul(task.options[1]));
  vl_gmm_set_covariance_lower_bound(gmm, std::stod(task.options[2]));
  vl_gmm_cluster(gmm, task.rows.data(), task.count());
  Floats mixture;
  append(mixture, vl_gmm_get_priors(gmm), size);
  append(mixture, vl_gmm_get_means(gmm), size * task.dimensions);
  append(mixture, vl_gmm_get_covariances(gmm), size * task.dimensions);
  return mixture;
}

Floats encode(const Task& task) {
  const Floats mixture = readFloats(task.options[0]);
  const size_t dimensions = task.dimensions, size = mixture.size() / (2 * dimensions + 1);
  const size_t perImage = std::stoul(task.options[1]), length = 2 * size * dimensions;
  const float* means = mixture.data() + size;
  Floats vectors(task.count() / perImage * length);
  for (size_t image = 0; image < task.count() / perImage; ++image) {
    vl_fisher_encode(&vectors[image * length], VL_TYPE_FLOAT, means, dimensions, size,
                     means + size * dimensions, mixture.data(),
                     &task.rows[image * perImage * dimensions], perImage, VL_FISHER_FLAG_IMPROVED);
  }
  return vectors;
}

Floats trainSvms(Task& task) {
  const Floats classes = readFloats(task.options[0]);
  VlSvmDataset* data =
      vl_svmdataset_new(VL_TYPE_FLOAT, task.rows.data(), task.dimensions, task.count());
  Floats machines;
  for (int positive = 0; positive <= *std::max_element(classes.begin(), classes.end());
       ++positive) {
    std::vector<double> labels;
    for (const float number : classes) labels.push_back(number == positive ? 1 : -1);
    VlSvm* svm =
        vl_svm_new_with_dataset(VlSvmSolverSdca, data, labels.data(), std::stod(task.options[1]));
    vl_svm_set_bias_multiplier(svm, 1);
    vl_svm_set_epsilon(svm, std::stod(task.options[2]));
    vl_svm_set_max_num_iterations(svm, 1000 * task.count());
    vl_svm_train(svm);
    machines.insert(machines.end(), vl_svm_get_model(svm), vl_svm_get_model(svm) + task.dimensions);
    machines.push_back(vl_svm_get_bias(svm));
    vl_svm_delete(svm);
  }
  return machines;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 7) return 2;
  const std::string name = arguments[1];
  Task task{readFloats(arguments[2]), std::stoul(arguments[3]), arguments + 5};
  const auto start = std::chrono::steady_clock::now();
  const Floats result = name == "gmm"      ? fitMixture(task)
                        : name == "fisher" ? encode(task)
                        : name == "svm"    ? trainSvms(task)
                        : name == "lloyd"  ? cluster(task, VlKMeansLloyd)
                                           : cluster(task, VlKMeansElkan);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  std::ofstream(arguments[4], std::ios::binary)
      .write((const char*)result.data(), result.size() * sizeof(float));
  std::printf("%f\n", spent.count());
}
