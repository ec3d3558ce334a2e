// Debian's VLFeat on 8-bit PGM files: a blur of a sixth of the bin size, then flat-window SIFT.
//
//   vlfeat PASSES|dump STEP BIN[,BIN...] IMAGE...
//
// It prints the seconds of its fastest pass. `dump` writes 132 floats for each patch: x, y, bin
// size, contrast and the descriptor.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

extern "C" {
#include <vl/dsift.h>
#include <vl/imopv.h>
}

namespace {

struct Image {
  int width, height;
  std::vector<float> pixels;
};

Image readPgm(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string skipped;
  Image image;
  file >> skipped >> image.width >> image.height >> skipped;
  file.get();
  image.pixels.resize(image.width * image.height);
  for (float& pixel : image.pixels) pixel = file.get() / 255.0f;
  return image;
}

void dumpPatches(VlDsiftFilter* filter, int binSize) {
  for (int i = 0; i < vl_dsift_get_keypoint_num(filter); ++i) {
    const VlDsiftKeypoint& patch = vl_dsift_get_keypoints(filter)[i];
    const float frame[] = {float(patch.x), float(patch.y), float(binSize), float(patch.norm)};
    std::fwrite(frame, sizeof(float), 4, stdout);
    std::fwrite(vl_dsift_get_descriptors(filter) + 128 * i, sizeof(float), 128, stdout);
  }
}

void describe(const Image& image, int step, int binSize, bool dump) {
  const double sigma = binSize / 6.0;
  std::vector<float> blurred(image.pixels.size());
  vl_imsmooth_f(blurred.data(), image.width, image.pixels.data(), image.width, image.height,
                image.width, sigma, sigma);
  VlDsiftFilter* filter = vl_dsift_new_basic(image.width, image.height, step, binSize);
  vl_dsift_set_flat_window(filter, true);
  vl_dsift_process(filter, blurred.data());
  if (dump) dumpPatches(filter, binSize);
  vl_dsift_delete(filter);
}

// Returns the seconds spent in VLFeat.
double describeAll(int count, char** arguments, bool dump) {
  std::chrono::duration<double> spent{};
  for (int i = 4; i < count; ++i) {
    const Image image = readPgm(arguments[i]);
    std::istringstream binSizes(arguments[3]);
    const auto start = std::chrono::steady_clock::now();
    for (std::string size; std::getline(binSizes, size, ',');) {
      describe(image, std::stoi(arguments[2]), std::stoi(size), dump);
    }
    spent += std::chrono::steady_clock::now() - start;
  }
  return spent.count();
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 5) return 2;
  const bool dump = std::string(arguments[1]) == "dump";
  double fastest = describeAll(count, arguments, dump);
  if (dump) return 0;
  for (int pass = 1; pass < std::stoi(arguments[1]); ++pass) {
    fastest = std::min(fastest, describeAll(count, arguments, false));
  }
  std::printf("%f\n", fastest);
}
