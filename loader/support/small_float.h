// Floats of 8 and 16 bits, for the host and for kernels whose compiler has none. Plugins put this text in front of
// kernels, so it includes nothing and keeps to C++11.
#ifndef OPL_SMALL_FLOAT_H
#define OPL_SMALL_FLOAT_H

#ifndef OPL_DEVICE
#define OPL_DEVICE
#endif
#ifndef OPL_COPY
#define OPL_COPY __builtin_memcpy
#endif

namespace opl {

enum class Specials {
  Ieee,
  NanOnly,     // no infinity; all ones is NaN
  NoMinusZero  // no infinity; what would be -0 is NaN
};

// Rounds to nearest even. Types of 8 bits saturate, as the GPU vendors' do.
template <class Bits, int Mantissa, int Bias, Specials Kind>
struct SmallFloat {
  Bits bits;

  SmallFloat() = default;
  OPL_DEVICE SmallFloat(float value) : bits(static_cast<Bits>(encode(value))) {}

  OPL_DEVICE operator float() const {
    const unsigned magnitude = bits & (kSign - 1);
    if (Bias == 127) return as_float(static_cast<unsigned>(bits) << kDropped);
    if (Kind == Specials::NoMinusZero ? bits == kSign : magnitude > kLargest + (Kind == Specials::Ieee))
      return as_float(kQuietNan);
    const float size = magnitude > kLargest         ? as_float(kInfinity)
                       : magnitude >> Mantissa == 0 ? as_float(kSubnormalMagic + magnitude) - as_float(kSubnormalMagic)
                                                    : as_float((magnitude << kDropped) + kRebias);
    return as_float(as_bits(size) | ((bits & kSign) != 0 ? 0x80000000U : 0));
  }

  OPL_DEVICE SmallFloat& operator+=(float other) { return *this = *this + other; }
  OPL_DEVICE SmallFloat& operator-=(float other) { return *this = *this - other; }
  OPL_DEVICE SmallFloat& operator*=(float other) { return *this = *this * other; }
  OPL_DEVICE SmallFloat& operator/=(float other) { return *this = *this / other; }

 private:
  static constexpr int kDropped = 23 - Mantissa;
  static constexpr unsigned kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr unsigned kLargest = kSign - 1 -
                                       (Kind == Specials::Ieee      ? 1U << Mantissa
                                        : Kind == Specials::NanOnly ? 1
                                                                    : 0);
  static constexpr unsigned kRebias = (127U - Bias) << 23;
  // The float whose last place is worth one subnormal step.
  static constexpr unsigned kSubnormalMagic = kRebias + ((kDropped + 1U) << 23);
  static constexpr unsigned kInfinity = 0x7F800000;
  static constexpr unsigned kQuietNan = 0x7FC00000;

  OPL_DEVICE static float as_float(unsigned word) {
    float value = 0;
    OPL_COPY(&value, &word, sizeof value);
    return value;
  }
  OPL_DEVICE static unsigned as_bits(float value) {
    unsigned word = 0;
    OPL_COPY(&word, &value, sizeof word);
    return word;
  }

  OPL_DEVICE static unsigned encode(float value) {
    const unsigned size = as_bits(value) & 0x7FFFFFFF;
    const unsigned sign = as_bits(value) != size ? kSign : 0;
    if (size > kInfinity) return Kind == Specials::NoMinusZero ? kSign : kSign - 1;
    unsigned magnitude = (size - kRebias + (1U << (kDropped - 1)) - 1 + (size >> kDropped & 1)) >> kDropped;
    if (Bias != 127 && size < kRebias + (1U << 23))
      magnitude = as_bits(as_float(size) + as_float(kSubnormalMagic)) - kSubnormalMagic;
    if (magnitude > kLargest) magnitude = kLargest + (sizeof(Bits) == 1 ? 0 : 1);
    return Kind == Specials::NoMinusZero && magnitude == 0 ? 0 : sign | magnitude;
  }
};

using Half = SmallFloat<unsigned short, 10, 15, Specials::Ieee>;
using BFloat16 = SmallFloat<unsigned short, 7, 127, Specials::Ieee>;
using Float8E4M3 = SmallFloat<unsigned char, 3, 7, Specials::NanOnly>;
using Float8E5M2 = SmallFloat<unsigned char, 2, 15, Specials::Ieee>;
using Float8E4M3Fnuz = SmallFloat<unsigned char, 3, 8, Specials::NoMinusZero>;
using Float8E5M2Fnuz = SmallFloat<unsigned char, 2, 16, Specials::NoMinusZero>;

}  // namespace opl

#endif
