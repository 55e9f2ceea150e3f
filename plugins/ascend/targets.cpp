#include "ascend/targets.h"

#include "support/error.h"

namespace opl::plugin::ascend {
namespace {

// A SoC's name starts with its family's, so the first generation, whose name starts others', comes after those.
constexpr Family kFamilies[] = {
    {"ascend310p", 2002, false}, {"ascend910b", 2201, true},  {"ascend910_93", 2201, true}, {"ascend950", 3510, true},
    {"ascend350", 3510, true},   {"ascend310b", 3002, false}, {"ascend910", 1001, false},
};

Strings family_names() {
  Strings names;
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

}  // namespace

const Family* find_family(std::string_view text) {
  const std::string name = cat(text.starts_with("ascend") ? "" : "ascend", text);
  for (const Family& family : kFamilies) {
    if (!name.starts_with(family.name)) continue;
    const std::string rest = name.substr(family.name.size());
    const bool first_generation = rest.empty() || rest == "a" || rest == "proa" || rest == "prob" || rest == "premiuma";
    if (family.name == "ascend910" && !first_generation) continue;
    if (rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) return &family;
  }
  return nullptr;
}

const Family& family_of_soc(std::string_view soc) {
  // With no digit after it, this is a chip of the first generation.
  const Family* family = find_family(soc == "Ascend910B" ? "ascend910" : lower(soc));
  if (family) return *family;
  fail(OPL_NOT_AVAILABLE, "CANN calls the chip '", soc, "', which is in none of the families that oploader knows (",
       join(family_names()), "); upgrade oploader, or send us the output of `oploader verify --plugin ascend`");
}

const Family& family_named(std::string_view text) {
  if (const Family* family = find_family(text)) return *family;
  fail(OPL_ARGUMENT_ERROR, "'", text, "' is neither a family of Ascend chips nor a SoC name of CANN's",
       suggest(text, family_names()));
}

}  // namespace opl::plugin::ascend
