#include "store/shelf.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "support/error.h"
#include "support/hash.h"

namespace opl {
namespace {

constexpr size_t kSectionLength = 2;

bool is_hex(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_real_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

void collect(const fs::path& section, std::string_view prefix, std::vector<EntryName>& names) {
  for (const std::string& file : list_folder(section, prefix)) {
    const auto name = EntryName::parse(file);
    if (name && name->family.starts_with(section.filename().native())) names.push_back(*name);
  }
}

}  // namespace

std::optional<EntryName> EntryName::parse(std::string_view file_name, std::string_view suffix) {
  constexpr std::string_view kExtension = ".opl";
  const size_t extension = file_name.rfind(kExtension);
  if (extension == std::string_view::npos ||
      (suffix != "*" && file_name.substr(extension + kExtension.size()) != suffix))
    return std::nullopt;
  const Strings parts = split(file_name.substr(0, extension), '.');
  if (parts.size() != 4 || !is_hex(parts[0], kFamilyLength) || !is_hex(parts[1], kDigestLength)) return std::nullopt;
  return EntryName{parts[0], parts[1], replace_all(replace_all(parts[2], "@", ":"), ",", "."), parts[3]};
}

fs::path EntryName::path() const {
  // Some file systems and archives forbid a colon.
  const std::string safe_target = replace_all(replace_all(target, ":", "@"), ".", ",");
  return cat(family.substr(0, kSectionLength), '/', family, '.', key, '.', safe_target, '.', toolchain, ".opl");
}

std::vector<EntryName> Shelf::family(const std::string& family) const {
  std::vector<EntryName> names;
  const fs::path section = folder_ / family.substr(0, kSectionLength);
  if (is_real_folder(section)) collect(section, family, names);
  return names;
}

std::vector<fs::path> Shelf::sections() const {
  std::vector<fs::path> sections;
  for (const std::string& name : list_folder(folder_)) {
    if (is_hex(name, kSectionLength) && is_real_folder(folder_ / name)) sections.push_back(folder_ / name);
  }
  return sections;
}

std::vector<EntryName> Shelf::all() const {
  std::vector<EntryName> names;
  for (const fs::path& section : sections()) collect(section, "", names);
  return names;
}

Artifact Shelf::read(const EntryName& name) const {
  const File file(path(name), O_RDONLY | O_NOFOLLOW);
  if (!file)
    fail(OPL_SYSTEM_ERROR, errno == ELOOP ? "a link, which is never followed" : "unreadable: " + system_message(errno));
  if (trust_ == Trust::OwnOrRoot) {
    const struct stat status = file.status();
    if (status.st_uid != geteuid() && status.st_uid != 0)
      fail(OPL_SYSTEM_ERROR, "owned by another user (", status.st_uid, ")");
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) fail(OPL_SYSTEM_ERROR, "writable by other users");
  }
  Artifact artifact = Artifact::decode(file.read_all(kLargestFile));
  if (artifact.key != name.key || artifact.target != name.target || artifact.toolchain != name.toolchain) {
    fail(OPL_SYSTEM_ERROR, "renamed: it holds ", artifact.label, " for ", artifact.target);
  }
  return artifact;
}

size_t Shelf::write(const EntryName& name, const Artifact& artifact) const {
  const std::string bytes = artifact.encode();
  std::error_code ignored;
  if (const fs::path section = path(name).parent_path(); fs::is_symlink(section, ignored)) {
    fail(OPL_SYSTEM_ERROR, "cannot write in ", section, ": it is a link");
  }
  publish_file(path(name), bytes);
  return bytes.size();
}

}  // namespace opl
