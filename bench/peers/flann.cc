// FLANN's randomized KD-trees behind the protocol that external.ts describes.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <flann/flann.hpp>
#include <fstream>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

namespace {

struct Arguments {
  int trees;
  std::string mode, metric;
  int threads;
  std::string base, index, queries, results;
};

template <class T>
struct Rows {
  std::vector<T> values;
  size_t dimensions = 0;

  size_t size() const { return values.size() / dimensions; }
  flann::Matrix<T> view(size_t first, size_t count) {
    return {values.data() + first * dimensions, count, dimensions};
  }
};

// FLANN has no cosine distance, but l2 orders unit vectors in the same way.
template <class T>
Rows<T> readVecs(const std::string& path, bool normalize) {
  std::ifstream file(path, std::ios::binary);
  Rows<T> rows;
  for (int32_t length = 0; file.read(reinterpret_cast<char*>(&length), sizeof length);) {
    rows.dimensions = length;
    rows.values.resize(rows.values.size() + length);
    T* row = &*(rows.values.end() - length);
    file.read(reinterpret_cast<char*>(row), length * sizeof(T));
    if (!normalize) continue;
    const double norm = std::sqrt(std::inner_product(row, row + length, row, 0.0));
    std::for_each(row, row + length, [norm](T& value) { value /= norm; });
  }
  return rows;
}

long residentBytes() {
  long total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

template <class Work>
std::string timed(Work work) {
  const auto wall = std::chrono::steady_clock::now();
  const std::clock_t cpu = std::clock();
  work();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - wall;
  return "\"seconds\":" + std::to_string(seconds.count()) +
         ",\"cpuSeconds\":" + std::to_string(double(std::clock() - cpu) / CLOCKS_PER_SEC);
}

template <class T>
void build(Rows<T>& base, const Arguments& arguments) {
  const long before = residentBytes();
  flann::Index<flann::L2<T>> index(base.view(0, base.size()),
                                   flann::KDTreeIndexParams(arguments.trees));
  const std::string cost = timed([&] { index.buildIndex(); });
  // The trees point into the vectors, which therefore count.
  const long bytes = residentBytes() - before + base.values.size() * sizeof(T);
  index.save(arguments.index);
  std::cout << '{' << cost << ",\"memoryBytes\":" << bytes << "}\n";
}

template <class T>
void serve(Rows<T>& base, const Arguments& arguments) {
  Rows<T> queries = readVecs<T>(arguments.queries, arguments.metric == "cosine");
  flann::Index<flann::L2<T>> index(base.view(0, base.size()),
                                   flann::SavedIndexParams(arguments.index));
  size_t start = 0, count = 0, k = 0, batch = 0;
  int checks = 0;
  for (double refine = 0; std::cin >> start >> count >> k >> batch >> checks >> refine;) {
    flann::SearchParams settings(checks);
    settings.cores = batch == 1 ? 1 : arguments.threads;
    std::vector<size_t> found(count * k, SIZE_MAX);
    std::vector<float> distances(count * k);
    const std::string cost = timed([&] {
      for (size_t first = 0; first < count; first += batch) {
        const size_t rows = std::min(batch, count - first);
        flann::Matrix<size_t> foundView(&found[first * k], rows, k);
        flann::Matrix<float> distanceView(&distances[first * k], rows, k);
        index.knnSearch(queries.view(start + first, rows), foundView, distanceView, k, settings);
      }
    });
    const std::vector<int32_t> ids(found.begin(), found.end());
    std::ofstream(arguments.results, std::ios::binary)
        .write(reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(int32_t));
    std::cout << '{' << cost << '}' << std::endl;
  }
}

template <class T>
void run(const Arguments& arguments) {
  Rows<T> base = readVecs<T>(arguments.base, arguments.metric == "cosine");
  arguments.mode == "build" ? build(base, arguments) : serve(base, arguments);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(8);
  const Arguments arguments{std::stoi(words[0]),
                            words[1],
                            words[2],
                            std::stoi(words[3]),
                            words[4],
                            words[5],
                            words[6],
                            words[7]};
  const bool bytes = std::filesystem::path(arguments.base).extension() == ".bvecs";
  bytes ? run<unsigned char>(arguments) : run<float>(arguments);
}
