#include "cpu/simd/dispatch.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/error.h"
#include "cpu/runtime/task.h"

namespace hipsort::cpu {

namespace portable {
extern const Isa kIsa;
}
namespace avx2 {
extern const Isa kIsa;
}
namespace avx512 {
extern const Isa kIsa;
}

namespace {

// Best first. The features are those that CMakeLists.txt compiles each instruction set with.
// F16C came before AVX2 in every processor, and older compilers can't ask for it.
std::vector<const Isa*> supportedIsas() {
  std::vector<const Isa*> isas;
#ifdef HIPSORT_X86_ISAS
  const bool hasAvx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                       __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") &&
                       __builtin_cpu_supports("fma");
  const bool hasAvx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (hasAvx2 && hasAvx512) isas.push_back(&avx512::kIsa);
  if (hasAvx2) isas.push_back(&avx2::kIsa);
#endif
  isas.push_back(&portable::kIsa);
  return isas;
}

}  // namespace

std::string_view instructionSet() { return isa().name; }

const Isa& chooseIsa() {
  const std::vector<const Isa*> isas = supportedIsas();
  const char* wanted = std::getenv("HIPSORT_CPU_ISA");
  if (wanted == nullptr || *wanted == '\0') return *isas.front();

  std::string names;
  for (const Isa* supported : isas) {
    if (supported->name == wanted) return *supported;
    names += concat(names.empty() ? "'" : ", '", supported->name, "'");
  }
  fail(ErrorCode::InvalidArgValue, "HIPSORT_CPU_ISA must be a level that this CPU has (", names,
       "), got '", wanted, "'");
}

}  // namespace hipsort::cpu
