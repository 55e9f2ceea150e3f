#include "store/shelf.h"

#include <fcntl.h>

#include <cerrno>

#include "support/error.h"

namespace opl {
namespace {

void collect(const fs::path& section, std::string_view prefix, std::vector<EntryName>& names) {
  for (const std::string& file : list_folder(section, prefix)) {
    const auto name = EntryName::parse(file);
    if (name && name->section() == section.filename()) names.push_back(*name);
  }
}

}  // namespace

bool Shelf::may_enter(const fs::path& section) const {
  std::error_code ignored;
  return trust_ == Trust::AnyOwner || !fs::is_symlink(section, ignored);
}

std::vector<EntryName> Shelf::lineage(const std::string& lineage) const {
  std::vector<EntryName> names;
  if (const fs::path section = folder_ / EntryName::section_of(lineage); may_enter(section))
    collect(section, lineage, names);
  return names;
}

std::vector<fs::path> Shelf::sections() const {
  std::vector<fs::path> sections;
  for (const std::string& name : list_folder(folder_)) {
    if (EntryName::is_section(name) && may_enter(folder_ / name)) sections.push_back(folder_ / name);
  }
  return sections;
}

std::vector<EntryName> Shelf::all() const {
  std::vector<EntryName> names;
  for (const fs::path& section : sections()) collect(section, "", names);
  return names;
}

std::string Shelf::read_encoded(const EntryName& name) const {
  const bool guarded = trust_ == Trust::OwnOrRoot;
  const File file(path(name), guarded ? O_RDONLY | O_NOFOLLOW : O_RDONLY);
  if (!file && guarded && errno == ELOOP) fail(OPL_SYSTEM_ERROR, "a link, which is never followed in a cache");
  if (!file) fail(OPL_SYSTEM_ERROR, "unreadable: ", system_message(errno));
  if (guarded) file.check_only_we_can_write();
  return file.read_all(kLargestFile);
}

Artifact Shelf::read(const EntryName& name) const {
  Artifact artifact = Artifact::decode(read_encoded(name));
  if (artifact.key != name.key || artifact.target != name.target || artifact.toolchain != name.toolchain) {
    fail(OPL_SYSTEM_ERROR, "renamed: it holds ", artifact.label, " for ", artifact.target);
  }
  return artifact;
}

void Shelf::write(const EntryName& name, std::string_view encoded) const {
  if (const fs::path section = folder_ / name.section(); !may_enter(section))
    fail(OPL_SYSTEM_ERROR, "cannot write in ", section, ": it is a link");
  publish_file(path(name), encoded);
}

}  // namespace opl
