#include "binding/support.h"

namespace nbnn::binding {

void registerSearch(Napi::Object /*exports*/) {}

}  // namespace nbnn::binding
