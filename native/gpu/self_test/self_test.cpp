#include "gpu/self_test/self_test.h"

#include "gpu/runtime/tuning.h"
#include "gpu/self_test/cases.h"

namespace hipsort::gpu {

void requireRightAnswers(backend::Driver& driver) {
  Trial trial(driver);
  tryPlannedAlgorithms(trial);
  // That setting is the way out for a GPU on which one of our own kernels fails.
  if (wantsVendorSortsOnly()) return;
  tryOrdering(trial);
  tryColumns(trial);
  trySampling(trial);
}

}  // namespace hipsort::gpu
