#include "resolve/store_search.h"

#include <algorithm>

#include "support/log.h"

namespace opl {

StoreSearch::StoreSearch(const Store& store, const Subject& subject, DependencyChecks& checks, bool dry_run)
    : store_(store), subject_(subject), checks_(checks), dry_run_(dry_run), listed_(store.list(subject.lineage)) {}

size_t StoreSearch::count_unshipped(const Need& need) const {
  return std::count_if(listed_.begin(), listed_.end(),
                       [&](const Store::Listed& listed) { return !listed.shipped && !admit({listed.name}, need); });
}

bool StoreSearch::offer(const Need& need, const Toolchain* preferred, const Accept& accept, Resolution& result) {
  // Of entries that differ only in their dependencies, the one that was used last most likely still holds.
  std::multimap<std::tuple<bool, int, int64_t>, Candidate, std::greater<>> ranked;
  for (const auto& [name, shipped] : listed_) {
    const bool may_tie = !shipped && listed_.size() > 1 && name.key == need.key;
    ranked.emplace(std::tuple(preferred && name.toolchain == preferred->id, need.targets.device.rank_of(name.target),
                              may_tie ? Stamp::of(store_.path(name).c_str()).modified : 0),
                   Candidate{name, shipped});
  }
  for (auto& [rank, candidate] : ranked) {
    if (const std::optional<Refusal> refusal = examine(candidate, need)) {
      if (refusal->kind == Refusal::Kind::OtherTarget) other_targets_.insert(candidate.name.target);
      if (refusal->kind == Refusal::Kind::ChangedFile) changed_files_.insert(refusal->why);
      if (refusal->kind == Refusal::Kind::Other) reasons_.insert(refusal->why);
      continue;
    }
    const Artifact& artifact = *candidate.artifact;
    const std::string why =
        result.try_offer({artifact, candidate.name, store_.origin(), store_.path(candidate.name)}, accept);
    if (!why.empty()) {
      reasons_.insert(why);
      continue;
    }
    if (!dry_run_) store_.mark_used(candidate.name);
    result.note(origin_name(store_.origin()),
                cat(store_.folder(), "  has ", artifact.target, ", built by ", artifact.compiler));
    return true;
  }
  return false;
}

// Finds out only as much as it takes to refuse.
std::optional<Refusal> StoreSearch::examine(Candidate& candidate, const Need& need) {
  if (std::optional<Refusal> refusal = admit(candidate, need)) return refusal;
  has_this_key_ = true;
  try {
    const Artifact& artifact = candidate.artifact.emplace(store_.read(candidate.name));
    if (std::optional<Refusal> refusal = admit(candidate, need)) return refusal;
    const bool must_be_fresh = need.compiler && !candidate.shipped;
    candidate.changed_source_file = checks_.first_change(artifact.source_dependencies, subject_.roots, !must_be_fresh);
    if (must_be_fresh)
      candidate.changed_system_file =
          checks_.first_change(artifact.system_dependencies.value_or(""), subject_.roots, false);
  } catch (const Error& error) {
    if (candidate.shipped && !dry_run_)
      warn_once(store_.folder(), cat("passing over ", store_.path(candidate.name), ": it is ", error.what()));
    return Refusal{Refusal::Kind::Other, cat(candidate.name.path(), " is ", error.what())};
  }
  return admit(candidate, need);
}

Strings StoreSearch::changes_since_nearest_build() const {
  constexpr size_t kMostCompared = 16;
  Strings fewest;
  std::set<std::string> compared;
  for (const Store::Listed& listed : listed_) {
    const std::string& key = listed.name.key;
    if (key == subject_.key || compared.size() == kMostCompared || !compared.insert(key).second) continue;
    try {
      Strings changed = subject_.changes_since(store_.read(listed.name));
      if (!changed.empty() && (fewest.empty() || changed.size() < fewest.size())) fewest = std::move(changed);
    } catch (const Error&) {
      continue;  // It could only have explained the miss.
    }
  }
  return fewest;
}

void StoreSearch::explain_miss(const Need& need, Resolution& result) const {
  if (store_.folder().empty()) return;
  Strings reasons(reasons_.begin(), reasons_.end());
  if (!other_targets_.empty())
    reasons.push_back(cat("has only ", join(other_targets_), ", not code for ", need.targets.device.name));
  const Strings changed =
      has_this_key_ ? Strings(changed_files_.begin(), changed_files_.end()) : changes_since_nearest_build();
  if (!changed.empty()) reasons.push_back(cat("has an earlier build; changed since: ", join(changed)));
  result.changes.insert(result.changes.end(), changed.begin(), changed.end());
  if (reasons.empty()) reasons.emplace_back(is_folder(store_.folder()) ? "no entry" : "no such folder");
  result.note(origin_name(store_.origin()), cat(store_.folder(), "  ", join(reasons, "; ")));
}

}  // namespace opl
