// The activations, for a float or a vector of them. The backend defines power_of_two() and divide() first.
#pragma once

enum Activation { kGelu, kGeluTanh, kSilu };

template <int KIND, class Value>
inline __attribute__((always_inline)) Value activate(Value x) {
  if constexpr (KIND == kGelu) {
    // The normal distribution's tail beyond |x|, to within 2e-7: a minimax fit of its logarithm.
    const Value z = x < 0 ? -x : x;
    const Value fit =
        -1.0F + z * (-1.15112184F +
                     z * (-0.459041521F +
                          z * (-0.0530276584F + z * (0.00782349973F + z * (-0.000689340102F + z * 2.38614799e-05F)))));
    const Value tail = z > 6.5F ? Value{} : power_of_two(fit);
    return x * (x < 0 ? tail : 1.0F - tail);
  } else {
    // 0.5 * (1 + tanh(y)) is sigmoid(2y).
    const Value exponent =
        KIND == kSilu ? x * -kLog2E : x * (x * x * (-kLog2E * 0.0713548163F) + -kLog2E * 1.59576912F);
    return divide(x, 1.0F + power_of_two(exponent));
  }
}
