#include "variant/include_walk.h"

#include <algorithm>

#include "support/error.h"
#include "variant/source_text.h"

namespace opl {
namespace {

constexpr size_t kMostFiles = 50000;
// A link to a folder above itself gives a file names without end.
constexpr size_t kMostNamesOfAFile = 16;

}  // namespace

IncludeWalk::IncludeWalk(SourceTree& tree, const SearchPath& search, Reach reach)
    : tree_(tree), search_(search), reach_(reach) {
  for (const SearchPath::Dir& dir : search.dirs) {
    dirs_.push_back(descend(root_place(dir.location.root), dir.location.path));
    if (!dirs_.back().folder) fail(OPL_MANIFEST_ERROR, "include_dirs: there is no folder ", search.real(dir.location));
  }
  source_place_ = descend(root_place(search.source.root), search.source.path.parent_path());
  if (search.code) {
    source_ = &inline_source_.emplace(*search.code);
    visit(source_place_, search.source.path, *source_);
  } else if (probe(source_place_, search.source.path.filename())) {
    source_ = probes_.back().file;
  } else {
    fail(OPL_MANIFEST_ERROR, "source: there is no file ", search.real(search.source));
  }
  finish();
}

void IncludeWalk::include_from_outside(const std::set<std::string>& names) {
  for (const std::string& name : names) {
    if (!name.starts_with('/')) search_dirs({.name = name, .quoted = false, .next = false});
  }
  finish();
}

void IncludeWalk::include_by_macro(const std::set<std::string>& names) {
  // What is found may itself have such includes.
  for (size_t done = 0; done < computing_places_.size(); ++done) {
    for (const std::string& name : names) {
      if (name.starts_with('/')) {
        searched_names_.insert(name);
        continue;
      }
      probe(computing_places_[done], name);
      if (done == 0) search_dirs({.name = name, .quoted = false, .next = true});
    }
    finish();
  }
}

std::vector<const SourceFile*> IncludeWalk::files(bool versioned_too) const {
  std::vector<const SourceFile*> files;
  for (const Visit& visit : visits_) {
    if (versioned_too || !search_.is_versioned(visit.place.location)) files.push_back(visit.file);
  }
  return files;
}

IncludeWalk::Place IncludeWalk::root_place(size_t number) {
  const SourceTree::Entry& entry = tree_.root(search_.roots[number]);
  stamps_.add(entry.path, entry.stamp, entry.stamped_at);
  return {{number, ""}, entry.folder};
}

IncludeWalk::Place IncludeWalk::descend(Place place, const fs::path& path) {
  for (const fs::path& name : path) {
    if (!place.folder) break;
    if (!name.empty() && name != ".") place = {place.location / name, look_up(place, name).folder};
  }
  return place;
}

// A name that is missing needs no stamp, since its folder's changes when it appears.
const SourceTree::Entry& IncludeWalk::look_up(const Place& place, const std::string& name) {
  const SourceTree::Entry& entry = tree_.look_up(*place.folder, name);
  const bool exists = entry.stamp != Stamp{};
  if (exists || entry.is_link) stamps_.add(entry.path, entry.stamp, entry.stamped_at);
  if (!exists || search_.is_versioned(place.location)) return entry;
  const auto [known, is_new] = entry_numbers_.try_emplace(&entry, own_entries_.size() + 1);
  if (is_new) own_entries_.emplace_back(Edge{place.folder, name}, &entry);
  entries_on_path_ = std::max(entries_on_path_, known->second);
  // Even if nothing is found there, since it would otherwise lead out of the copy.
  if (name == "..") entries_needed_ = std::max(entries_needed_, entries_on_path_);
  return entry;
}

bool IncludeWalk::probe(const Place& from, const std::string& name) {
  const auto [known, is_new] = probed_.try_emplace(from.location / name, false);
  if (!is_new) return known->second;
  const fs::path path = name;
  entries_on_path_ = 0;
  const Place place = descend(from, path.parent_path());
  Probe probe{.location = known->first, .reached = place.location, .entry = nullptr, .file = nullptr};
  if (place.folder) {
    probe.reached = probe.location;
    if (const SourceTree::Entry& entry = look_up(place, path.filename()); entry.stamp.is_file()) probe.entry = &entry;
  }
  if (probe.entry) entries_needed_ = std::max(entries_needed_, entries_on_path_);
  if (probe.entry && (reach_ == Reach::Everything || !search_.is_versioned(place.location))) {
    probe.file = &tree_.read(*probe.entry);
    visit(place, path.filename(), *probe.file);
  }
  probes_.push_back(probe);
  return known->second = probe.entry != nullptr;
}

void IncludeWalk::visit(Place place, const std::string& name, const SourceFile& file) {
  const bool versioned = search_.is_versioned(place.location);
  // Otherwise paths would grow with each header that goes up and down again.
  if (reach_ != Reach::EachName)
    place.location = first_locations_.try_emplace({place.folder, versioned}, place.location).first->second;
  std::set<Location>& names = names_of_visited_[{{place.folder, name}, versioned}];
  if (!names.insert({place.location.root, (place.location.path / name).lexically_normal()}).second) return;
  gave_up_ = gave_up_ || names.size() > kMostNamesOfAFile;
  if (!versioned && ++own_visits_ > kMostFiles) {
    fail(OPL_MANIFEST_ERROR, "the source reaches more than the limit of ", kMostFiles,
         " headers; give their folder a version in include_dirs");
  }
  visits_.push_back({std::move(place), name, &file});
}

void IncludeWalk::finish() {
  while (followed_ < visits_.size() && !gave_up_) {
    const Visit visit = visits_[followed_++];
    const bool own = !search_.is_versioned(visit.place.location);
    for (const Include& include : visit.file->includes.named) {
      // What a key covers is refused; the compiler reports any other file that it really reads.
      if (!own || reach_ == Reach::Everything || !include.name.starts_with('/')) continue;
      fail(OPL_COMPILE_ERROR, search_.real(visit.place.location / visit.name), " includes ", include.name,
           " by its absolute path, which would tie the build to one machine; ",
           "list its folder in include_dirs and include it by name");
    }
    follow(visit.place, visit.file->includes);
    if (own && reach_ == Reach::Everything)
      follow(visit.place, scan_includes(join(SourceText(visit.file->text).directives, "\n")));
  }
}

void IncludeWalk::follow(const Place& from, const Includes& includes) {
  for (const Include& include : includes.named) {
    if (include.name.starts_with('/')) {
      searched_names_.insert(include.name);
    } else if (!include.quoted || !from.folder || !probe(from, include.name) || include.next) {
      search_dirs(include);
    }
  }
  if (!includes.computed || !from.folder) return;
  const auto is_here = [&](const Place& place) { return place.location == from.location; };
  if (std::none_of(computing_places_.begin(), computing_places_.end(), is_here)) computing_places_.push_back(from);
  if (search_.is_versioned(from.location) || std::exchange(has_every_header_, true)) return;
  probe_every_header(source_place_);
  for (const Place& dir : dirs_) {
    if (!search_.is_versioned(dir.location)) probe_every_header(dir);
  }
}

void IncludeWalk::search_dirs(const Include& include) {
  if (reach_ == Reach::Everything) searched_names_.insert(include.name);
  for (const Place& dir : dirs_) {
    if (probe(dir, include.name) && !include.next) return;
  }
}

void IncludeWalk::probe_every_header(const Place& place) {
  for (const std::string& name : tree_.list(*place.folder)) {
    if (name.starts_with('.')) continue;
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(fs::path(place.folder->path) / name, ignored))) {
      if (const Place inner = descend(place, name); inner.folder) probe_every_header(inner);
    } else if (has_header_extension(name)) {
      probe(place, name);
    }
  }
}

}  // namespace opl
