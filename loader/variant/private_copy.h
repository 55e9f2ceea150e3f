#pragma once

#include "variant/include_walk.h"

namespace opl {

// What a walk found, laid out so that every path that it tried leads where it does on the disk, links and ".."
// included, under names that do not tell where the op set is installed. Versioned folders are linked to, not copied.
class PrivateCopy {
 public:
  explicit PrivateCopy(const IncludeWalk& walk);

  // Names inside the folder that it is written to.
  std::string source() const { return name_of(walk_.search().source); }
  Strings include_dirs() const;
  // The place that such a name stands for, if it is in a versioned folder.
  std::optional<Location> versioned_location(const std::string& name) const;

  // The files of `in_place` are linked to, not copied.
  void write(const fs::path& folder, const std::set<SourceTree::Identity>& in_place) const;
  // Changes with any name, link or content.
  std::string digest() const;
  // Puts the user's own paths back into a compiler's message.
  std::string with_real_paths(std::string message) const;

 private:
  const std::string& name_of(const SourceTree::Folder* folder);
  std::string name_of(const Location& location) const;

  const IncludeWalk& walk_;
  // Where each folder really lies, as far as the walk saw: its parent, and its name there if it was reached by that.
  std::map<const SourceTree::Folder*, IncludeWalk::Edge> parents_;
  std::map<const SourceTree::Folder*, std::string> folders_;
  Strings roots_;
  std::map<std::string, std::string> links_;
  std::map<std::string, const SourceTree::Entry*> files_;
};

}  // namespace opl
