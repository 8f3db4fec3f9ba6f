// The element types, and the facts about each that ordering needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hipsort {

enum class DType : uint8_t {
  Float16,
  BFloat16,
  Float32,
  Float64,
  Int8,
  Uint8,
  Int16,
  Uint16,
  Int32,
  Uint32,
  Int64,
  Uint64,
};

enum class NumberKind : uint8_t { Float, Signed, Unsigned };

struct DTypeInfo {
  std::string_view name;
  size_t bytes;
  NumberKind kind;
  uint64_t infinityBits = 0;
  uint64_t quietNanBits = 0;
};

inline constexpr std::array<DTypeInfo, 12> kDTypes{{
    {"float16", 2, NumberKind::Float, 0x7C00, 0x7E00},
    {"bfloat16", 2, NumberKind::Float, 0x7F80, 0x7FC0},
    {"float32", 4, NumberKind::Float, 0x7F800000, 0x7FC00000},
    {"float64", 8, NumberKind::Float, 0x7FF0000000000000, 0x7FF8000000000000},
    {"int8", 1, NumberKind::Signed},
    {"uint8", 1, NumberKind::Unsigned},
    {"int16", 2, NumberKind::Signed},
    {"uint16", 2, NumberKind::Unsigned},
    {"int32", 4, NumberKind::Signed},
    {"uint32", 4, NumberKind::Unsigned},
    {"int64", 8, NumberKind::Signed},
    {"uint64", 8, NumberKind::Unsigned},
}};

constexpr const DTypeInfo& infoOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr size_t bytesOf(DType dtype) { return infoOf(dtype).bytes; }

constexpr bool isHalf(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

// The bits of the type's lowest value, or of its highest.
constexpr uint64_t extremeBits(DType dtype, bool lowest) {
  const DTypeInfo& info = infoOf(dtype);
  const uint64_t sign = uint64_t{1} << (8 * info.bytes - 1);
  if (info.kind == NumberKind::Float) return info.infinityBits | (lowest ? sign : 0);
  if (info.kind == NumberKind::Signed) return lowest ? sign : sign - 1;
  return lowest ? 0 : 2 * sign - 1;
}

// Calls `visit` with a zero of the unsigned type that is `bytes` wide.
template <class Visit>
decltype(auto) withUnsigned(size_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

}  // namespace hipsort
