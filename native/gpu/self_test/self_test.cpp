#include "gpu/self_test/self_test.h"

#include "gpu/self_test/cases.h"

namespace hipsort::gpu {

void requireRightAnswers(backend::Driver& driver) {
  Trial trial(driver);
  tryOrdering(trial);
  tryColumns(trial);
  trySampling(trial);
}

}  // namespace hipsort::gpu
