#include "variant/snapshot.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "support/error.h"
#include "support/hash.h"
#include "support/state_lock.h"

namespace opl {
namespace {

constexpr size_t kLargestSource = size_t{64} << 20;
constexpr size_t kMostFiles = 50000;
constexpr const char* kInlineName = "<code>";

std::shared_ptr<const SourceFile> make_source_file(std::string text) {
  std::string hash = digest(text);
  Includes includes = scan_includes(text);
  return std::make_shared<SourceFile>(SourceFile{std::move(text), std::move(hash), std::move(includes)});
}

bool is_header(const fs::path& path) {
  const std::string extension = lower(path.extension().native());
  const Strings known = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def"};
  return std::count(known.begin(), known.end(), extension) != 0;
}

}  // namespace

// Files are placed relative to anchors: the manifest's folder, and any absolute path in it that leads elsewhere.
class SnapshotMaker {
 public:
  explicit SnapshotMaker(Sources& sources) : sources_(sources), anchors_{sources.manifest_.folder()} {}

  Snapshot make(const Step& step) {
    Place source{0, kInlineName};
    if (!step.code) source = folder_place(step.source.parent_path()) / step.source.filename();
    for (const IncludeDir& dir : sources_.manifest_.include_dirs()) {
      const fs::path real = anchors_[0] / dir.path;
      if (!is_folder(real)) fail(OPL_MANIFEST_ERROR, "include_dirs: there is no folder ", real);
      searched_.push_back({dir.version.empty() ? folder_place(dir.path) : Place{}, real, dir.version});
    }
    const auto text = step.code ? make_source_file(*step.code) : sources_.file(real(source));
    if (!text) fail(OPL_MANIFEST_ERROR, "source: there is no file ", real(source));
    source_folder_ = source.folder();
    add(source, text);
    while (!pending_.empty()) {
      const auto [place, file] = pending_.back();
      pending_.pop_back();
      follow(place, file->includes);
    }
    return finish(source);
  }

 private:
  struct Place {
    size_t anchor = 0;
    fs::path path;  // relative, and not normalised: behind a link, ".." is not what it seems

    Place operator/(const fs::path& name) const { return {anchor, path / name}; }
    Place folder() const { return {anchor, path.parent_path()}; }
  };
  struct SearchedFolder {
    Place place;
    fs::path real;
    std::string version;
  };

  fs::path real(const Place& place) const { return anchors_[place.anchor] / place.path; }

  Place folder_place(const fs::path& folder) {
    if (folder.is_relative()) return {0, folder};
    for (size_t i = 0; i < anchors_.size(); ++i) {
      const fs::path inside = folder.lexically_normal().lexically_relative(anchors_[i].lexically_normal());
      if (!inside.empty() && *inside.begin() != "..") return {i, inside};
    }
    anchors_.push_back(folder);
    return {anchors_.size() - 1, ""};
  }

  void add(const Place& place, const std::shared_ptr<const SourceFile>& file) {
    if (!files_.emplace(std::pair(place.anchor, place.path.lexically_normal().native()), file).second) return;
    if (files_.size() > kMostFiles) {
      fail(OPL_MANIFEST_ERROR, "the source reaches more than the limit of ", kMostFiles,
           " headers; give their folder a version in include_dirs");
    }
    pending_.emplace_back(place, file);
  }

  bool try_add(const Place& place) {
    const auto file = sources_.file(real(place));
    if (file) add(place, file);
    return file != nullptr;
  }

  void follow(const Place& from, const Includes& includes) {
    for (const Include& include : includes.named) {
      if (include.name.starts_with('/')) {
        fail(OPL_COMPILE_ERROR, real(from), " includes ", include.name,
             " by its absolute path, which would tie the build to one machine; ",
             "list its folder in include_dirs and include it by name");
      }
      if (include.quoted && try_add(from.folder() / include.name) && !include.next) continue;
      for (const SearchedFolder& folder : searched_) {
        const bool found =
            folder.version.empty() ? try_add(folder.place / include.name) : is_file(folder.real / include.name);
        if (found && !include.next) break;
      }
    }
    if (includes.computed && !std::exchange(has_every_header_, true)) {
      add_headers(source_folder_);
      for (const SearchedFolder& folder : searched_) {
        if (folder.version.empty()) add_headers(folder.place);
      }
    }
  }

  void add_headers(const Place& folder) {
    for (const std::string& name : list_folder(real(folder))) {
      const Place place = folder / name;
      std::error_code ignored;
      if (name.starts_with('.')) continue;
      if (fs::is_directory(fs::symlink_status(real(place), ignored))) {
        add_headers(place);
      } else if (is_header(name)) {
        try_add(place);
      }
    }
  }

