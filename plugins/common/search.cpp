#include "common/search.h"

#include <algorithm>

#include "common/backend.h"
#include "common/compiler_command.h"
#include "support/library.h"
#include "support/process.h"

namespace opl::plugin {
namespace {

// Later names come first, which for versioned folders is mostly the newer.
void expand(const fs::path& pattern, std::vector<fs::path>& found) {
  const size_t star = pattern.native().find('*');
  if (star == std::string::npos) {
    if (is_folder(pattern)) found.push_back(pattern);
    return;
  }
  const fs::path head = pattern.native().substr(0, star);
  const Strings names = list_folder(head.parent_path(), head.filename().native());
  for (auto name = names.rbegin(); name != names.rend(); ++name)
    expand(cat(head.parent_path() / *name, pattern.native().substr(star + 1)), found);
}

// libnvrtc.so.13 and a wheel's libnvrtc-3a20f2b6.so.11.2, but not libnvrtc-builtins.so or libnvrtc.alt.so; and for
// libacl_rt, not libacl_rtc.so.
bool is_library_name(std::string_view file, std::string_view prefix) {
  const std::string_view middle = file.substr(prefix.size(), file.find(".so") - prefix.size());
  return file.find(".so") != std::string_view::npos && (middle.empty() || middle[0] == '-') &&
         middle.find_first_not_of("-0123456789abcdef") == std::string_view::npos;
}

// As in lib64/stubs/ and devlib/linux/x86_64/.
bool is_stub(fs::path path) {
  for (int levels = 0; levels < 3; ++levels) {
    path = path.parent_path();
    if (path.filename() == "stubs" || path.filename() == "stub" || path.filename() == "devlib") return true;
  }
  return false;
}

}  // namespace

std::vector<fs::path> LibrarySearch::toolkit_roots() const {
  std::vector<fs::path> found;
  for (const std::string& variable : root_variables) {
    const size_t slash = std::min(variable.find('/'), variable.size());
    const std::string root = environment(variable.substr(0, slash).c_str());
    if (!root.empty() && is_folder(root + variable.substr(slash)))
      found.push_back(fs::absolute(root + variable.substr(slash)));
  }
  for (const std::string& root : roots) expand(root, found);
  return found;
}

std::vector<fs::path> LibrarySearch::candidates(std::vector<fs::path>* stubs) const {
  std::vector<fs::path> folders;
  const auto add_roots = [&](const LibrarySearch& part) {
    for (const fs::path& root : part.toolkit_roots()) {
      for (const std::string& name : library_folders) folders.push_back(root / name);
    }
  };
  for (const fs::path packages : split(setting("package_path"), ':')) {
    for (const std::string& wheel : wheel_folders) expand(packages / wheel, folders);
  }
  add_roots({prefix, {}, root_variables, {}});
  for (const std::string& folder : split(environment("LD_LIBRARY_PATH"), ':')) folders.emplace_back(folder);
  add_roots({prefix, {}, {}, roots});
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});

  std::vector<fs::path> paths = loaded_libraries(prefix);
  for (const fs::path& folder : folders) {
    for (const std::string& file : list_folder(folder, prefix)) paths.push_back(folder / file);
  }
  std::vector<fs::path> found;
  for (const fs::path& path : paths) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    std::vector<fs::path>* list = is_stub(real) ? stubs : &found;
    if (!error && list && is_library_name(path.filename().native(), prefix) &&
        std::count(list->begin(), list->end(), real) == 0)
      list->push_back(real);
  }
  return found;
}

std::vector<fs::path> LibrarySearch::chosen_or_candidates(const char* name) const {
  const std::string chosen = setting(name);
  if (chosen.empty()) return candidates();
  if (!is_file(user_path(chosen)))
    fail(OPL_NOT_AVAILABLE, "the setting ", name, " is '", chosen, "', which is not a file");
  return {fs::canonical(user_path(chosen))};
}

std::string LibrarySearch::places() const {
  return cat("the process, ", wheel_folders.empty() ? "" : cat("Python packages (", join(wheel_folders), "), "), '$',
             join(root_variables, ", $"), ", LD_LIBRARY_PATH, ", join(roots), " and the system's folders");
}

fs::path toolkit_of(const Strings& command, const std::string& name) {
  const auto is_it = [&](const std::string& word) {
    return fs::path(word).filename() == name && !find_program(word).empty();
  };
  const auto tool = std::find_if(command.begin(), command.end(), is_it);
  return fs::canonical(find_program(tool == command.end() ? command[0] : *tool)).parent_path().parent_path();
}

Strings find_tool(const std::string& name, const LibrarySearch& search) {
  if (const std::string chosen = setting(name.c_str()); !chosen.empty())
    return find_command(chosen, cat("the setting ", name));
  std::vector<fs::path> places;
  for (const fs::path& root : LibrarySearch{"", {}, search.root_variables, {}}.toolkit_roots())
    places.push_back(root / "bin" / name);
  places.emplace_back(name);
  for (const fs::path& root : search.toolkit_roots()) places.push_back(root / "bin" / name);
  for (const fs::path& place : places) {
    if (const fs::path program = find_program(place); !program.empty()) return {program};
  }
  fail(OPL_NOT_AVAILABLE, "no ", name, " in $", join(search.root_variables, ", $"), ", PATH or ", join(search.roots),
       "; `kind: host` needs the vendor's toolkit, or a bundle that was built with it");
}

}  // namespace opl::plugin
