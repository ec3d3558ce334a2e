#include "binding/support.h"

namespace nbnn::binding {

void registerFeatures(Napi::Object /*exports*/) {}

}  // namespace nbnn::binding
