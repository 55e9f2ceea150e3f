#include "manifest/dtype.h"

#include <algorithm>

namespace opl {
namespace {

struct Named {
  DType dtype;
  std::string_view name;
  std::string_view framework_name;
  std::string_view c_name = framework_name;
};

constexpr Named kDTypes[] = {
    {kF32, "f32", "float32", "float"},
    {DType::of(OPL_FLOAT, 16), "f16", "float16", "half"},
    {DType::of(OPL_BFLOAT, 16), "bf16", "bfloat16"},
    {kF64, "f64", "float64", "double"},
    {DType::of(OPL_F8E4M3, 8), "f8e4m3", "float8_e4m3fn"},
    {DType::of(OPL_F8E4M3FNUZ, 8), "f8e4m3fnuz", "float8_e4m3fnuz"},
    {DType::of(OPL_F8E5M2, 8), "f8e5m2", "float8_e5m2"},
    {DType::of(OPL_F8E5M2FNUZ, 8), "f8e5m2fnuz", "float8_e5m2fnuz"},
    {DType::of(OPL_INT, 8), "i8", "int8"},
    {DType::of(OPL_INT, 16), "i16", "int16"},
    {DType::of(OPL_INT, 32), "i32", "int32"},
    {kI64, "i64", "int64"},
    {kU8, "u8", "uint8"},
    {DType::of(OPL_UINT, 16), "u16", "uint16"},
    {DType::of(OPL_UINT, 32), "u32", "uint32"},
    {DType::of(OPL_UINT, 64), "u64", "uint64"},
    {kBool, "bool", "bool"},
};

bool same_but_for_case(std::string_view text, std::string_view lower_case) {
  return std::equal(text.begin(), text.end(), lower_case.begin(), lower_case.end(),
                    [](char a, char b) { return a == b || (a >= 'A' && a <= 'Z' && a - 'A' + 'a' == b); });
}

}  // namespace

bool DType::holds(int64_t value) const {
  if (code() == OPL_BOOL) return value == 0 || value == 1;
  if (code() == OPL_UINT) return value >= 0 && (bits() >= 64 || value >> bits() == 0);
  return bits() >= 64 || value >> (bits() - 1) == value >> 63;
}

std::string DType::name() const {
  for (const Named& named : kDTypes) {
    if (named.dtype == *this) return std::string(named.name);
  }
  if (code() == OPL_COMPLEX) return cat("complex", bits());
  return cat("an unsupported dtype (DLPack code ", code(), ", ", bits(), " bits)");
}

const char* DType::framework_name() const {
  for (const Named& named : kDTypes) {
    if (named.dtype == *this) return named.framework_name.data();
  }
  return nullptr;
}

std::optional<DType> find_dtype(std::string_view name) {
  for (const Named& named : kDTypes) {
    for (const std::string_view spelling : {named.name, named.framework_name, named.c_name}) {
      if (same_but_for_case(name, spelling)) return named.dtype;
    }
  }
  return std::nullopt;
}

Strings dtype_names() {
  Strings names;
  for (const Named& named : kDTypes) names.emplace_back(named.name);
  return names;
}

}  // namespace opl
