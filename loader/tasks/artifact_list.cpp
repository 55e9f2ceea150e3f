#include "tasks/artifact_list.h"

#include <algorithm>

#include "support/settings.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

using Status = ArtifactReport::Status;

// Why no call of today's op set would use the artifact; empty if one might.
std::string staleness(OpSet& set, const Artifact& artifact) {
  try {
    const Op& op = set.op(artifact.variant.op).model();
    std::string why = cat("no impl of ", op.name, " has the entry '", artifact.variant.entry, "'");
    const std::string backend = artifact.target.substr(0, artifact.target.find(':'));
    for (const Impl& impl : op.impls) {
      if (std::count(impl.backends.begin(), impl.backends.end(), backend) == 0) continue;
      for (const Step& step : impl.steps) {
        if (step.entry != artifact.variant.entry || !step.has_source()) continue;
        const Recipe recipe = set.recipe(artifact.variant.in(op, step));
        if (recipe.key == artifact.key) {
          const std::string& file = set.dependency_checks().first_change(artifact.source_dependencies,
                                                                         recipe.source->search.roots, /*shipped=*/true);
          return file.empty() ? "" : "changed: " + file;
        }
        const Strings changed = changed_inputs(artifact.inputs(), recipe.inputs());
        why = "changed: " + (changed.empty() ? "the entry's spelling" : join(changed));
      }
    }
    return why;
  } catch (const Error& error) {
    if (error.status() != OPL_NOT_AVAILABLE) throw;
    return error.what();
  }
}

std::string retirement(const Artifact& artifact) {
  const Plugin* plugin = Runtime::get().plugins.find(artifact.target.substr(0, artifact.target.find(':'))).plugin;
  return plugin ? why_retired(artifact, *plugin) : "";
}

void add_shelf(const Shelf& shelf, OpSet* set, const std::vector<Target>& targets, const Poll& poll,
               std::vector<ArtifactReport>& reports) {
  for (const EntryName& name : shelf.all()) {
    const auto runs_it = [&](const Target& target) { return target.rank_of(name.target) > 0; };
    if (!targets.empty() && std::none_of(targets.begin(), targets.end(), runs_it)) continue;
    poll();
    Artifact artifact;
    try {
      artifact = shelf.read(name);
    } catch (const Error& error) {
      // A cache entry may be pruned between the listing and the read.
      if (std::error_code ignored; fs::exists(fs::symlink_status(shelf.path(name), ignored)))
        reports.push_back({name.path(), name.target, Status::Damaged, error.what()});
      continue;
    }
    std::string stale;
    if (set && set->manifest().name() == artifact.variant.op_set) {
      stale = retirement(artifact);
      if (stale.empty()) stale = staleness(*set, artifact);
    }
    reports.push_back({.file = name.path(),
                       .target = name.target,
                       .status = stale.empty() ? Status::Ok : Status::Stale,
                       .reason = stale,
                       .op = artifact.variant.op,
                       .variant = artifact.label,
                       .compiler = artifact.compiler,
                       .bytes = artifact.code.size()});
  }
  std::sort(reports.begin(), reports.end(), [](const ArtifactReport& a, const ArtifactReport& b) {
    return std::tie(a.target, a.op, a.variant, a.file) < std::tie(b.target, b.op, b.variant, b.file);
  });
}

bool all_ok(const std::vector<ArtifactReport>& reports) {
  return std::all_of(reports.begin(), reports.end(), [](const auto& report) { return report.status == Status::Ok; });
}

Cache required_cache() {
  Cache cache;
  if (cache.folder().empty())
    fail(OPL_ARGUMENT_ERROR, "there is no cache, as neither OPLOADER_CACHE_DIR nor HOME is set");
  return cache;
}

}  // namespace

BundleReport verify_bundle(const Bundle& bundle, OpSet* set, const Strings& targets, const Poll& poll) {
  const BundleIndex index = bundle.read_index();
  std::vector<ArtifactReport> artifacts;
  add_shelf(bundle.shelf(), set, targets.empty() ? std::vector<Target>{} : chosen_targets(targets), poll, artifacts);
  std::set<std::string> missing = index.artifacts;
  for (const EntryName& name : bundle.shelf().all()) missing.erase(name.path());
  for (const std::string& file : missing)
    artifacts.push_back({file, "", Status::Missing, "bundle.json lists it, but it is not there"});
  return {.folder = bundle.folder(),
          .oploader = index.oploader,
          .targets = index.targets,
          .toolchains = index.toolchains,
          .commits = index.commits,
          .sources = index.sources,
          .ok = all_ok(artifacts),
          .artifacts = artifacts};
}

CacheContents verify_cache(OpSet* set, const Poll& poll) {
  const Cache cache = required_cache();
  std::vector<ArtifactReport> artifacts;
  for (const Shelf* shelf : cache.shelves()) add_shelf(*shelf, set, {}, poll, artifacts);
  return {cache.folder(), cache.usage().bytes, cache_max_size(), all_ok(artifacts), artifacts};
}

Cache::Usage prune_cache(const std::string& limit) {
  return required_cache().trim(limit.empty() ? cache_max_size() : parse_size(limit));
}

}  // namespace opl
