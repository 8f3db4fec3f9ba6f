#include "binding/host_buffers.h"

#include <algorithm>
#include <cstring>

#include "binding/environment.h"

namespace hipsort::binding {
namespace {

// The same in every backend's addon.
constexpr napi_type_tag kHostBufferTag{0x6869'7073'6F72'7400, 0x686F'7374'6275'6666};

}  // namespace

Napi::ArrayBuffer HostBuffers::create(Napi::Env env, Device& device, size_t bytes) {
  const auto pinned =
      std::make_shared<Pinned>(Pinned{&device, device.pinnedMemory().acquire(bytes, nullptr)});
  std::byte* data = pinned->allocation->data;
  std::memset(data, 0, bytes);
  Napi::ArrayBuffer buffer;
  try {
    buffer = Napi::ArrayBuffer::New(env, data, bytes, [pinned](Napi::Env, void*) {});
  } catch (const Napi::Error&) {
    // Electron forbids external buffers. An ordinary one works too, through a staging copy.
    const Napi::Object ordinary = Environment::of(env).typedArrays.zeroed(DType::Uint8, bytes);
    return ordinary.As<Napi::TypedArray>().ArrayBuffer();
  }
  buffer.TypeTag(&kHostBufferTag);
  if (byAddress_.size() >= nextSweep_) {
    std::erase_if(byAddress_, [](const auto& entry) { return entry.second.expired(); });
    nextSweep_ = 2 * byAddress_.size();
  }
  // Collected buffers may have lain inside this one, and would hide it from find().
  byAddress_.erase(byAddress_.upper_bound(data),
                   byAddress_.upper_bound(data + std::max<size_t>(bytes, 1) - 1));
  byAddress_[data] = pinned;
  return buffer;
}

bool HostBuffers::isOne(Napi::Object buffer) { return buffer.CheckTypeTag(&kHostBufferTag); }

void HostBuffers::release(Napi::ArrayBuffer buffer) {
  const auto found = byAddress_.find(static_cast<const std::byte*>(buffer.Data()));
  const std::shared_ptr<Pinned> pinned = found == byAddress_.end() ? nullptr : found->second.lock();
  if (!buffer.IsDetached()) buffer.Detach();
  if (!pinned) return;
  byAddress_.erase(found);
  pinned->allocation.reset();
}

std::optional<Span> HostBuffers::find(const Device& device, const View& view) const {
  const auto* data = static_cast<const std::byte*>(view.data);
  const auto after = byAddress_.upper_bound(data);
  if (after == byAddress_.begin()) return std::nullopt;
  const std::shared_ptr<Pinned> pinned = std::prev(after)->second.lock();
  if (!pinned || pinned->device != &device) return std::nullopt;
  const auto offset = static_cast<size_t>(data - pinned->allocation->data);
  if (offset + view.bytes() > pinned->allocation->bytes) return std::nullopt;
  return Span{pinned->allocation.get(), offset, view.bytes()};
}

}  // namespace hipsort::binding
