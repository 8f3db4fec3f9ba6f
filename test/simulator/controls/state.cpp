#include "simulator/controls/state.h"

simulator::Controls& simulator::controls() {
  // The GPU's thread may outlive the destructors.
  static auto& state = *new Controls;
  return state;
}
