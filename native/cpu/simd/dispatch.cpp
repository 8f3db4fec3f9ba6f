#include "cpu/simd/dispatch.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/error.h"

namespace hipsort::cpu {

namespace portable {
extern const Level kLevel;
}
namespace avx2 {
extern const Level kLevel;
}
namespace avx512 {
extern const Level kLevel;
}

namespace {

// Best first. The features are those that CMakeLists.txt compiles each level with.
std::vector<const Level*> supportedLevels() {
  std::vector<const Level*> levels;
#ifdef HIPSORT_X86_LEVELS
  const bool hasAvx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                       __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
  const bool hasAvx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (hasAvx2 && hasAvx512) levels.push_back(&avx512::kLevel);
  if (hasAvx2) levels.push_back(&avx2::kLevel);
#endif
  levels.push_back(&portable::kLevel);
  return levels;
}

}  // namespace

const Level& chooseLevel() {
  const std::vector<const Level*> levels = supportedLevels();
  const char* wanted = std::getenv("HIPSORT_CPU_ISA");
  if (wanted == nullptr || *wanted == '\0') return *levels.front();

  std::string names;
  for (const Level* supported : levels) {
    if (supported->name == wanted) return *supported;
    names += concat(names.empty() ? "'" : ", '", supported->name, "'");
  }
  fail(ErrorCode::InvalidArgValue, "HIPSORT_CPU_ISA must be a level that this CPU has (", names,
       "), got '", wanted, "'");
}

}  // namespace hipsort::cpu
