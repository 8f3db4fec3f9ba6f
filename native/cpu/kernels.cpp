#include "cpu/kernels.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>

#include "core/error.h"

namespace hipsort::cpu {
namespace {

template <class Visit>
void forEachRow(const Rows& rows, const Visit& visit) {
  withUnsigned(bytesOf(rows.dtype), [&]<class Key>(Key) {
    for (size_t row = 0; row < rows.count; ++row) {
      visit(static_cast<const Key*>(rows.data) + row * rows.stride, row);
    }
  });
}

template <class Key>
const int32_t* rank(const Key* in, const Rows& rows, Order order, size_t k, std::byte* scratch) {
  const auto keyOrder = KeyOrder<Key>::of(rows.dtype, order, Zeros::Equal);
  auto* keys = reinterpret_cast<uint64_t*>(scratch);
  auto* ranks = reinterpret_cast<int32_t*>(keys + rows.width);
  std::transform(in, in + rows.width, keys, [&](Key bits) { return keyOrder.encode(bits); });
  std::iota(ranks, ranks + rows.width, 0);
  const auto before = [&](int32_t a, int32_t b) {
    return keys[a] != keys[b] ? keys[a] < keys[b] : a < b;
  };
  std::nth_element(ranks, ranks + k, ranks + rows.width, before);
  std::sort(ranks, ranks + k, before);
  return ranks;
}

void execute(const TopK& op, std::byte* scratch) {
  forEachRow(op.input, [&]<class Key>(const Key* in, size_t row) {
    const int32_t* ranks = rank(in, op.input, op.order, op.k, scratch);
    std::copy_n(ranks, op.k, op.indices + row * op.k);
    for (size_t i = 0; i < op.k; ++i) static_cast<Key*>(op.values)[row * op.k + i] = in[ranks[i]];
  });
}

void execute(const ArgSort& op, std::byte* scratch) {
  const size_t width = op.input.width;
  forEachRow(op.input, [&](const auto* in, size_t row) {
    std::copy_n(rank(in, op.input, op.order, width, scratch), width, op.indices + row * width);
  });
}

void execute(const Sort& op, std::byte* /*scratch*/) {
  const size_t width = op.input.width;
  forEachRow(op.input, [&]<class Key>(const Key* in, size_t row) {
    const auto order = KeyOrder<Key>::of(op.input.dtype, op.order, Zeros::Signed);
    Key* out = static_cast<Key*>(op.values) + row * width;
    std::transform(in, in + width, out, [&](Key bits) { return order.encode(bits); });
    std::sort(out, out + width);
    std::transform(out, out + width, out, [&](Key key) { return order.decode(key); });
  });
}

void execute(const SortPairs& op, std::byte* scratch) {
  const size_t width = op.input.width;
  forEachRow(op.input, [&]<class Key>(const Key* in, size_t row) {
    const int32_t* ranks = rank(in, op.input, op.order, width, scratch);
    withUnsigned(op.payloadBytes, [&]<class Value>(Value) {
      const Value* payload = static_cast<const Value*>(op.payload) + row * width;
      for (size_t i = 0; i < width; ++i) {
        static_cast<Key*>(op.sortedKeys)[row * width + i] = in[ranks[i]];
        static_cast<Value*>(op.sortedPayload)[row * width + i] = payload[ranks[i]];
      }
    });
  });
}

void execute(const Gather& op, std::byte* /*scratch*/) {
  forEachRow(op.input, [&]<class Key>(const Key* in, size_t row) {
    for (size_t i = row * op.indicesPerRow; i < (row + 1) * op.indicesPerRow; ++i) {
      const int32_t index = op.indices[i];
      const bool inside = static_cast<uint32_t>(index) < op.input.width;
      static_cast<Key*>(op.values)[i] = inside ? in[index] : Key{0};
      if (!inside && index != -1) *op.fault = faultOf(index);
    }
  });
}

void execute(const ReadOnce& op, std::byte* /*scratch*/) {
  forEachRow(op.input, [&](const auto* in, size_t /*row*/) {
    *op.sink = std::accumulate(in, in + op.input.width, *op.sink, std::bit_or<uint32_t>());
  });
}

void execute(const VendorSort& /*op*/, std::byte* /*scratch*/) {}

}  // namespace

Plan plan(const Operation& operation) {
  if (std::holds_alternative<VendorSort>(operation)) {
    fail(ErrorCode::InvalidArgValue, "the vendor's sort needs a GPU, but the array is on the CPU");
  }
  const size_t width = std::visit([](const auto& op) { return op.input.width; }, operation);
  return {.threads = 1, .scratchBytes = width * (sizeof(uint64_t) + sizeof(int32_t))};
}

void run(const Operation& operation, const Plan& /*plan*/, std::byte* scratch) {
  std::visit([&](const auto& op) { execute(op, scratch); }, operation);
}

std::string_view instructionSet() { return "portable"; }

}  // namespace hipsort::cpu
