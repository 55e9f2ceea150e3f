#include "store/entry_name.h"

#include "support/hash.h"

namespace opl {
namespace {

constexpr size_t kDependenciesLength = 12;

bool is_hex(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

EntryName EntryName::of(const std::string& lineage, const Artifact& artifact) {
  EntryName name{lineage, artifact.key, artifact.target, artifact.toolchain};
  if (artifact.system_dependencies || !artifact.source_dependencies.empty()) {
    name.dependencies =
        digest_list({artifact.source_dependencies, artifact.system_dependencies.value_or(""), artifact.aliases})
            .substr(0, kDependenciesLength);
  }
  return name;
}

std::optional<EntryName> EntryName::parse(std::string_view file_name, std::string_view suffix) {
  constexpr std::string_view kExtension = ".opl";
  const size_t extension = file_name.rfind(kExtension);
  if (extension == std::string_view::npos ||
      (suffix != "*" && file_name.substr(extension + kExtension.size()) != suffix))
    return std::nullopt;
  const Strings parts = split(file_name.substr(0, extension), '.');
  if (parts.size() != 4 || !is_hex(parts[0], kLineageLength) || !is_hex(parts[1], kDigestLength)) return std::nullopt;
  const size_t hyphen = parts[3].find('-');
  return EntryName{.lineage = parts[0],
                   .key = parts[1],
                   .target = replace_all(replace_all(parts[2], "@", ":"), ",", "."),
                   .toolchain = parts[3].substr(0, hyphen),
                   .dependencies = hyphen == std::string::npos ? "" : parts[3].substr(hyphen + 1)};
}

bool EntryName::is_section(std::string_view name) { return is_hex(name, kSectionLength); }

std::string EntryName::path() const {
  // Some file systems and archives forbid a colon.
  const std::string safe_target = replace_all(replace_all(target, ":", "@"), ".", ",");
  return cat(section(), '/', lineage, '.', key, '.', safe_target, '.', toolchain, dependencies.empty() ? "" : "-",
             dependencies, ".opl");
}

}  // namespace opl
