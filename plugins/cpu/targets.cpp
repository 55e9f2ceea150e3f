#include "cpu/targets.h"

#include <algorithm>

#include "support/error.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace opl::plugin::cpu {
namespace {

// Each runs on the later ones of its architecture.
constexpr Level kLevels[] = {
    {"x86-64", "x86_64", "-march=x86-64", "-mmmx -msse -msse2"},
    {"x86-64-v2", "x86_64", "-march=x86-64", "-mcx16 -msahf -mpopcnt -msse3 -mssse3 -msse4.1 -msse4.2"},
    {"x86-64-v3", "x86_64", "-march=x86-64", "-mavx -mavx2 -mbmi -mbmi2 -mf16c -mfma -mlzcnt -mmovbe -mxsave"},
    {"x86-64-v4", "x86_64", "-march=x86-64", "-mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl"},
    {"armv8-a", "aarch64", "-march=armv8-a", ""},
};

#ifdef __x86_64__
const Level& detect() {
  struct Registers {
    unsigned a, b, c, d;
  } basic{}, structured{}, extended{};
  __cpuid(1, basic.a, basic.b, basic.c, basic.d);
  __cpuid(0x80000001, extended.a, extended.b, extended.c, extended.d);
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  if (!has(basic.c, bit_CMPXCHG16B | bit_POPCNT | bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2) ||
      !has(extended.c, bit_LAHF_LM))
    return kLevels[0];
  if (!has(basic.c, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE) || !has(extended.c, bit_LZCNT))
    return kLevels[1];
  // The kernel must also save the wider registers.
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xE6;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  __get_cpuid_count(7, 0, &structured.a, &structured.b, &structured.c, &structured.d);
  if (!has(structured.b, bit_AVX2 | bit_BMI | bit_BMI2) || !has(saved, kYmmState)) return kLevels[1];
  const bool avx512 = has(structured.b, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL);
  return kLevels[avx512 && has(saved, kZmmState) ? 3 : 2];
}
#elif defined(__aarch64__)
const Level& detect() { return kLevels[4]; }
#else
#error "oploader's CPU plugin is for x86-64 and aarch64"
#endif

}  // namespace

const Level* find_level(std::string_view name) {
  const Level* found =
      std::find_if(std::begin(kLevels), std::end(kLevels), [&](const Level& level) { return level.name == name; });
  return found == std::end(kLevels) ? nullptr : found;
}

Strings level_names() {
  Strings names;
  for (const Level& level : kLevels) names.emplace_back(level.name);
  return names;
}

const Level& this_machine() {
  static const Level& level = detect();
  return level;
}

int rank(std::string_view built, std::string_view device) {
  const Level* code = find_level(built);
  const Level* machine = find_level(device);
  return code && machine && code->architecture == machine->architecture && code <= machine
             ? static_cast<int>(code - kLevels) + 1
             : 0;
}

Strings level_flags(const Level& level) {
  Strings flags{std::string(level.base_flag)};
  for (const Level& lower : kLevels) {
    if (rank(lower.name, level.name) == 0) continue;
    for (std::string& flag : split(lower.added_flags, ' ')) flags.push_back(std::move(flag));
  }
  return flags;
}

void check_flags(const Strings& flags, const Level& level) {
  constexpr std::string_view kHarmless[] = {
      "-mno-", "-mtune=", "-mprefer-", "-mfpmath=", "-mrecip", "-mllvm", "-m64", "-mbranch-protection"};
  Strings allowed = level_flags(level);
  for (const Level& lower : kLevels) {
    if (rank(lower.name, level.name) > 0) allowed.push_back(cat("-march=", lower.name));
  }
  for (const std::string& flag : flags) {
    if (flag.starts_with("-fopenmp") && flag != "-fopenmp-simd") {
      fail(OPL_MANIFEST_ERROR, "flags: '", flag, "' would load a second OpenMP runtime; use split to run on threads");
    }
    if (!flag.starts_with("-m") || std::count(allowed.begin(), allowed.end(), flag) != 0) continue;
    const bool harmless = std::any_of(std::begin(kHarmless), std::end(kHarmless),
                                      [&](std::string_view prefix) { return flag.starts_with(prefix); });
    if (harmless && !flag.ends_with("=native")) continue;
    fail(OPL_MANIFEST_ERROR, "flags: with '", flag, "' the code might not run on every cpu:", level.name,
         " machine; remove it, and limit the impl with targets if it needs a higher level");
  }
}

}  // namespace opl::plugin::cpu
