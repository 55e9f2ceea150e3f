#include "variant/private_copy.h"

#include <fcntl.h>

#include "support/hash.h"

namespace opl {

PrivateCopy::PrivateCopy(const IncludeWalk& walk) : walk_(walk) {
  for (const auto& [edge, entry] : walk.own_entries()) {
    if (!entry->folder || entry->is_link || entry->folder == edge.first) continue;
    if (edge.second == "..") {
      parents_.try_emplace(edge.first, entry->folder, "");
    } else {
      parents_[entry->folder] = edge;
    }
  }
  const SearchPath& search = walk.search();
  for (size_t i = 0; i < search.roots.size(); ++i)
    roots_.push_back(i < search.own_roots ? name_of(&walk.root(i)) : cat("opl-lib", i - search.own_roots));
  for (const auto& [edge, entry] : walk.own_entries()) {
    const std::string name = cat(name_of(edge.first), '/', edge.second);
    if (!entry->folder) {
      files_[name] = entry;
    } else if (const std::string& real = name_of(entry->folder); real != name && edge.second != "..") {
      links_[name] = real;
    }
  }
}

const std::string& PrivateCopy::name_of(const SourceTree::Folder* folder) {
  const auto [known, is_new] = folders_.try_emplace(folder, cat("opl-src", folders_.size()));
  if (const auto parent = parents_.find(folder); is_new && parent != parents_.end()) {
    const auto& [above, name] = parent->second;
    known->second = cat(name_of(above), '/', name.empty() ? known->second : name);
  }
  return known->second;
}

std::string PrivateCopy::name_of(const Location& location) const {
  std::string name = roots_[location.root];
  for (const fs::path& part : location.path) {
    if (!part.empty() && part != ".") name += cat('/', part);
  }
  return name;
}

Strings PrivateCopy::include_dirs() const {
  Strings names;
  for (const SearchPath::Dir& dir : walk_.search().dirs) names.push_back(name_of(dir.location));
  return names;
}

std::optional<Location> PrivateCopy::versioned_location(const std::string& name) const {
  for (size_t i = walk_.search().own_roots; i < roots_.size(); ++i) {
    if (name.starts_with(roots_[i] + '/')) return Location{i, name.substr(roots_[i].size() + 1)};
  }
  return std::nullopt;
}

void PrivateCopy::write(const fs::path& folder, const std::set<SourceTree::Identity>& in_place) const {
  const SearchPath& search = walk_.search();
  for (const auto& named : folders_) fs::create_directories(folder / named.second);
  for (const auto& [name, real] : links_) fs::create_directory_symlink(folder / real, folder / name);
  for (size_t i = search.own_roots; i < roots_.size(); ++i)
    fs::create_directory_symlink(search.roots[i], folder / roots_[i]);
  if (search.code) write_file(folder / source(), *search.code);

  // A `#pragma once` header must stay one file, whatever names lead to it.
  std::map<SourceTree::Identity, fs::path> written;
  time_t time = 0;
  for (const auto& [name, entry] : files_) {
    const SourceFile& file = walk_.file(*entry);
    if (in_place.contains(entry->identity)) written.try_emplace(entry->identity, entry->path);
    const auto [first, is_first] = written.try_emplace(entry->identity, folder / name);
    if (!is_first && file.is_read_once()) {
      fs::create_symlink(first->second, folder / name);
      continue;
    }
    write_file(folder / name, file.text);
    // g++ takes two equal `#pragma once` headers for one if their times are equal too.
    const timespec times[2] = {{++time, 0}, {time, 0}};
    ::utimensat(AT_FDCWD, (folder / name).c_str(), times, 0);
  }
}

std::string PrivateCopy::digest() const {
  std::set<std::string> parts;
  for (const auto& named : folders_) parts.insert(digest_list({named.second}));
  for (const auto& [name, real] : links_) parts.insert(digest_list({name, "->", real}));
  for (const auto& [name, entry] : files_) parts.insert(digest_list({name, walk_.file(*entry).digest}));
  return digest_list({digest_list({parts.begin(), parts.end()}), digest_list(roots_)});
}

std::string PrivateCopy::with_real_paths(std::string message) const {
  // A folder's name starts with its parent's, so the later of two is tried first.
  std::map<std::string, fs::path, std::greater<>> real_paths;
  for (size_t i = 0; i < roots_.size(); ++i) real_paths.emplace(roots_[i] + '/', walk_.search().roots[i] / "");
  for (const auto& [name, real] : real_paths)
    message = replace_all(replace_all(std::move(message), cat("./", name), name), name, real.native());
  return message;
}

}  // namespace opl
