#include "../../plugins/common/native_call.h"

#include <gtest/gtest.h>

#include <tuple>

namespace {

// More of each class than either architecture has registers for, and mixed.
using Params = std::tuple<int8_t, float, int64_t, double, uint16_t, float, int32_t, double, bool, float, int16_t,
                          double, uint64_t, float, int8_t, double, int32_t, float, uint8_t, double, int64_t, float>;
Params received;

template <class... Types>
int receive(Types... values) {
  received = {values...};
  return 42;
}

template <class... Types>
int call_with(const std::tuple<Types...>& values) {
  opl::plugin::NativeCall call;
  const auto add = [&](const auto& value) {
    using Type = std::decay_t<decltype(value)>;
    const uint8_t code = std::is_floating_point_v<Type> ? OPL_FLOAT : std::is_signed_v<Type> ? OPL_INT : OPL_UINT;
    call.add({code, 0, sizeof value}, &value);
  };
  std::apply([&](const auto&... each) { (add(each), ...); }, values);
  return call.call(reinterpret_cast<void*>(receive<Types...>));
}

TEST(NativeCall, PassesEachParameterWhereTheCompilerExpectsIt) {
  const Params sent{-1,  2.5F, -(int64_t{3} << 40), 4.25,  65535, 6.5F, -7, 8.125, true, 10.5F,
                    -11, 12.5, UINT64_MAX,          14.5F, -15,   16.5, 17, 18.5F, 255,  20.5,
                    21,  22.5F};
  EXPECT_EQ(call_with(sent), 42);
  EXPECT_EQ(received, sent);
}

}  // namespace
