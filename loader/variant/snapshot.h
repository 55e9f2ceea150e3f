#pragma once

#include <map>
#include <memory>

#include "manifest/manifest.h"
#include "variant/include_scan.h"

namespace opl {

struct SourceFile {
  std::string text;
  std::string digest;
  Includes includes;
};

// A source and every header that it can reach, under names that do not tell where they are installed.
class Snapshot {
 public:
  // Names inside the private folder.
  const std::string& source() const { return source_; }
  const Strings& include_dirs() const { return include_dirs_; }
  // What the key covers, by the names that a user knows: each file's digest, and each versioned folder's version.
  const std::map<std::string, std::string>& inputs() const { return inputs_; }
  const std::string& digest() const { return digest_; }

  void write(const fs::path& folder) const;
  // Puts the user's own paths back into a compiler's message.
  std::string with_real_paths(std::string message) const;

 private:
  friend class SnapshotMaker;

  std::string source_;
  Strings include_dirs_;
  std::map<std::string, std::shared_ptr<const SourceFile>> files_;
  std::map<std::string, fs::path> links_;                    // to versioned folders
  std::vector<std::pair<std::string, std::string>> places_;  // a name's start and the real path's, longest first
  std::map<std::string, std::string> inputs_;
  std::string digest_;
};

// An op set's sources. Each file is read once, when first needed, and later edits are not seen.
class Sources {
 public:
  explicit Sources(const Manifest& manifest) : manifest_(manifest) {}
  const Snapshot& snapshot(const Step& step);

 private:
  friend class SnapshotMaker;

  // Null if there is no such file.
  std::shared_ptr<const SourceFile> file(const fs::path& path);

  const Manifest& manifest_;
  std::map<std::string, std::shared_ptr<const SourceFile>> files_;
  std::map<std::pair<std::string, std::optional<std::string>>, Snapshot> snapshots_;
};

}  // namespace opl
