#include "variant/search_path.h"

namespace opl {
namespace {

Location locate(const fs::path& folder, std::vector<fs::path>& roots) {
  if (folder.is_relative()) return {0, folder};
  for (size_t i = 0; i < roots.size(); ++i) {
    const fs::path inside = folder.lexically_normal().lexically_relative(roots[i].lexically_normal());
    std::error_code ignored;
    if (!inside.empty() && *inside.begin() != ".." && fs::equivalent(roots[i] / inside, folder, ignored))
      return {i, inside};
  }
  roots.push_back(folder);
  return {roots.size() - 1, ""};
}

}  // namespace

SearchPath::SearchPath(const Manifest& manifest, const SourceName& name)
    : roots{manifest.folder()}, source{0, "<code>"}, code(name.code) {
  if (!code) source = locate(name.file.parent_path(), roots) / name.file.filename();
  for (const IncludeDir& dir : manifest.include_dirs())
    dirs.push_back({dir.version.empty() ? locate(dir.path, roots) : Location{}, dir.version});
  own_roots = roots.size();
  for (size_t i = 0; i < dirs.size(); ++i) {
    if (dirs[i].version.empty()) continue;
    dirs[i].location = {roots.size(), ""};
    roots.push_back(manifest.folder() / manifest.include_dirs()[i].path);
  }
}

}  // namespace opl
