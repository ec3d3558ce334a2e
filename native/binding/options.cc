#include "binding/options.h"

#include <array>

#include "index/types.h"

namespace nbnn::binding {
namespace {

// In the order of their enums.
constexpr std::array kMetrics = {"l2", "cosine", "ip"}, kDtypes = {"float32", "uint8", "int8"},
                     kStorages = {"exact", "float16", "compact"};
constexpr std::pair<const char*, uint32_t Plan::*> kSettings[] = {{"lists", &Plan::lists},
                                                                  {"trees", &Plan::trees},
                                                                  {"leafSize", &Plan::leafSize},
                                                                  {"degree", &Plan::degree}};

template <typename Enum>
Enum oneOf(Napi::Value object, const char* name, const std::array<const char*, 3>& names) {
  return static_cast<Enum>(std::ranges::find(names, toText(field(object, name))) - names.begin());
}

size_t sizeOr(Napi::Value object, const char* name, size_t otherwise) {
  const Napi::Value value = field(object, name);
  return value.IsUndefined() ? otherwise : toSize(value);
}

}  // namespace

Plan toPlan(Napi::Value object) {
  const std::string type = toText(field(object, "type"));
  Plan plan{.type = type == "auto" ? Config::kAuto : structureNumber(type)};
  for (const auto& [name, setting] : kSettings) plan.*setting = sizeOr(object, name, 0);
  plan.spill = sizeOr(object, "spill", Config::kAuto);
  plan.seed = sizeOr(object, "seed", 0);
  return plan;
}

Config toConfig(Napi::Value object) {
  const Config config{static_cast<uint32_t>(toSize(field(object, "dimensions"))),
                      oneOf<ValueType>(object, "dtype", kDtypes),
                      oneOf<Metric>(object, "metric", kMetrics),
                      oneOf<Storage>(object, "storage", kStorages),
                      toText(field(object, "optimizeFor")) == "throughput",
                      toDouble(field(object, "recall")),
                      sizeOr(object, "checks", 0),
                      toPlan(object)};
  checkConfig(config);
  return config;
}

Napi::Object describe(Napi::Env env, const Plan& plan) {
  Napi::Object object = Napi::Object::New(env);
  object["type"] = std::string(plan.type == Config::kAuto ? "auto" : structureType(plan.type).name);
  for (const auto& [name, setting] : kSettings) {
    if (plan.*setting > 0) object[name] = plan.*setting;
  }
  if (plan.lists > 0 && plan.spill != Config::kAuto) object["spill"] = plan.spill;
  return object;
}

Napi::Object describe(Napi::Env env, const Config& config) {
  Napi::Object object = describe(env, config.plan);
  if (config.plan.spill != Config::kAuto) object["spill"] = config.plan.spill;
  if (config.checks > 0) object["checks"] = toNumber(env, config.checks);
  object["dimensions"] = config.dimensions;
  object["dtype"] = kDtypes[static_cast<size_t>(config.dtype)];
  object["metric"] = kMetrics[static_cast<size_t>(config.metric)];
  object["storage"] = kStorages[static_cast<size_t>(config.storage)];
  object["optimizeFor"] = config.isForBatches != 0 ? "throughput" : "latency";
  object["recall"] = config.recall;
  object["seed"] = toNumber(env, config.plan.seed);
  return object;
}

}  // namespace nbnn::binding
