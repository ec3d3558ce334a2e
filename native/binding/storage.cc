#include "binding/support.h"
#include "core/buffer.h"

namespace nbnn::binding {
namespace {

Napi::Value createRegion(Call call) { return wrap(call.Env(), Region(toSize(call[0]))); }

Napi::Value createResidentRegion(Call call) {
  return runAsync(
      call[1],
      [bytes = toSize(call[0])](const Job& job) {
        Region region(bytes);
        for (size_t byte = 0; byte < bytes; byte += kPageBytes) {
          job.throwIfCancelled();
          region.data()[byte] = 0;
        }
        return region;
      },
      wrap<Region>);
}

Napi::Value regionLength(Call call) {
  return Napi::Number::New(call.Env(), static_cast<double>(unwrap<Region>(call[0])->size()));
}

Napi::Value sliceRegion(Call call) {
  return wrap(call.Env(), unwrap<Region>(call[0])->slice(toSize(call[1]), toSize(call[2])));
}

Napi::Value writeRegion(Call call) {
  const std::span<uint8_t> source = viewOfAny(call[2]).bytes;
  Region part = unwrap<Region>(call[0])->slice(toSize(call[1]), source.size());
  std::copy(source.begin(), source.end(), part.data());
  return {};
}

Napi::Value readRegion(Call call) {
  const std::span<uint8_t> target = viewOfAny(call[2]).bytes;
  const Region part = unwrap<Region>(call[0])->slice(toSize(call[1]), target.size());
  std::copy_n(part.readAll().data(), target.size(), target.begin());
  return {};
}

Napi::Value mapRegion(Call call) {
  const MappedFile file = mapFile(call[0].As<Napi::String>());
  return wrap(call.Env(), Region(file.bytes, file.size, nullptr));
}

Napi::Value verifiedPages(Call call) {
  const std::shared_ptr<Region> region = unwrap<Region>(call[0]);
  const MappedFile file{{region, region->data()}, region->size()};
  const size_t pages = toSize(call[1]);
  auto verifier = std::make_shared<PageVerifier>(file, pages, call[2].As<Napi::String>());
  return wrap(call.Env(), Region(file.bytes, pages * kPageBytes, std::move(verifier)));
}

Napi::Value checksumPages(Call call) {
  const std::span<uint8_t> bytes = viewOf<uint8_t>(call[0]);
  const size_t firstPage = toSize(call[1]);
  std::vector<uint64_t> checksums(bytes.size() / kPageBytes);
  for (size_t page = 0; page < checksums.size(); ++page) {
    checksums[page] = checksumPage(&bytes[page * kPageBytes], firstPage + page);
  }
  return toArray<uint8_t>(call.Env(), {reinterpret_cast<const uint8_t*>(checksums.data()),
                                       checksums.size() * sizeof(uint64_t)});
}

}  // namespace

void registerStorage(Napi::Object exports) {
  define(exports, "createRegion", createRegion);
  define(exports, "createResidentRegion", createResidentRegion);
  define(exports, "regionLength", regionLength);
  define(exports, "sliceRegion", sliceRegion);
  define(exports, "writeRegion", writeRegion);
  define(exports, "readRegion", readRegion);
  define(exports, "mapRegion", mapRegion);
  define(exports, "verifiedPages", verifiedPages);
  define(exports, "checksumPages", checksumPages);
}

}  // namespace nbnn::binding
