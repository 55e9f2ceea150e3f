#include "rocm/targets.h"

#include <algorithm>

#include "support/files.h"

namespace opl::plugin::rocm {
namespace {

// From LLVM's AMDGPU user guide. A table, since gfx908 and gfx90a are not in gfx9-generic.
constexpr std::pair<std::string_view, std::string_view> kGenerics[] = {
    {"gfx9-generic", " gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
    {"gfx9-4-generic", " gfx942 gfx950 "},
    {"gfx10-1-generic", " gfx1010 gfx1011 gfx1012 gfx1013 "},
    {"gfx10-3-generic", " gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
    {"gfx11-generic", " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154 "},
    {"gfx11-7-generic", " gfx1170 gfx1171 gfx1172 "},
    {"gfx12-generic", " gfx1200 gfx1201 "},
    {"gfx12-5-generic", " gfx1250 gfx1251 "},
};

std::string_view members_of(std::string_view generic) {
  for (const auto& [name, members] : kGenerics) {
    if (name == generic) return members;
  }
  return "";
}

// A major version from 9, then a hex digit each for minor and stepping.
bool is_processor(std::string_view name) {
  if (!name.starts_with("gfx") || name.size() < 6 || name.size() > 7) return false;
  const bool hex = name.find_first_not_of("0123456789abcdef", 3) == std::string_view::npos;
  return hex && parse_integer(name.substr(3, name.size() - 5)).value_or(0) >= 9;
}

std::string processor_name(int64_t major, int64_t minor, int64_t stepping) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return cat("gfx", major, kDigits[minor & 15], kDigits[stepping & 15]);
}

int64_t property(const std::string& properties, const std::string& name) {
  for (const std::string& line : split(properties, '\n')) {
    if (line.starts_with(name + " ")) return parse_integer(line.substr(name.size() + 1)).value_or(0);
  }
  return 0;
}

}  // namespace

std::optional<TargetId> TargetId::parse(std::string_view text) {
  const Strings parts = split(text, ':');
  if (parts.empty() || (!is_processor(parts[0]) && members_of(parts[0]).empty())) return std::nullopt;
  TargetId id{parts[0]};
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string name = parts[i].substr(0, parts[i].size() - 1);
    char& feature = name == "sramecc" ? id.sramecc : id.xnack;
    if ((name != "sramecc" && name != "xnack") || feature != 0 || (parts[i].back() != '+' && parts[i].back() != '-'))
      return std::nullopt;
    feature = parts[i].back();
  }
  return id;
}

std::string TargetId::text() const {
  return cat(processor, sramecc != 0 ? cat(":sramecc", sramecc) : "", xnack != 0 ? cat(":xnack", xnack) : "");
}

TargetInfo check_target(const std::string& text) {
  const std::optional<TargetId> id = TargetId::parse(text);
  if (!id)
    fail(OPL_ARGUMENT_ERROR, "'", text,
         "' is not a rocm target; those look like gfx90a, gfx1100, gfx942:sramecc+:xnack- or gfx11-generic");
  return {id->text(), {0, id->wave_size(), id->processor == "gfx950" ? 160 << 10 : 64 << 10}};
}

int rank(const TargetId& built, const TargetId& device) {
  if ((built.sramecc != 0 && built.sramecc != device.sramecc) || (built.xnack != 0 && built.xnack != device.xnack))
    return 0;
  const int features = (built.sramecc != 0 ? 1 : 0) + (built.xnack != 0 ? 1 : 0);
  if (built.processor == device.processor) return 10 + features;
  return members_of(built.processor).find(cat(' ', device.processor, ' ')) != std::string_view::npos ? 1 + features : 0;
}

Strings processors_in_sysfs() {
  const std::string chosen = setting("kfd_topology");
  const fs::path nodes = chosen.empty() ? "/sys/devices/virtual/kfd/kfd/topology/nodes" : chosen;
  Strings processors;
  for (const std::string& node : list_folder(nodes)) {
    const std::string properties = try_read_file(nodes / node / "properties").value_or("");
    const int64_t version = property(properties, "gfx_target_version");
    if (version == 0 || property(properties, "simd_count") == 0) continue;
    std::string forced = environment(("HSA_OVERRIDE_GFX_VERSION_" + node).c_str());
    if (forced.empty()) forced = environment("HSA_OVERRIDE_GFX_VERSION");
    const Strings parts = split(forced, '.');
    const auto part = [&](size_t i) { return parse_integer(parts[i]).value_or(0); };
    const std::string name = parts.size() == 3 ? processor_name(part(0), part(1), part(2))
                                               : processor_name(version / 10000, version / 100 % 100, version % 100);
    if (is_processor(name)) processors.push_back(name);
  }
  return processors;
}

}  // namespace opl::plugin::rocm
