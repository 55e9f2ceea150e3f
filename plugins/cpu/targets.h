#pragma once

#include <string_view>

#include "support/text.h"

namespace opl::plugin::cpu {

struct Level {
  std::string_view name;
  std::string_view architecture;  // as in a compiler's triple
  std::string_view base_flag;
  std::string_view added_flags;  // beyond the level before
};

// Null for an unknown name.
const Level* find_level(std::string_view name);
Strings level_names();
const Level& this_machine();
int rank(std::string_view built, std::string_view device);

// Spelt out, since g++ before 11 does not know the levels by name.
Strings level_flags(const Level& level);
// Refuses flags that would let the compiler use instructions that the level lacks.
void check_flags(const Strings& flags, const Level& level);

}  // namespace opl::plugin::cpu
