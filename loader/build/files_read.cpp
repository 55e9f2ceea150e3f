#include "build/files_read.h"

#include <algorithm>

#include "support/elf.h"

namespace opl {
namespace {

using Place = Dependency::Place;
using Use = Dependency::Use;

// The rest of `path` after the folder, if it starts with that.
std::optional<std::string> below(const std::string& folder, const std::string& path) {
  const std::string start = folder.ends_with('/') ? folder : folder + '/';
  return path.starts_with(start) ? std::optional(path.substr(start.size())) : std::nullopt;
}

// A path that is missing stands for all the others below its first missing folder.
std::string first_missing_part(const std::string& folder, const std::string& name,
                               std::map<std::string, bool>& known_folders) {
  std::string path = cat(folder, '/', name);
  for (size_t end = folder.size(); end != std::string::npos; end = path.find('/', end + 1)) {
    const auto [known, is_new] = known_folders.try_emplace(path.substr(0, end + 1));
    if (is_new) known->second = is_folder(known->first);
    if (!known->second) return known->first;
  }
  return path;
}

}  // namespace

std::set<SourceTree::Identity> read_once_among(const std::set<SourceTree::Identity>& files, const IncludeWalk& walk) {
  std::set<SourceTree::Identity> found;
  for (const auto& [edge, entry] : walk.own_entries()) {
    if (!entry->folder && files.contains(entry->identity) && walk.file(*entry).is_read_once())
      found.insert(entry->identity);
  }
  return found;
}

FilesRead::FilesRead(const WorkerResult& result, const PrivateCopy& copy) {
  const auto inside = [&](const std::string& path) -> std::optional<std::string> {
    if (!path.starts_with('/')) return path.starts_with("./") ? path.substr(2) : path;
    return below(result.folder, path);
  };
  for (const std::string& folder : result.reply.all("header folder")) {
    if (!inside(folder)) header_folders_.push_back(folder);
  }
  const Strings include_dirs = copy.include_dirs();
  for (const std::string& path : result.reply.all("header")) {
    const std::optional<std::string> name = inside(path);
    has_list_of_headers_ =
        has_list_of_headers_ || (name && name->ends_with(fs::path(copy.source()).filename().native()));
    for (const std::string& folder : name ? include_dirs : header_folders_) {
      if (const auto found = below(folder, name.value_or(path))) names_found_.insert(*found);
    }
    if (!name) {
      add_system_header(path);
    } else if (const std::optional<Location> location = copy.versioned_location(*name)) {
      versioned_headers_.insert(*location);
    }
  }
  for (const std::string& path : result.reply.all("file")) {
    if (!inside(path)) other_files_.insert(path);
  }
  for (const std::string& path : result.reply.all("missing file")) {
    if (!inside(path)) looked_for_.insert(path);
  }
}

void FilesRead::add_system_header(const std::string& path) {
  if (system_headers_.contains(path) || !is_file(path)) return;
  if (is_elf_file(path)) {
    other_files_.insert(path);
    return;
  }
  system_headers_.insert(path);
  const Includes includes = scan_includes(read_file(path));
  system_computes_includes_ = system_computes_includes_ || includes.computed;
  for (const Include& include : includes.named) {
    named_by_system_.insert(include.name);
    const fs::path beside = fs::path(path).parent_path() / include.name;
    if (include.quoted) looked_for_.insert(beside);
    if (!(include.quoted && is_file(beside)) && !include.next) asked_by_system_.insert(include.name);
  }
}

std::set<SourceTree::Identity> FilesRead::reached_from_outside(const IncludeWalk& walk) const {
  Strings paths(system_headers_.begin(), system_headers_.end());
  for (const Location& location : versioned_headers_) paths.push_back(walk.search().real(location));
  std::set<SourceTree::Identity> outside;
  for (const std::string& path : paths) {
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0) outside.emplace(status.st_dev, status.st_ino);
  }
  return read_once_among(outside, walk);
}

