#include "store/dependencies.h"

#include <algorithm>

#include "support/elf.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/memo.h"
#include "support/state_lock.h"

namespace opl {
namespace {

// Fewer than this are checked as quickly as a memo is read.
constexpr size_t kLeastWorthAMemo = 8;

std::string find_change(const std::vector<Dependency>& dependencies, const std::vector<fs::path>& roots, bool shipped,
                        StampList& stamps) {
  for (const Dependency& dependency : dependencies) {
    if (dependency.place != Dependency::Place::System && dependency.root >= roots.size()) return dependency.path;
    const std::string now = dependency.content_now(roots, dependency.use(), stamps);
    const bool may_be_missing = shipped && dependency.place == Dependency::Place::Versioned;
    if (now != dependency.content && !(may_be_missing && now == Dependency::kMissing))
      return dependency.real_path(roots);
  }
  return "";
}

}  // namespace

std::string Dependency::real_path(const std::vector<fs::path>& roots) const {
  return place == Place::System ? path : (roots[root] / path).native();
}

Dependency::Use Dependency::use() const {
  if (content.starts_with('=')) return Use::Followed;
  return content.size() == kDigestLength ? Use::Read : Use::LookedFor;
}

std::string Dependency::content_now(const std::vector<fs::path>& roots, Use use, StampList& stamps) const {
  std::string real = real_path(roots);
  if (use == Use::LookedFor) {
    const bool names_folder = real.ends_with('/');
    if (names_folder) real.pop_back();
    const Stamp stamp = stamps.add_presence(real);
    return (names_folder ? stamp.is_folder() : stamp.is_file()) ? "+" : kMissing;
  }
  if (!stamps.add(real).is_file()) return kMissing;
  if (std::error_code ignored; use == Use::Followed) return '=' + digest(fs::canonical(real, ignored).native());
  try {
    return content_digest(real);
  } catch (const Error&) {
    stamps.distrust();
    return kMissing;
  }
}

std::string encode_dependencies(std::vector<Dependency> dependencies) {
  std::sort(dependencies.begin(), dependencies.end());
  dependencies.erase(std::unique(dependencies.begin(), dependencies.end()), dependencies.end());
  std::string encoded;
  for (const Dependency& item : dependencies)
    encoded += cat(static_cast<char>(item.place), item.root, ' ', item.content, ' ', item.path, '\0');
  return encoded;
}

std::vector<Dependency> decode_dependencies(std::string_view encoded) {
  std::vector<Dependency> dependencies;
  for (const std::string& item : split(encoded, '\0')) {
    const size_t first = item.find(' ');
    const size_t second = item.find(' ', first + 1);
    const int64_t root = parse_integer(item.substr(1, first - 1)).value_or(-1);
    if (second == std::string::npos || root < 0 || std::string_view("ovs").find(item[0]) == std::string_view::npos)
      fail(OPL_SYSTEM_ERROR, "damaged: its list of dependencies cannot be read");
    dependencies.push_back({.place = static_cast<Dependency::Place>(item[0]),
                            .root = static_cast<size_t>(root),
                            .path = item.substr(second + 1),
                            .content = item.substr(first + 1, second - first - 1)});
  }
  return dependencies;
}

const std::string& DependencyChecks::first_change(const std::string& encoded, const std::vector<fs::path>& roots,
                                                  bool shipped) {
  Strings question{shipped ? "shipped dependencies" : "dependencies", digest(encoded)};
  question.insert(question.end(), roots.begin(), roots.end());
  return find_or_make(verdicts_, digest_list(question), [&]() -> std::string {
    if (encoded.empty() || recall(question)) return "";
    const std::vector<Dependency> dependencies = decode_dependencies(encoded);
    StampList stamps;
    std::string change = find_change(dependencies, roots, shipped, stamps);
    if (change.empty() && stamps.is_reliable() && dependencies.size() >= kLeastWorthAMemo)
      memorize(question, {"", stamps.encode()});
    return change;
  });
}

}  // namespace opl
