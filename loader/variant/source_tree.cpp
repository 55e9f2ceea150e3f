#include "variant/source_tree.h"

#include <cerrno>

#include "support/error.h"
#include "support/hash.h"
#include "support/state_lock.h"

namespace opl {
namespace {

constexpr size_t kLargestSource = size_t{64} << 20;

}  // namespace

SourceFile::SourceFile(std::string bytes)
    : text(std::move(bytes)), digest(opl::digest(text)), includes(scan_includes(text)) {}

bool SourceFile::is_read_once() const { return text.find("once") != std::string::npos; }

const SourceTree::Entry& SourceTree::root(const fs::path& path) { return entry_at(path); }

const SourceTree::Entry& SourceTree::look_up(const Folder& folder, const std::string& name) {
  return entry_at(cat(folder.path, folder.path.ends_with('/') ? "" : "/", name));
}

const SourceTree::Entry& SourceTree::entry_at(const std::string& path) {
  return find_or_make(entries_, path, [&] {
    Entry entry{.path = path, .stamped_at = now_exactly()};
    struct stat status {};
    int result = ::lstat(path.c_str(), &status);
    entry.is_link = result == 0 && S_ISLNK(status.st_mode);
    if (entry.is_link) result = ::stat(path.c_str(), &status);
    if (result != 0) {
      if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return entry;
      fail(OPL_MANIFEST_ERROR, "cannot read ", path, ": ", system_message(errno));
    }
    entry.stamp = Stamp::of(status);
    entry.identity = {status.st_dev, status.st_ino};
    if (entry.stamp.is_folder()) entry.folder = &find_or_make(folders_, entry.identity, [&] { return Folder{path}; });
    return entry;
  });
}

const Strings& SourceTree::list(const Folder& folder) {
  return find_or_make(listings_, &folder, [&] { return list_folder(folder.path); });
}

const SourceFile& SourceTree::read(const Entry& entry) {
  return find_or_make(files_, &entry, [&] {
    try {
      return SourceFile(read_file(entry.path, kLargestSource));
    } catch (const Error& error) {
      fail(OPL_MANIFEST_ERROR, error.what());
    }
  });
}

}  // namespace opl