std::string FilesRead::stray_header() const {
  std::set<fs::path> file_names;
  for (const fs::path name : named_by_system_) file_names.insert(name.filename());
  Strings real_folders;
  for (const std::string& folder : header_folders_) real_folders.push_back(fs::weakly_canonical(folder));
  for (const fs::path path : system_headers_) {
    const auto holds = [](const Strings& folders, const fs::path& file) {
      return std::any_of(folders.begin(), folders.end(), [&](const auto& folder) { return below(folder, file); });
    };
    if (file_names.contains(path.filename()) || holds(header_folders_, path.lexically_normal())) continue;
    if (!holds(real_folders, fs::weakly_canonical(path))) return path;
  }
  return "";
}

// A header that appears in an earlier folder, or where __has_include found none, changes the code as an edit does.
void FilesRead::add_system_probes(const std::set<std::string>& names, std::vector<Dependency>& to,
                                  StampList& stamps) const {
  std::set<std::string> paths = looked_for_;
  std::map<std::string, bool> known_folders;
  for (const std::string& name : names) {
    if (name.starts_with('/')) {
      paths.insert(name);
      continue;
    }
    for (const std::string& folder : header_folders_) paths.insert(first_missing_part(folder, name, known_folders));
  }
  for (const std::string& path : paths) {
    if (system_headers_.contains(path)) continue;
    Dependency& probe = to.emplace_back(Dependency{Place::System, 0, path, ""});
    probe.content = probe.content_now({}, Use::LookedFor, stamps);
    // g++ lists a system header by its real path where that is shorter.
    std::error_code ignored;
    if (probe.content != Dependency::kMissing && system_headers_.contains(fs::canonical(path, ignored)))
      probe.content = probe.content_now({}, Use::Followed, stamps);
  }
}

int64_t FilesRead::add_dependencies(const IncludeWalk& walk, const IncludeWalk& keyed, size_t first_for_system,
                                    Artifact& artifact) const {
  const SearchPath& search = walk.search();
  std::vector<Dependency> of_source;
  std::vector<Dependency> of_system;
  StampList stamps;
  const auto add_read = [&](std::vector<Dependency>& to, Dependency read) {
    read.content = read.content_now(search.roots, Use::Read, stamps);
    to.push_back(std::move(read));
  };

  std::set<Location> in_key;
  for (const IncludeWalk::Probe& probe : keyed.probes()) in_key.insert(probe.location);
  std::set<Location> versioned = versioned_headers_;
  for (size_t i = 0; i < walk.probes().size(); ++i) {
    const auto& [location, reached, entry, file] = walk.probes()[i];
    const Place place = search.is_versioned(location) ? Place::Versioned : Place::Own;
    if (place == Place::Own && in_key.contains(location)) continue;
    if (entry && place == Place::Versioned) {
      versioned.insert(location);
    } else if (entry || i < first_for_system) {
      of_source.push_back({place, location.root, location.path, file ? file->digest : Dependency::kMissing});
    } else {
      of_system.push_back(
          {place, reached.root, cat(reached.path, reached == location ? "" : "/"), Dependency::kMissing});
    }
  }
  for (const Location& location : versioned) add_read(of_source, {Place::Versioned, location.root, location.path, ""});

  for (const std::set<std::string>* files : {&system_headers_, &other_files_}) {
    for (const std::string& path : *files) add_read(of_system, {Place::System, 0, path, ""});
  }
  std::set<std::string> names = walk.searched_names();
  for (const std::set<std::string>* more : {&named_by_system_, &names_found_}) names.insert(more->begin(), more->end());
  add_system_probes(names, of_system, stamps);

  artifact.source_dependencies = encode_dependencies(std::move(of_source));
  artifact.system_dependencies = encode_dependencies(std::move(of_system));
  return latest_change(stamps.encode());
}

}  // namespace opl
