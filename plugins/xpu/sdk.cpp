#include "xpu/sdk.h"

#include "common/backend.h"
#include "common/search.h"

namespace opl::plugin::xpu {
namespace {

LibrarySearch runtime_search() {
  return {"libxpurt",
          {"../../../xcudart/lib", "paddle/libs", "triton/backends/xpu/xpu3/so"},
          {"XRE_PATH", "XPU_HOME", "XRE3_HOME", "XPU_SDK_ROOT", "KUNLUN_HOME/xre"},
          {"/usr/local/xpu"},
          {"so", "lib64", "lib"}};
}

fs::path root_of(const fs::path& runtime) { return runtime.parent_path().parent_path(); }

}  // namespace

fs::path find_runtime() {
  const LibrarySearch search = runtime_search();
  const std::vector<fs::path> found = search.chosen_or_candidates("xre");
  if (!found.empty()) return found.front();
  const std::vector<fs::path> roots = search.toolkit_roots();
  if (!roots.empty()) {
    fail(OPL_NOT_AVAILABLE, "the XRE in ", join(roots), " lacks libxpurt.so in ", join(search.library_folders, "/, "),
         "/; install the whole of XRE 4 or 5");
  }
  fail(OPL_NOT_AVAILABLE, "no XRE runtime (libxpurt.so) in ", search.places(), "; install XRE 4 or 5, or set XRE_PATH");
}

fs::path find_runtime_headers(const fs::path& runtime) {
  std::vector<fs::path> roots = runtime_search().toolkit_roots();
  std::erase(roots, root_of(runtime));
  roots.insert(roots.begin(), root_of(runtime));
  for (const fs::path& root : roots) {
    if (is_file(root / "include/xpu/runtime.h")) return root / "include";
  }
  fail(OPL_NOT_AVAILABLE, "compiling needs XRE's include/xpu/runtime.h, which is not in ", join(roots),
       "; set XRE_PATH to a whole XRE");
}

fs::path find_compiler(const fs::path& runtime) {
  const std::string chosen = setting("xtdk");
  const LibrarySearch search{"",
                             {},
                             {"XTDK_PATH", "XTDK_DIR", "CLANG_PATH", "KUNLUN_HOME/xtdk"},
                             {root_of(runtime).parent_path() / "xtdk", root_of(runtime) / "xtdk"}};
  const std::vector<fs::path> roots = chosen.empty() ? search.toolkit_roots() : std::vector{fs::absolute(chosen)};
  for (const fs::path& root : roots) {
    if (is_file(root)) return root;
    if (is_file(root / "bin/clang++")) return root / "bin/clang++";
  }
  if (!roots.empty())
    fail(OPL_NOT_AVAILABLE, "the XTDK in ", join(roots), " lacks bin/clang++; install the whole of it");
  fail(OPL_NOT_AVAILABLE, "no XTDK in $", join(search.root_variables, ", $"), " or ", join(search.roots),
       "; install it and set XTDK_PATH, or use a bundle that was built with it");
}

}  // namespace opl::plugin::xpu
