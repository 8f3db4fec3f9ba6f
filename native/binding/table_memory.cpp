// The only code of the addon that goes around Node-API.
//
// A Node-API reference keeps an ArrayBuffer alive, but not its memory, which can be transferred and
// then freed. With Node-API alone, a job can therefore read only while the JavaScript thread waits
// for it (see tables/stepped_job.h). That takes the thread from the program for as long as the job
// runs. So where V8 lets us, we share the ownership of the memory instead.
#include "binding/table_memory.h"

#include "binding/host_buffers.h"

namespace hipsort::binding {

#if defined(__linux__) && defined(__GLIBCXX__)

// v8::ArrayBuffer::GetBackingStore(). Weak, since Bun and Deno lack it.
[[gnu::weak, gnu::visibility("default")]] std::shared_ptr<void> backingStoreOf(
    napi_value buffer) __asm__("_ZN2v811ArrayBuffer15GetBackingStoreEv");
// Never called. Its name shows that the host has libstdc++'s shared_ptr, as we have.
[[gnu::weak, gnu::visibility("default")]] void hostHasOurSharedPtr() __asm__(
    "_ZN2v811ArrayBuffer3NewEPNS_7IsolateESt10shared_ptrINS_12BackingStoreEE");

std::optional<std::shared_ptr<void>> retainMemoryOf(Napi::TypedArray array) {
  if (hostHasOurSharedPtr == nullptr || backingStoreOf == nullptr) return std::nullopt;
  const Napi::Object buffer = array.ArrayBuffer();
  // The other kind, a SharedArrayBuffer, is never transferred or shrunk.
  if (!buffer.IsArrayBuffer()) return nullptr;
  // A resizable buffer gives up its pages when it shrinks, and a host buffer when it is disposed
  // of.
  if (buffer.Get("resizable").ToBoolean() || HostBuffers::isOne(buffer)) return std::nullopt;
  return backingStoreOf(buffer);
}

#else

std::optional<std::shared_ptr<void>> retainMemoryOf(Napi::TypedArray /*array*/) {
  return std::nullopt;
}

#endif

}  // namespace hipsort::binding
