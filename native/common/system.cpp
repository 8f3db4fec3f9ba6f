#include "common/system.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string_view>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

namespace hipsort::os {

#if defined(_WIN32)

namespace {

MEMORYSTATUSEX memoryStatus() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status;
}

}  // namespace

size_t memoryBytes() { return memoryStatus().ullTotalPhys; }
size_t freeMemoryBytes() { return memoryStatus().ullAvailPhys; }

std::string processorName() {
  char name[128] = {};
  DWORD bytes = sizeof name;
  RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
               "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name, &bytes);
  const std::string padded = name;
  return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

// A thread gets the stack size of the program's main thread.
void startThread(const char* /*name*/, std::function<void()> work) {
  std::thread(std::move(work)).detach();
}

std::string loadLibrary(const std::string& file) {
  if (LoadLibraryA(file.c_str()) != nullptr) return {};
  return std::system_category().message(static_cast<int>(GetLastError()));
}

void stayLoaded() {
  HMODULE library = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const char*>(&stayLoaded), &library);
}

#else

size_t memoryBytes() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

void startThread([[maybe_unused]] const char* name, std::function<void()> work) {
  using Work = std::function<void()>;
  constexpr size_t kStackBytes = size_t{8} << 20;
  auto owned = std::make_unique<Work>(std::move(work));
  const auto run = [](void* handedOver) noexcept -> void* {
    (*std::unique_ptr<Work>(static_cast<Work*>(handedOver)))();
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, owned.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a thread");
  std::ignore = owned.release();
#if defined(__linux__)
  pthread_setname_np(thread, name);
#endif
  pthread_detach(thread);
}

std::string loadLibrary(const std::string& file) {
  return dlopen(file.c_str(), RTLD_NOW) != nullptr ? "" : dlerror();
}

void stayLoaded() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&stayLoaded), &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

#endif

#if defined(__linux__)

namespace {

// The text after the colon on the first line of a /proc file that starts with `key`.
std::string procField(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return {};
}

}  // namespace

size_t freeMemoryBytes() {
  return std::strtoull(procField("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10) << 10;
}

std::string processorName() { return procField("/proc/cpuinfo", "model name"); }

size_t allowedCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::thread::hardware_concurrency();
}

void adviseHugePages(void* data, size_t bytes) { madvise(data, bytes, MADV_HUGEPAGE); }

#else

size_t allowedCores() { return std::thread::hardware_concurrency(); }
void adviseHugePages(void* /*data*/, size_t /*bytes*/) {}

#endif

#if defined(__APPLE__)

size_t freeMemoryBytes() {
  uint32_t pages = 0;
  size_t bytes = sizeof pages;
  sysctlbyname("vm.page_free_count", &pages, &bytes, nullptr, 0);
  return pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

std::string processorName() {
  char name[128] = {};
  size_t bytes = sizeof name - 1;
  sysctlbyname("machdep.cpu.brand_string", name, &bytes, nullptr, 0);
  return name;
}

#endif

}  // namespace hipsort::os
