// Pinned memory that JavaScript sees as an ArrayBuffer.
#pragma once

#include <napi.h>

#include <map>
#include <memory>
#include <optional>

#include "ops/call_site.h"
#include "runtime/device.h"

namespace hipsort::binding {

class HostBuffers {
 public:
  Napi::ArrayBuffer create(Napi::Env env, Device& device, size_t bytes);

  // Whether any backend has made this ArrayBuffer.
  static bool isOne(Napi::Object buffer);

  // Detaches `buffer`, so that no view can reach the memory, and returns that to the cache.
  void release(Napi::ArrayBuffer buffer);

  // Where `view` lies, if that is in one of this device's buffers.
  std::optional<Span> find(const Device& device, const View& view) const;

 private:
  // Owned by its ArrayBuffer.
  struct Pinned {
    const Device* device;
    std::shared_ptr<Allocation> allocation;
  };

  std::map<const std::byte*, std::weak_ptr<Pinned>> byAddress_;
  size_t nextSweep_ = 0;  // The size at which collected buffers are next dropped from the map.
};

}  // namespace hipsort::binding
