#pragma once

#include "variant/snapshot.h"

namespace opl {

// An op set's sources and binaries. Each is read when first needed, and all belong to one release: what was edited
// after the manifest or another source was read is refused.
class Sources {
 public:
  struct Source {
    SearchPath search;
    Snapshot snapshot;
  };

  explicit Sources(const Manifest& manifest);

  const Source& get(const SourceName& name);
  // What its key covers, by the names that a user knows: each file's digest, and each versioned folder's version.
  // This reads the files, if a memo has stood in for them so far.
  const Inputs& inputs(const Source& source);
  // Has the source's files as its key says, once inputs() has succeeded.
  SourceTree& tree() { return tree_; }
  // Nothing if it is missing or unreadable.
  std::optional<std::string> read_binary(const fs::path& name);
  // Of the bytes that read_binary() gives, or gave before the file changed.
  std::string binary_digest(const fs::path& name);
  [[noreturn]] void fail_as_changed(const fs::path& changed) const;

 private:
  void check_one_release(const fs::path& subject, int64_t changed_at);

  const Manifest& manifest_;
  SourceTree tree_;
  std::map<SourceName, Source> sources_;
  std::map<const Source*, Inputs> inputs_;
  std::map<fs::path, Stamp> binaries_;
  std::map<fs::path, std::string> binary_digests_;
};

}  // namespace opl
