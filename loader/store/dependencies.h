// Files that went into an artifact and that its key does not cover. docs/formats.md describes how they are stored.
#pragma once

#include <map>

#include "support/files.h"
#include "support/stamp.h"

namespace opl {

struct Dependency {
  enum class Place : char { Own = 'o', Versioned = 'v', System = 's' };
  enum class Use {
    Read,       // `content` is its digest
    LookedFor,  // "+"
    Followed,   // "=" and the digest of the path that its links lead to, under which it was read
  };
  static constexpr const char* kMissing = "-";  // for any of them

  Place place = Place::System;
  size_t root = 0;   // of the source's search path, unless the place is System
  std::string path;  // a folder's ends in a slash
  std::string content;

  std::string real_path(const std::vector<fs::path>& roots) const;
  Use use() const;
  // What `content` would be now.
  std::string content_now(const std::vector<fs::path>& roots, Use use, StampList& stamps) const;
  auto operator<=>(const Dependency&) const = default;  // NOLINT(modernize-use-nullptr)
};

std::string encode_dependencies(std::vector<Dependency> dependencies);
// Fails on bytes that are damaged.
std::vector<Dependency> decode_dependencies(std::string_view encoded);

// Tells whether dependencies are as they were. Each list is checked once, by its stamps if a memo has them.
class DependencyChecks {
 public:
  // The path of one that has changed, or "". A machine that has only a bundle need not have its versioned folders'
  // files.
  const std::string& first_change(const std::string& encoded, const std::vector<fs::path>& roots, bool shipped);

 private:
  std::map<std::string, std::string> verdicts_;
};

}  // namespace opl
