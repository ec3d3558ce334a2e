// The options of an index, to and from the objects that lib/search/config.ts has checked.
#pragma once

#include "binding/support.h"
#include "collection/config.h"

namespace nbnn::binding {

Plan toPlan(Napi::Value object);
Config toConfig(Napi::Value object);

// Only the settings that are set.
Napi::Object describe(Napi::Env env, const Plan& plan);
Napi::Object describe(Napi::Env env, const Config& config);

}  // namespace nbnn::binding
