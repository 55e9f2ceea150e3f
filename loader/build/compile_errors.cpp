#include "build/compile_errors.h"

#include <algorithm>

namespace opl {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_wide_text(std::string_view text) {
  const bool has_mark = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  const std::string_view start = text.substr(0, 64);
  return has_mark || (start.size() > 1 && std::count(start.begin(), start.end(), '\0') >= std::ssize(start) / 2 - 4 &&
                      has(start.substr(0, 2), {"\0", 1}));
}

}  // namespace

std::set<std::string> names_not_found(const std::string& output) {
  std::set<std::string> names;
  for (std::string& line : split(output, '\n')) {
    if (!has(line, "No such file") && !has(line, "file not found") && !has(line, "open source file")) continue;
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c == '\'' || c == '"' || c == ':'; }, ' ');
    for (std::string& word : split(line, ' ')) names.insert(std::move(word));
  }
  return names;
}

std::string plain_cause(const std::string& output, const Recipe& recipe, const IncludeWalk& walk) {
  for (const IncludeWalk::Probe& probe : walk.probes()) {
    if (!probe.file || !is_wide_text(probe.file->text)) continue;
    if (probe.file == &walk.source() || has(output, probe.location.path.filename().native()))
      return cat(walk.search().real(probe.location),
                 " is UTF-16 or UTF-32, which compilers do not read.\nSave it as UTF-8, or convert it:\n  ",
                 "iconv -f UTF-16 -t UTF-8 OLD > NEW");
  }
  // Whatever follows an error in the entry comes from the code that is generated around it, and would only confuse.
  const Strings lines = split(output, '\n');
  const auto error = std::find_if(lines.begin(), lines.end(), [](const auto& line) { return has(line, ": error"); });
  if (error == lines.end() || has(*error, "static assert") || !error->starts_with("the manifest's entry"))
    return output;
  return cat("the entry '", recipe.variant.step->entry, "' does not name exactly one function of ",
             walk.search().real(walk.search().source), "; check its spelling, namespace and template arguments\n",
             *error);
}

}  // namespace opl
