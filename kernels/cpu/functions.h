#pragma once

#include "../common/formulas.h"
#include "vector.h"

// NaN stays NaN.
INLINE Floats clamp(Floats x, float least, float most) {
#ifdef __AVX2__
  asm("vmaxps %0, %1, %0\n vminps %0, %2, %0" : "+&v"(x) : "v"(least + Floats{}), "v"(most + Floats{}));
  return x;
#else
  x = x < least ? least + Floats{} : x;
  return x > most ? most + Floats{} : x;
#endif
}

// 2 to the power of x, to about one part in ten million. It is 0 below -126.5 and infinite from 127.5.
INLINE Floats power_of_two(Floats x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding it leaves a biased exponent in the low bits.
  x = clamp(x, -127, 128);
  const Floats shifted = x + kRounder;
  const Floats f = x - (shifted - kRounder);
  const Floats series =
      1.0F + f * (0.693146978F + f * (0.240222421F + f * (0.0555073375F + f * (0.00967151286F + f * 0.00132647271F))));
  return series * Floats(Words(shifted) << 23);
}

INLINE Floats divide(Floats a, Floats b) { return a / b; }

// So that NaN loses every comparison, and -0 is 0.
INLINE Floats orderly(Floats x) { return x == x ? x + 0.0F : -kInfinity + Floats{}; }

// Lanes past `count` are `filler`.
template <class Lanes, class Count, class Filler>
INLINE Lanes first_lanes(Lanes values, Count count, Filler filler) {
  return count == kLanes ? values : lane_numbers() < int(count) ? values : filler + Lanes{};
}
