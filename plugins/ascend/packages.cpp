#include "ascend/packages.h"

#include <algorithm>

#include "ascend/sdk.h"
#include "support/process.h"

namespace opl::plugin::ascend {
namespace {

constexpr const char* kPackageLibrary = "op_api/lib/libcust_opapi.so";

fs::path vendors_folder(const Cann& cann) {
  const fs::path chosen = environment("ASCEND_OPP_PATH");
  return (chosen.empty() ? cann.root / "opp" : chosen) / "vendors";
}

std::vector<fs::path> active_packages(const Cann& cann) {
  constexpr std::string_view kKey = "load_priority=";
  const Strings listed = split(environment("ASCEND_CUSTOM_OPP_PATH"), ':');
  std::vector<fs::path> packages(listed.begin(), listed.end());
  const fs::path vendors = vendors_folder(cann);
  for (const std::string& line : split(try_read_file(vendors / "config.ini").value_or(""), '\n')) {
    if (!line.starts_with(kKey)) continue;
    for (const std::string& name : split(line.substr(kKey.size()), ',')) packages.push_back(vendors / trim(name));
  }
  return packages;
}

// The families that a package has kernels for, unless ours is one of them.
Strings other_families(const fs::path& package, const std::string& family) {
  const Strings families = list_folder(package / "op_impl/ai_core/tbe/config");
  return std::count(families.begin(), families.end(), family) != 0 ? Strings{} : families;
}

// A package's installer puts it in <any folder>/vendors/<name>.
void add_packages_under(const fs::path& folder, int depth, std::vector<fs::path>& packages) {
  for (const std::string& name : list_folder(folder / "vendors")) packages.push_back(folder / "vendors" / name);
  for (const std::string& name : depth > 0 ? list_folder(folder) : Strings{}) {
    if (!name.starts_with('.') && is_folder(folder / name)) add_packages_under(folder / name, depth - 1, packages);
  }
}

// Loading such a package would not help: CANN finds its kernels only through the variable.
std::string advice_on_inactive_packages(const Cann& cann, const OplCode& code, const std::string& symbol) {
  std::vector<fs::path> packages;
  add_packages_under(code.folder, 2, packages);
  add_packages_under(vendors_folder(cann).parent_path(), 0, packages);
  for (const fs::path& package : packages) {
    const bool has_op = try_read_file(package / kPackageLibrary).value_or("").find(symbol + '\0') != std::string::npos;
    if (!has_op || !other_families(package, code.target).empty()) continue;
    return cat("The package ", package, " has it. Before starting the program, run:\n",
               "export ASCEND_CUSTOM_OPP_PATH=", shell_text({package.lexically_normal()}),
               "${ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}");
  }
  return cat("Check the name, and install CANN's ops package or the vendor's for ", code.target,
             ". A vendor's folder vendors/<name> must be on ASCEND_CUSTOM_OPP_PATH.");
}

}  // namespace

Library find_aclnn_library(const OplCode& code) {
  const Cann cann = Cann::find();
  const std::string symbol = cat(code.metadata, "GetWorkspaceSize");
  std::string looked_at;
  const auto look_in = [&](const fs::path& path, const Strings& only_for) -> std::optional<Library> {
    try {
      if (!is_file(path)) fail(OPL_NOT_AVAILABLE, "no such file");
      if (!only_for.empty()) fail(OPL_NOT_AVAILABLE, "built for ", join(only_for), ", not ", code.target);
      Library library = cann.open(path);
      if (!library.find(symbol.c_str()) || !library.find(code.metadata)) fail(OPL_NOT_AVAILABLE, "no such op");
      return library;
    } catch (const Error& error) {
      looked_at += cat("\n    ", path, ": ", error.what());
      return std::nullopt;
    }
  };
  for (const fs::path& package : active_packages(cann)) {
    if (auto library = look_in(package / kPackageLibrary, other_families(package, code.target))) return *library;
  }
  // Later releases divide CANN's own ops among libopapi_nn.so and the like.
  Strings own = list_folder(cann.root / "lib64", "libopapi_");
  own.insert(own.begin(), "libopapi.so");
  for (const std::string& name : own) {
    if (auto library = name.ends_with(".so") ? look_in(cann.root / "lib64" / name, {}) : std::nullopt) return *library;
  }
  fail(OPL_NOT_AVAILABLE, "neither CANN nor an active package has ", symbol, looked_at, "\n  ",
       advice_on_inactive_packages(cann, code, symbol));
}

}  // namespace opl::plugin::ascend
