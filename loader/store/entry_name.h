#pragma once

#include "store/artifact.h"

namespace opl {

// What an artifact's file name says: <lineage>.<key>.<target>.<toolchain>[-<dependencies>].opl
struct EntryName {
  std::string lineage;
  std::string key;
  std::string target;
  std::string toolchain;
  std::string dependencies{};  // a digest, so that builds from other headers can lie side by side

  static EntryName of(const std::string& lineage, const Artifact& artifact);
  // Nothing unless the file name is one of ours, followed by a match for `suffix` (which may be any text, if "*").
  static std::optional<EntryName> parse(std::string_view file_name, std::string_view suffix = "");

  // The subfolder of a shelf that it lies in, and its path from the shelf.
  std::string section() const { return section_of(lineage); }
  static std::string section_of(const std::string& lineage) { return lineage.substr(0, kSectionLength); }
  static bool is_section(std::string_view name);
  std::string path() const;

  auto operator<=>(const EntryName&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  static constexpr size_t kSectionLength = 2;
};

}  // namespace opl
