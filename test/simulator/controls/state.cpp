#include "simulator/controls/state.h"

simulator::Controls& simulator::controls() {
  static Controls state;
  return state;
}
