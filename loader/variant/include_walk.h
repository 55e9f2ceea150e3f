#pragma once

#include <set>

#include "variant/search_path.h"
#include "variant/source_tree.h"

namespace opl {

// Follows a source's includes through the real folders, whatever #if they are under, and notes all that it looks at.
class IncludeWalk {
 public:
  enum class Reach {
    EachName,  // a file is followed under each name that it has once ".." is folded away, as far as a limit
    EachFile,
    Everything,  // also into versioned folders, and by a slower reading that misses no include
  };

  // A folder, and a path to it.
  struct Place {
    Location location;
    const SourceTree::Folder* folder = nullptr;
  };
  // A file that was looked for.
  struct Probe {
    Location location;
    Location reached;                // the same, but that it ends at the first name that is missing
    const SourceTree::Entry* entry;  // null unless it is there
    const SourceFile* file;          // null too where the walk reads no versioned file
  };
  using Edge = std::pair<const SourceTree::Folder*, std::string>;

  IncludeWalk(SourceTree& tree, const SearchPath& search, Reach reach);
  IncludeWalk(const IncludeWalk&) = delete;

  // Goes on with names that something outside the sources asks for.
  void include_from_outside(const std::set<std::string>& names);
  // The same for names that a macro may have given to an include.
  void include_by_macro(const std::set<std::string>& names);

  const SearchPath& search() const { return search_; }
  const SourceFile& source() const { return *source_; }
  // In the order of looking, with no location twice.
  const std::vector<Probe>& probes() const { return probes_; }
  // What was found outside the versioned folders, in that order.
  const std::vector<std::pair<Edge, const SourceTree::Entry*>>& own_entries() const { return own_entries_; }
  const SourceTree::Folder& root(size_t number) const { return *tree_.root(search_.roots[number]).folder; }
  const SourceFile& file(const SourceTree::Entry& entry) const { return tree_.read(entry); }
  // The texts that were followed, with or without those of versioned folders.
  std::vector<const SourceFile*> files(bool versioned_too) const;
  // How many of the first own entries a copy must have, for each path that was tried to end as it does on the disk.
  size_t entries_needed() const { return entries_needed_; }
  // What was looked for in the include_dirs, and so may be looked for in the system's folders.
  const std::set<std::string>& searched_names() const { return searched_names_; }
  bool has_computed_include() const { return !computing_places_.empty(); }
  bool has_own_computed_include() const { return has_every_header_; }
  // Whether links gave one file too many names for EachName.
  bool gave_up() const { return gave_up_; }
  const StampList& stamps() const { return stamps_; }

 private:
  Place root_place(size_t number);
  // The place of a folder; with no folder if there is none, and then its location ends at the missing name.
  Place descend(Place place, const fs::path& path);
  const SourceTree::Entry& look_up(const Place& place, const std::string& name);
  bool probe(const Place& from, const std::string& name);
  void visit(Place place, const std::string& name, const SourceFile& file);
  void follow(const Place& from, const Includes& includes);
  void search_dirs(const Include& include);
  void probe_every_header(const Place& place);
  void finish();

  SourceTree& tree_;
  const SearchPath& search_;
  Reach reach_;
  std::optional<SourceFile> inline_source_;
  const SourceFile* source_ = nullptr;
  Place source_place_;
  std::vector<Place> dirs_;

  struct Visit {
    Place place;
    std::string name;
    const SourceFile* file;
  };
  std::vector<Visit> visits_;
  size_t followed_ = 0;
  size_t own_visits_ = 0;
  std::map<std::pair<Edge, bool>, std::set<Location>> names_of_visited_;  // by whether it is versioned too
  std::map<std::pair<const SourceTree::Folder*, bool>, Location> first_locations_;
  std::map<Location, bool> probed_;
  std::map<const SourceTree::Entry*, size_t> entry_numbers_;  // in own_entries_, from 1
  size_t entries_on_path_ = 0;  // the highest of those numbers on the path that is being tried
  size_t entries_needed_ = 0;

  std::vector<Probe> probes_;
  std::vector<std::pair<Edge, const SourceTree::Entry*>> own_entries_;
  std::set<std::string> searched_names_;
  std::vector<Place> computing_places_;
  bool has_every_header_ = false;
  bool gave_up_ = false;
  StampList stamps_;
};

}  // namespace opl
