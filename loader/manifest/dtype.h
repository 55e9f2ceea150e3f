#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "oploader/types.h"
#include "support/text.h"

namespace opl {

// An element type. Expressions see it as the number `id`.
struct DType {
  int64_t id = 0;

  static constexpr DType of(int code, int bits) { return {code << 8 | bits}; }
  static constexpr DType of(OplDType dtype) { return dtype.lanes == 1 ? of(dtype.code, dtype.bits) : DType{}; }
  constexpr int code() const { return static_cast<int>(id >> 8); }
  constexpr int bits() const { return static_cast<int>(id & 255); }
  constexpr int bytes() const { return bits() / 8; }
  constexpr OplDType dlpack() const { return {static_cast<uint8_t>(code()), static_cast<uint8_t>(bits()), 1}; }
  constexpr bool is_integer() const { return code() == OPL_INT || code() == OPL_UINT || code() == OPL_BOOL; }
  // For an integer type.
  bool holds(int64_t value) const;
  std::string name() const;
  // Null if it has none.
  const char* framework_name() const;
  bool operator==(const DType&) const = default;
};

constexpr DType kF32 = DType::of(OPL_FLOAT, 32);
constexpr DType kF64 = DType::of(OPL_FLOAT, 64);
constexpr DType kI64 = DType::of(OPL_INT, 64);
constexpr DType kU8 = DType::of(OPL_UINT, 8);
constexpr DType kBool = DType::of(OPL_BOOL, 8);

// Takes our names and the frameworks', in any letter case.
std::optional<DType> find_dtype(std::string_view name);
Strings dtype_names();

}  // namespace opl
