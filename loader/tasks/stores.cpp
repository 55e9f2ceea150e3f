// The tasks that look after bundles and the cache.
#include <unistd.h>

#include "store/bundle.h"
#include "store/cache.h"
#include "support/settings.h"
#include "tasks/task.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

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
        if (recipe.key == artifact.key) return "";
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

Json entry_json(const fs::path& file, const std::string& target, const char* status, const std::string& reason) {
  return {{"file", file.native()}, {"target", target},   {"status", status},    {"reason", reason},
          {"op", nullptr},         {"variant", nullptr}, {"compiler", nullptr}, {"bytes", nullptr}};
}

// Reads and checks every artifact of the given targets, or of all.
Json shelf_json(const Task& task, const Shelf& shelf, const std::vector<Target>& targets) {
  Json entries = Json::array();
  const Poll poll = poll_for_interrupt(task.caller);
  for (const EntryName& name : shelf.all()) {
    const auto runs_it = [&](const Target& target) { return rank_of(name.target, target) > 0; };
    if (!targets.empty() && std::none_of(targets.begin(), targets.end(), runs_it)) continue;
    poll();
    Artifact artifact;
    try {
      artifact = shelf.read(name);
    } catch (const Error& error) {
      // A cache entry may be pruned between the listing and the read.
      if (std::error_code ignored; fs::exists(fs::symlink_status(shelf.path(name), ignored))) {
        entries.push_back(entry_json(name.path(), name.target, "damaged", error.what()));
      }
      continue;
    }
    const bool ours = task.set && task.set->manifest().name() == artifact.variant.op_set;
    const std::string stale = ours ? staleness(*task.set, artifact) : "";
    entries.push_back(entry_json(name.path(), name.target, stale.empty() ? "ok" : "stale", stale));
    entries.back().update({{"op", artifact.variant.op},
                           {"variant", artifact.label},
                           {"compiler", artifact.compiler},
                           {"bytes", artifact.code.size()}});
  }
  std::sort(entries.begin(), entries.end(), [](const Json& a, const Json& b) {
    return std::tie(a["target"], a["op"], a["variant"], a["file"]) <
           std::tie(b["target"], b["op"], b["variant"], b["file"]);
  });
  return entries;
}

bool all_ok(const Json& entries) {
  return std::all_of(entries.begin(), entries.end(), [](const Json& entry) { return entry["status"] == "ok"; });
}

Json bundle_json(const Task& task, const Bundle& bundle, const std::vector<Target>& targets) {
  const BundleIndex index = bundle.read_index();
  Json entries = shelf_json(task, bundle.shelf(), targets);
  std::set<std::string> missing = index.artifacts;
  for (const EntryName& name : bundle.shelf().all()) missing.erase(name.path());
  for (const std::string& file : missing)
    entries.push_back(entry_json(file, "", "missing", "bundle.json lists it, but it is not there"));
  return {{"folder", bundle.shelf().folder().native()},
          {"oploader", index.oploader},
          {"targets", index.targets},
          {"toolchains", index.toolchains},
          {"commits", index.commits},
          {"sources", index.sources},
          {"ok", all_ok(entries)},
          {"artifacts", entries}};
}

Cache required_cache() {
  const std::optional<Cache> cache = Cache::from_settings();
  if (!cache) fail(OPL_ARGUMENT_ERROR, "there is no cache, as neither OPLOADER_CACHE_DIR nor HOME is set");
  return *cache;
}

// Adds what `output` lacks, and takes it out again on failure. Returns how many artifacts that was.
size_t copy_artifacts(const std::vector<Bundle>& inputs, const Bundle& output) {
  BundleIndex index = output.read_index_if_any();
  std::vector<fs::path> added;
  const auto has_whole = [&](const EntryName& name) {
    return catch_status([&] { output.shelf().read(name); }, [](const char*) {}) == OPL_OK;
  };
  try {
    for (const Bundle& input : inputs) {
      BundleIndex own = input.read_index();
      index.commits.merge(own.commits);
      for (auto& [name, digests] : own.sources) index.sources[name].merge(digests);
      for (const EntryName& name : input.shelf().all()) {
        if (has_whole(name)) continue;
        output.shelf().write(name, input.shelf().read(name));
        added.push_back(output.shelf().path(name));
      }
    }
    output.write_index(index);
  } catch (const Error&) {
    for (const fs::path& path : added) {
      ::unlink(path.c_str());
      ::rmdir(path.parent_path().c_str());
    }
    throw;
  }
  return added.size();
}

}  // namespace

Json bundle_verify_task(const Task& task) {
  const JsonObject options = task.options({"bundle", "targets"});
  options.required("bundle");
  const Strings names = options.texts("targets");
  return bundle_json(task, Bundle(options.text("bundle")),
                     names.empty() ? std::vector<Target>{} : chosen_targets(names));
}

Json bundle_merge_task(const Task& task) {
  const JsonObject options = task.options({"output", "inputs"});
  if (options.text("output").empty()) fail(OPL_ARGUMENT_ERROR, "the output folder's name is empty");
  std::vector<Bundle> inputs;
  for (const std::string& folder : options.texts("inputs")) {
    const Json checked = bundle_json({nullptr, task.given, task.caller}, inputs.emplace_back(folder), {});
    for (const Json& entry : checked["artifacts"]) {
      if (entry["status"] == "ok") continue;
      fail(OPL_SYSTEM_ERROR, "the bundle ", folder, " has a ", entry["status"].get<std::string>(), " artifact, ",
           entry["file"].get<std::string>(), ": ", entry["reason"].get<std::string>());
    }
  }
  const fs::path output = (fs::absolute(options.text("output")) / "").parent_path();
  if (fs::exists(output)) return {{"added", copy_artifacts(inputs, Bundle(output))}};
  // A new bundle appears whole or not at all.
  fs::create_directories(output.parent_path());
  const PrivateFolder staging({output.parent_path()});
  const size_t added = copy_artifacts(inputs, Bundle(staging.path() / "bundle"));
  if (::rename((staging.path() / "bundle").c_str(), output.c_str()) != 0)
    return {{"added", copy_artifacts(inputs, Bundle(output))}};
  return {{"added", added}};
}

Json cache_verify_task(const Task& task) {
  const Cache cache = required_cache();
  const Json entries = shelf_json(task, cache.shelf(), {});
  return {{"folder", cache.folder().native()},
          {"bytes", cache.usage().bytes},
          {"limit", cache_max_size()},
          {"ok", all_ok(entries)},
          {"artifacts", entries}};
}

Json cache_prune_task(const Task& task) {
  const std::string limit = task.options({"max_size"}).text("max_size");
  const Cache::Usage removed = required_cache().trim(limit.empty() ? cache_max_size() : parse_size(limit));
  return {{"entries", removed.entries}, {"bytes", removed.bytes}};
}

}  // namespace opl
