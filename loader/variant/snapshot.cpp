#include "variant/snapshot.h"

#include <algorithm>

#include "support/hash.h"
#include "support/memo.h"
#include "variant/private_copy.h"

namespace opl {
namespace {

// Fewer files than this are read as quickly as a memo's stamps are checked.
constexpr size_t kLeastWorthAMemo = 32;

using Probe = IncludeWalk::Probe;

Location folded(const Location& location) { return {location.root, location.path.lexically_normal()}; }

std::string input_name(const Location& location) {
  return location.root == 0 ? location.path.native() : cat("(outside ", location.root, ") ", location.path);
}

// Whether folding ".." out of the paths gives each name one meaning. It does unless a link is in the way.
bool names_are_unambiguous(const IncludeWalk& walk) {
  std::map<Location, const Probe*> meanings;
  for (const Probe& probe : walk.probes()) {
    if (walk.search().is_versioned(probe.location)) continue;
    const Probe& first = *meanings.try_emplace(folded(probe.location), &probe).first->second;
    if (first.entry == probe.entry) continue;
    if (!first.file || !probe.file || first.file->digest != probe.file->digest) return false;
  }
  return !walk.gave_up();
}

// In a digest, each root lies as many folders deep as ".." leads out of it.
Strings root_names(const IncludeWalk& walk) {
  const SearchPath& search = walk.search();
  std::vector<ptrdiff_t> depths(search.own_roots);
  const auto make_room = [&](const Location& location) {
    const fs::path path = location.path.lexically_normal();
    if (!search.is_versioned(location))
      depths[location.root] = std::max(depths[location.root], std::count(path.begin(), path.end(), ".."));
  };
  for (const Probe& probe : walk.probes()) {
    if (probe.file) make_room(probe.location);
  }
  for (const SearchPath::Dir& dir : search.dirs) make_room(dir.location);
  Strings names;
  for (size_t i = 0; i < search.roots.size(); ++i) {
    names.push_back(i < search.own_roots ? cat("opl-src", i) : cat("opl-lib", i - search.own_roots));
    for (ptrdiff_t up = 0; i < search.own_roots && up < depths[i]; ++up) names.back() += "/opl-up";
  }
  return names;
}

std::string aliases_in(const IncludeWalk& walk) {
  std::map<SourceTree::Identity, std::set<std::string>> names;
  for (const Probe& probe : walk.probes()) {
    if (probe.file && probe.file->is_read_once())
      names[probe.entry->identity].insert(input_name(folded(probe.location)));
  }
  std::set<std::string> groups;
  for (const auto& [identity, group] : names) {
    if (group.size() > 1) groups.insert(digest_list({group.begin(), group.end()}));
  }
  return groups.empty() ? "" : digest_list({groups.begin(), groups.end()});
}

Snapshot describe(const IncludeWalk& walk, bool by_folded_names, Inputs& inputs) {
  const SearchPath& search = walk.search();
  const Strings roots = root_names(walk);
  const auto name_of = [&](const Location& location) {
    if (search.is_versioned(location)) return roots[location.root];
    return (roots[location.root] / location.path).lexically_normal().native();
  };
  Strings dirs;
  for (const SearchPath::Dir& dir : search.dirs) {
    dirs.push_back(name_of(dir.location));
    if (!dir.version.empty()) inputs[cat("the version of include_dirs item ", dirs.size())] = dir.version;
  }
  inputs["include_dirs"] = join(dirs);
  if (search.code) inputs[search.source.path] = walk.source().digest;
  for (const Probe& probe : walk.probes()) {
    if (probe.file) inputs[input_name(by_folded_names ? folded(probe.location) : probe.location)] = probe.file->digest;
  }
  if (!by_folded_names) inputs["where links lead"] = PrivateCopy(walk).digest();

  Strings covered{name_of(search.source)};
  for (const auto& [name, value] : inputs) covered.insert(covered.end(), {name, value});
  return {.digest = digest_list(covered),
          .aliases = aliases_in(walk),
          .stamps = walk.stamps().encode(),
          .stamps_are_reliable = walk.stamps().is_reliable()};
}

Strings memo_question(const SearchPath& search) {
  Strings question{"snapshot", cat(search.source.root, ' ', search.source.path), search.code.value_or("")};
  question.insert(question.end(), search.roots.begin(), search.roots.end());
  for (const SearchPath::Dir& dir : search.dirs)
    question.insert(question.end(), {cat(dir.location.root, ' ', dir.location.path), dir.version});
  return question;
}

}  // namespace

Snapshot Snapshot::take(SourceTree& tree, const SearchPath& search, Inputs* inputs) {
  Inputs unwanted;
  if (const IncludeWalk walk(tree, search, IncludeWalk::Reach::EachName); names_are_unambiguous(walk))
    return describe(walk, /*by_folded_names=*/true, inputs ? *inputs : unwanted);
  const IncludeWalk walk(tree, search, IncludeWalk::Reach::EachFile);
  return describe(walk, /*by_folded_names=*/false, inputs ? *inputs : unwanted);
}

Snapshot Snapshot::recall_or_take(SourceTree& tree, const SearchPath& search) {
  const Strings question = memo_question(search);
  if (std::optional<Memo> memo = recall(question); memo && memo->answer.size() >= kDigestLength) {
    return {.digest = memo->answer.substr(0, kDigestLength),
            .aliases = memo->answer.substr(kDigestLength),
            .stamps = std::move(memo->stamps)};
  }
  Inputs inputs;
  Snapshot snapshot = take(tree, search, &inputs);
  if (snapshot.stamps_are_reliable && inputs.size() >= kLeastWorthAMemo)
    memorize(question, {snapshot.digest + snapshot.aliases, snapshot.stamps});
  return snapshot;
}

}  // namespace opl
