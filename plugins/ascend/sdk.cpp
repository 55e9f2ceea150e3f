#include "ascend/sdk.h"

#include "common/search.h"
#include "support/error.h"

namespace opl::plugin::ascend {
namespace {

LibrarySearch search_for(const std::string& library) {
  LibrarySearch search{library,
                       {},
                       {"ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"},
                       {"/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"}};
  if (const std::string home = environment("HOME"); !home.empty())
    search.roots.insert(search.roots.end(), {home + "/Ascend/cann", home + "/Ascend/ascend-toolkit/latest"});
  return search;
}

// <root>/lib64 is a link to <root>/<architecture>-linux/lib64 or, in older installs, to <root>/runtime/lib64.
fs::path root_of(const fs::path& runtime) {
  const fs::path above = runtime.parent_path().parent_path();
  return above.filename().native().ends_with("-linux") || above.filename() == "runtime" ? above.parent_path() : above;
}

}  // namespace

Cann Cann::find() {
  std::vector<fs::path> stubs;
  // libascendcl is the runtime's older name.
  const bool only_older_is_loaded =
      loaded_libraries("libacl_rt.so").empty() && !loaded_libraries("libascendcl.so").empty();
  for (const char* name : {only_older_is_loaded ? "libascendcl" : "libacl_rt", "libascendcl"}) {
    const std::vector<fs::path> found = search_for(name).candidates(&stubs);
    if (!found.empty()) return {found.front(), root_of(found.front())};
  }
  fail(OPL_NOT_AVAILABLE, "no CANN runtime (libacl_rt.so) in ", search_for("").places(),
       stubs.empty() ? "" : cat(", only the link-time stub ", stubs.front()),
       "; install CANN 8.5 or later, and source its set_env.sh");
}

fs::path Cann::file(const Strings& paths) const {
  for (const std::string& path : paths) {
    if (is_file(root / path)) return root / path;
  }
  return "";
}

fs::path Cann::library(const std::string& name, const char* purpose) const {
  if (fs::path found = file({runtime.parent_path() / name, "lib64/" + name}); !found.empty()) return found;
  fail(OPL_NOT_AVAILABLE, "the CANN in ", root, " lacks lib64/", name, ", which is needed ", purpose,
       "; install the whole toolkit and its ops package, version 8.5 or later");
}

Library Cann::open(const fs::path& path) const {
  try {
    return Library(path, /*lazy=*/true);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("libascend_hal") != std::string_view::npos) {
      fail(OPL_NOT_AVAILABLE, "the CANN in ", root, " finds no Ascend driver (", error.what(),
           "); install one or, in a container, mount /usr/local/Ascend/driver");
    }
    fail(OPL_NOT_AVAILABLE, "CANN's ", path, " does not load (", error.what(), "); first run: source ",
         root / "set_env.sh");
  }
}

std::string Cann::versions() const {
  std::string text;
  for (const char* component : {"share/info/runtime", "runtime", "compiler"})
    text += try_read_file(root / component / "version.info").value_or("") + '\n';
  for (const std::string& component : list_folder(root / "share/info"))
    text += try_read_file(root / "share/info" / component / "version.info").value_or("") + '\n';
  return text;
}

std::string Cann::version() const {
  for (const std::string& line : split(versions(), '\n')) {
    if (line.starts_with("Version=")) return std::string(trim(line.substr(line.find('=') + 1)));
  }
  return "of an unknown version";
}

}  // namespace opl::plugin::ascend
