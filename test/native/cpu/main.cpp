// Runs the tests at every level that this CPU has. Usage: cpu_kernels_test [--quick]
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <string_view>

#include "harness.h"

namespace hipsort::test {
namespace {

int testLevel(const char* level, bool quick) {
  setenv("HIPSORT_CPU_ISA", level, 1);
  try {
    check(cpu::instructionSet() == level, "HIPSORT_CPU_ISA was ignored");
    testThreads();
    testOperations(quick);
    testScores();
    testBadPivots();
    testChangingInput();
    std::cout << level << ": passed\n";
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    const bool absent =
        message.starts_with("HIPSORT_CPU_ISA must be") && level != std::string_view("portable");
    std::cout << level << ": " << (absent ? "not on this CPU" : message) << '\n';
    return absent ? EXIT_SUCCESS : EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace hipsort::test

int main(int argc, char** argv) {
  const bool quick = argc > 1 && std::string_view(argv[1]) == "--quick";
  // A process chooses its level once, so each level gets a process.
  std::map<pid_t, const char*> children;
  for (const char* level : {"avx512", "avx2", "portable"}) {
    const pid_t child = fork();
    if (child == 0) return hipsort::test::testLevel(level, quick);
    children[child] = level;
  }
  int result = EXIT_SUCCESS;
  for (const auto& [child, level] : children) {
    int status = -1;
    if (child > 0) waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
      std::cerr << level << ": killed by signal " << WTERMSIG(status) << '\n';
    if (status != 0) result = EXIT_FAILURE;
  }
  return result;
}
