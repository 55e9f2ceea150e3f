#include "variant/sources.h"

#include "support/error.h"
#include "support/hash.h"
#include "support/state_lock.h"

namespace opl {
namespace {

bool is_as_on_disk(const Sources::Source& source, SourceTree& fresh) {
  if (source.snapshot.stamps_are_reliable && stamps_hold(source.snapshot.stamps)) return true;
  try {
    return Snapshot::take(fresh, source.search).digest == source.snapshot.digest;
  } catch (const Error&) {
    return false;
  }
}

// Not by the change time, which an installer moves by linking the same file into another environment.
bool is_same_binary(const Stamp& a, const Stamp& b) {
  return a.inode == b.inode && a.size == b.size && a.modified == b.modified;
}

}  // namespace

// A manifest with no file cannot show later whether it was replaced along with its sources, so they are read now.
Sources::Sources(const Manifest& manifest) : manifest_(manifest) {
  if (manifest.has_file()) return;
  const Manifest::CodeFiles files = manifest.code_files();
  for (const SourceName& name : files.sources) catch_status([&] { get(name); }, [](const char*) {});
  for (const fs::path& name : files.binaries) {
    const fs::path path = manifest.folder() / name;
    if (const Stamp stamp = Stamp::of(path.c_str()); stamp.is_file()) binaries_[path] = stamp;
  }
}

const Sources::Source& Sources::get(const SourceName& name) {
  return find_or_make(sources_, name, [&] {
    Source source{SearchPath(manifest_, name), {}};
    source.snapshot = Snapshot::recall_or_take(tree_, source.search);
    if (const int64_t changed_at = latest_change(source.snapshot.stamps); changed_at != 0)
      check_one_release(source.search.real(source.search.source), changed_at);
    return source;
  });
}

const Inputs& Sources::inputs(const Source& source) {
  return find_or_make(inputs_, &source, [&] {
    Inputs inputs;
    if (Snapshot::take(tree_, source.search, &inputs).digest != source.snapshot.digest)
      fail_as_changed(source.search.real(source.search.source));
    return inputs;
  });
}

std::optional<std::string> Sources::read_binary(const fs::path& name) {
  const fs::path path = manifest_.folder() / name;
  std::optional<std::string> bytes = try_read_file(path);
  if (!bytes) return std::nullopt;
  const Stamp stamp = Stamp::of(path.c_str());
  const Stamp& first = find_or_make(binaries_, path, [&] {
    check_one_release(path, stamp.changed);
    return stamp;
  });
  if (!is_same_binary(first, stamp)) fail_as_changed(path);
  // An edit within one tick of the clock leaves the stamp as it was.
  const std::string content = digest(*bytes);
  if (find_or_make(binary_digests_, name, [&] { return std::string(content); }) != content) fail_as_changed(path);
  return bytes;
}

std::string Sources::binary_digest(const fs::path& name) {
  if (const StateLock lock; binary_digests_.contains(name)) return binary_digests_.at(name);
  const std::optional<std::string> bytes = read_binary(name);
  return bytes ? digest(*bytes) : "";
}

void Sources::check_one_release(const fs::path& subject, int64_t changed_at) {
  if (manifest_.was_replaced()) fail_as_changed(manifest_.origin());
  if (changed_at < manifest_.read_at()) return;
  std::vector<const Source*> sources;
  std::map<fs::path, Stamp> binaries;
  {
    const StateLock lock;
    for (const auto& known : sources_) sources.push_back(&known.second);
    binaries = binaries_;
  }
  SourceTree fresh;
  for (const Source* source : sources) {
    if (!is_as_on_disk(*source, fresh)) fail_as_changed(subject);
  }
  for (const auto& [path, stamp] : binaries) {
    if (!is_same_binary(stamp, Stamp::of(path.c_str()))) fail_as_changed(subject);
  }
}

void Sources::fail_as_changed(const fs::path& changed) const {
  fail(OPL_MANIFEST_ERROR, "the op set ", manifest_.name(), " has changed on disk since it was loaded (see ", changed,
       "), and its old and new files may not match; load it again, or restart");
}

}  // namespace opl
