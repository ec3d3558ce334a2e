#pragma once

namespace nbnn {

// For good, since a thread may not raise it again. It still gets a share of a busy processor.
void lowerThreadPriority();

}  // namespace nbnn
