#pragma once

#include <map>
#include <memory>

#include "support/files.h"
#include "support/stamp.h"
#include "variant/include_scan.h"

namespace opl {

struct SourceFile {
  explicit SourceFile(std::string bytes);

  std::string text;
  std::string digest;
  Includes includes;

  // Whether it can matter that two names lead to this one file.
  bool is_read_once() const;
};

// The disk as one op set has seen it. Each name is looked up once and each file is read once, so later edits do not
// show. Any thread may use it, and none waits for another's reading.
class SourceTree {
 public:
  using Identity = std::pair<dev_t, ino_t>;

  // One real folder, by however many paths it is reached.
  struct Folder {
    std::string path;  // the first of them
  };

  // What a name in a folder stands for.
  struct Entry {
    std::string path;
    Stamp stamp{};  // of what it leads to
    int64_t stamped_at = 0;
    Identity identity{};
    bool is_link = false;
    const Folder* folder = nullptr;  // if it leads to one
  };

  const Entry& root(const fs::path& path);
  // `name` has no slash, and may be "..".
  const Entry& look_up(const Folder& folder, const std::string& name);
  const Strings& list(const Folder& folder);
  const SourceFile& read(const Entry& entry);

 private:
  const Entry& entry_at(const std::string& path);

  std::map<std::string, Entry> entries_;
  std::map<Identity, Folder> folders_;
  std::map<const Folder*, Strings> listings_;
  std::map<const Entry*, SourceFile> files_;
};

}  // namespace opl
