#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "oploader/oploader.hpp"

constexpr OplDType kF32{OPL_FLOAT, 32, 1};
constexpr OplDType kI64{OPL_INT, 64, 1};

// A view of memory that is owned elsewhere. Without strides it is contiguous.
struct View {
  void* data;
  OplDType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides{};

  OplTensor tensor() {
    return {data,  {OPL_DEVICE_CPU, 0}, static_cast<int32_t>(shape.size()),
            dtype, shape.data(),        strides.empty() ? nullptr : strides.data(),
            0};
  }
};

// An op set whose one op, "op", has these members.
inline oploader::OpSet one_op(const std::string& members) {
  return oploader::OpSet::from_text(R"({"schema": 1, "name": "test", "ops": {"op": {)" + members + "}}}", ".");
}

template <class Call>
OplStatus status_of(Call call) {
  try {
    call();
    return OPL_OK;
  } catch (const oploader::Error& error) {
    return error.status();
  }
}

inline testing::AssertionResult last_error_has(const std::string& part) {
  if (std::string(opl_last_error()).find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << opl_last_error();
}
