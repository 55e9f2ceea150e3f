#pragma once

#include "build/worker.h"
#include "store/artifact.h"
#include "store/dependencies.h"
#include "variant/private_copy.h"

namespace opl {

// Those of the files that are `#pragma once` headers of the walk's own.
std::set<SourceTree::Identity> read_once_among(const std::set<SourceTree::Identity>& files, const IncludeWalk& walk);

// What a compile that succeeded read outside its private copy, and what it looked for there.
class FilesRead {
 public:
  FilesRead(const WorkerResult& result, const PrivateCopy& copy);

  // What the system's headers ask the include path for, on which the user's folders come first.
  const std::set<std::string>& asked_by_system() const { return asked_by_system_; }
  // The names by which the headers can have been found on a search path: those that a macro may have spelt.
  const std::set<std::string>& names_found() const { return names_found_; }
  bool system_computes_includes() const { return system_computes_includes_; }
  bool has_list_of_headers() const { return has_list_of_headers_; }
  // The walk's own `#pragma once` headers that were also reached through a versioned folder or one of the system's.
  std::set<SourceTree::Identity> reached_from_outside(const IncludeWalk& walk) const;
  // A header that lies in none of the compiler's folders and that none of theirs names; else "".
  std::string stray_header() const;

  // The dependencies that this and a walk make, but for those of `keyed`. The walk's probes from `first_for_system`
  // on were made for the system's headers. Returns when the last of the files was changed.
  int64_t add_dependencies(const IncludeWalk& walk, const IncludeWalk& keyed, size_t first_for_system,
                           Artifact& artifact) const;

 private:
  void add_system_header(const std::string& path);
  void add_system_probes(const std::set<std::string>& names, std::vector<Dependency>& to, StampList& stamps) const;

  Strings header_folders_;
  std::set<std::string> system_headers_;
  std::set<std::string> other_files_;
  std::set<std::string> looked_for_;
  std::set<Location> versioned_headers_;
  std::set<std::string> asked_by_system_;
  std::set<std::string> named_by_system_;  // those too that it finds beside the header that asks, or further on
  std::set<std::string> names_found_;
  bool system_computes_includes_ = false;
  bool has_list_of_headers_ = false;
};

}  // namespace opl
