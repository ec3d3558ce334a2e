#include "binding/support.h"

namespace nbnn::binding {

void registerLearn(Napi::Object /*exports*/) {}

}  // namespace nbnn::binding
