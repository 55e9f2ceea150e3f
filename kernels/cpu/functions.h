#pragma once

#include "vector.h"

// Within 3 units in the last place. It is 0 below -87.7 and infinite above 88.3.
INLINE Floats exponential(Floats x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding it leaves a biased exponent in the low bits.
  x = x < -88.0F ? -88.0F + Floats{} : x;
  x = x > 89.0F ? 89.0F + Floats{} : x;
  const Floats shifted = x * 1.44269504F + kRounder;
  const Floats power = shifted - kRounder;
  const Floats r = x - power * 0.693359375F - power * -2.12194440e-4F;
  const Floats series = 1.0F + r * (0.99999970F + r * (0.49999149F + r * (0.16667636F + r * (0.04189792F + r * 0.00829031F))));
  return series * Floats(Words(shifted) << 23);
}