  // Each anchor lies deep enough in its own folder that no ".." leads out.
  Snapshot finish(const Place& source) {
    std::vector<int> depths(anchors_.size());
    const auto make_room = [&](size_t anchor, const fs::path& path) {
      depths[anchor] = std::max(depths[anchor], static_cast<int>(std::count(path.begin(), path.end(), "..")));
    };
    for (const auto& file : files_) make_room(file.first.first, file.first.second);
    for (const SearchedFolder& folder : searched_) make_room(folder.place.anchor, folder.place.path.lexically_normal());

    Snapshot snapshot;
    std::vector<fs::path> roots;
    for (size_t i = 0; i < anchors_.size(); ++i) {
      fs::path root = cat("opl-src", i);
      for (int above = depths[i];; --above, root /= "opl-up") {
        fs::path real_root = anchors_[i] / "";
        for (int up = 0; up < above; ++up) real_root /= "../";
        snapshot.places_.insert(snapshot.places_.begin(), {root / "", real_root.lexically_normal()});
        if (above == 0) break;
      }
      roots.push_back(root);
    }
    const auto name_of = [&](const Place& place) {
      return (roots[place.anchor] / place.path).lexically_normal().native();
    };
    snapshot.source_ = name_of(source);
    for (const SearchedFolder& folder : searched_) {
      const std::string name = folder.version.empty() ? name_of(folder.place) : cat("opl-lib", snapshot.links_.size());
      snapshot.include_dirs_.push_back(name);
      if (folder.version.empty()) continue;
      snapshot.inputs_[cat("the version of include_dirs item ", snapshot.include_dirs_.size())] = folder.version;
      snapshot.links_[name] = folder.real;
      snapshot.places_.emplace_back(name + "/", folder.real / "");
    }
    snapshot.inputs_["include_dirs"] = join(snapshot.include_dirs_);
    Strings covered{snapshot.source_};
    for (const auto& [place, file] : files_) {
      snapshot.files_[name_of({place.first, place.second})] = file;
      snapshot.inputs_[place.first == 0 ? place.second : cat("(outside ", place.first, ") ", place.second)] =
          file->digest;
    }
    for (const auto& [name, value] : snapshot.inputs_) covered.insert(covered.end(), {name, value});
    snapshot.digest_ = digest_list(covered);
    return snapshot;
  }

  Sources& sources_;
  std::vector<fs::path> anchors_;
  std::vector<SearchedFolder> searched_;
  Place source_folder_;
  bool has_every_header_ = false;
  std::map<std::pair<size_t, std::string>, std::shared_ptr<const SourceFile>> files_;
  std::vector<std::pair<Place, std::shared_ptr<const SourceFile>>> pending_;
};

void Snapshot::write(const fs::path& folder) const {
  time_t time = 0;
  for (const auto& [name, file] : files_) {
    write_file(folder / name, file->text);
    // g++ takes two equal `#pragma once` headers for one if their times are equal too.
    const timespec times[2] = {{++time, 0}, {time, 0}};
    ::utimensat(AT_FDCWD, (folder / name).c_str(), times, 0);
  }
  for (const auto& [name, real] : links_) fs::create_directory_symlink(real, folder / name);
  for (const std::string& name : include_dirs_) {
    if (!links_.contains(name)) fs::create_directories(folder / name);
  }
}

std::string Snapshot::with_real_paths(std::string message) const {
  for (const auto& [name, real] : places_)
    message = replace_all(replace_all(std::move(message), cat("./", name), name), name, real);
  return message;
}

std::shared_ptr<const SourceFile> Sources::file(const fs::path& path) {
  if (const auto found = files_.find(path.native()); found != files_.end()) return found->second;
  const File opened(path, O_RDONLY);
  if (!opened && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
    fail(OPL_MANIFEST_ERROR, "cannot read ", path, ": ", system_message(errno));
  }
  if (!opened || S_ISDIR(opened.status().st_mode)) return files_[path] = nullptr;
  return files_[path] =
             make_source_file(in_context(cat("cannot read ", path), [&] { return opened.read_all(kLargestSource); }));
}

const Snapshot& Sources::snapshot(const Step& step) {
  const StateLock lock;
  const std::pair identity(step.source.native(), step.code);
  const auto found = snapshots_.find(identity);
  return found != snapshots_.end() ? found->second : snapshots_[identity] = SnapshotMaker(*this).make(step);
}

}  // namespace opl
