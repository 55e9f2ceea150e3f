#pragma once

#include <string_view>

namespace opl::plugin::ascend {

// Chips that run the same code. Two families may share a compiler architecture, but packages are built for one.
struct Family {
  std::string_view name;
  int architecture;         // the compiler's --npu-arch is dav-<this>
  bool has_separate_cores;  // cube and vector; these are also the families that aclrtc builds for
};

// From what aclrtGetSocName() gives. Fails with OPL_NOT_AVAILABLE for an unknown chip.
const Family& family_of_soc(std::string_view soc);

// From a family's or a SoC's name in lower case, with or without "ascend". Null for other text.
const Family* find_family(std::string_view text);

// Fails with the names that there are.
const Family& family_named(std::string_view text);

}  // namespace opl::plugin::ascend
