#include "index/types.h"

namespace nbnn {
namespace {

constexpr const StructureType* kTypes[] = {&kFlat, &kKdForest, &kIvf, &kGraph};

}  // namespace

const StructureType& structureType(uint32_t number) {
  requireIntact(number < std::size(kTypes), "index type");
  return *kTypes[number];
}

uint32_t structureNumber(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &StructureType::name);
  require(found != std::end(kTypes), "unknown index type");
  return found - kTypes;
}

}  // namespace nbnn
