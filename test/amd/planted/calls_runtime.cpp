// An addon that calls the HIP runtime, if that is loaded, from the thread that requires it. On a
// machine with a GPU, any use of a device does the same.
#include <dlfcn.h>

#include <cstdio>
#include <initializer_list>

// NOLINTNEXTLINE(readability-identifier-naming): Node looks for this name.
extern "C" void* napi_register_module_v1(void* /*env*/, void* exports) {
  for (const char* name : {"libamdhip64.so.6", "libamdhip64.so.7"}) {
    void* runtime = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (runtime == nullptr) continue;
    int count = 0;
    reinterpret_cast<int (*)(int*)>(dlsym(runtime, "hipGetDeviceCount"))(&count);
    std::puts("called");
  }
  return exports;
}
