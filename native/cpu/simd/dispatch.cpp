#include "cpu/simd/dispatch.h"

#ifdef HIPSORT_X86_ISAS
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdint>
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

#ifdef HIPSORT_X86_ISAS
constexpr bool hasAll(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

// The register files that the system saves for a thread, as XCR0 lists them.
uint32_t savedRegisters() {
  uint32_t low = 0;
  uint32_t high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}
#endif

// Best first. The features are those that CMakeLists.txt compiles each instruction set with.
// __builtin_cpu_supports needs a part of the compiler's runtime that the cross compiler lacks.
std::vector<const Isa*> supportedIsas() {
  std::vector<const Isa*> isas;
#ifdef HIPSORT_X86_ISAS
  constexpr uint32_t kYmm = 0x06;
  constexpr uint32_t kZmm = 0xe0;
  uint32_t basic = 0;
  uint32_t extended = 0;
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
  const uint32_t saved = hasAll(basic, bit_OSXSAVE) ? savedRegisters() : 0;
  const bool hasAvx2 = hasAll(saved, kYmm) && hasAll(basic, bit_POPCNT | bit_FMA | bit_F16C) &&
                       hasAll(extended, bit_AVX2 | bit_BMI | bit_BMI2);
  const bool hasAvx512 = hasAll(saved, kZmm) &&
                         hasAll(extended, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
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
