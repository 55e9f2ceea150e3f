#include <algorithm>

#include "build/parallel.h"
#include "dispatch/load.h"
#include "store/bundle.h"
#include "tasks/task.h"
#include "tasks/wanted.h"

namespace opl {
namespace {

// One artifact, and every variant that it serves.
struct Job {
  Wanted wanted;
  Recipe recipe;
  std::vector<Variant> variants{};
  std::string outcome{};  // the report's list that it belongs in
  std::string reason{};
};

class Warmer {
 public:
  explicit Warmer(const Task& task)
      : task_(task),
        set_(task.required_set()),
        options_(task.options(
            {"targets", "records", "bundle", "shard", "shards", "jobs", "check", "skip_unavailable", "commit"})),
        check_(options_.flag("check")),
        resolver_(set_, check_ ? Resolver::Purpose::Run : Resolver::Purpose::Ahead) {
    for (const char* list :
         {"built", "present", "missing", "failed", "skipped", "unimplemented", "uncovered", "obsolete"}) {
      report_[list] = Json::array();
    }
    // Warming is an explicit request to build, whatever calls are allowed.
    if (!check_) resolver_.jit_off.clear();
    if (const std::string folder = options_.text("bundle"); !folder.empty()) {
      bundle_.emplace(folder);
      resolver_.bundles = {bundle_->shelf().folder()};
      resolver_.stores_in_cache = false;
      if (check_) resolver_.cache.reset();
      if (check_) resolver_.jit_off = "not counted for a bundle";
    }
  }

  Json run() {
    BundleIndex index = bundle_ ? bundle_->read_index_if_any() : BundleIndex{};
    for (const std::string& name : set_.manifest().op_names()) check_whole_op(set_.op(name));
    if (bundle_ && !check_) index.sources[set_.manifest().name()] = {source_digest(set_)};
    if (const std::string commit = options_.text("commit"); !commit.empty()) index.commits = {commit};
    const Strings records = options_.texts("records");
    records.empty() ? want_prebuild() : want_recorded(records);

    const std::vector<Job*> jobs = own_shard();
    const int64_t threads = options_.find("jobs") ? options_.integer("jobs") : default_jobs();
    if (threads < 1) fail(OPL_ARGUMENT_ERROR, "the number of jobs must be at least 1");
    size_t done = 0;
    run_parallel(
        jobs.size(), static_cast<int>(std::min<int64_t>(threads, 1024)),
        [&](size_t i, const Poll& poll) { work(*jobs[i], poll); },
        [&](size_t i) {
          const Job& job = *jobs[i];
          task_.report_progress(++done, jobs.size(),
                                cat(job.outcome, ' ', job.wanted.variant.label(), " for ", job.wanted.target.text()));
        },
        poll_for_interrupt(task_.caller));
    if (bundle_ && !check_) bundle_->write_index(index);

    for (const Job* job : jobs) {
      report_[job->outcome].push_back({{"op", job->wanted.variant.op->name},
                                       {"variant", job->wanted.variant.label()},
                                       {"target", job->wanted.target.text()},
                                       {"reason", job->reason}});
    }
    report_["targets"] = targets_;
    report_["ok"] =
        report_["missing"].empty() && report_["failed"].empty() && (!check_ || report_["uncovered"].empty());
    return report_;
  }

 private:
  void want(const Wanted& wanted) {
    Recipe recipe = set_.recipe(wanted.variant);
    const std::string identity =
        recipe.snapshot ? recipe.key : cat(wanted.variant.op->name, ' ', wanted.variant.step->number);
    targets_.insert(wanted.target.text());
    Job& job = jobs_
                   .try_emplace(cat(wanted.target.text(), ' ', wanted.build.name, ' ', identity),
                                Job{wanted, std::move(recipe)})
                   .first->second;
    job.wanted.optional = job.wanted.optional && wanted.optional;
    job.variants.push_back(wanted.variant);
  }

  void want_prebuild() {
    std::set<std::string> gaps;
    const std::vector<Target> targets = chosen_targets(options_.texts("targets"));
    if (targets.empty())
      fail(OPL_NOT_AVAILABLE, "no plugin finds a device here; name a target, or see `oploader inspect`");
    for (const Target& target : targets) {
      targets_.insert(target.text());
      for (const std::string& name : set_.manifest().op_names()) {
        const WantedList list = prebuild_variants(set_.op(name), target);
        if (!list.implemented) report_["unimplemented"].push_back({{"op", name}, {"target", target.text()}});
        gaps.insert(list.gaps.begin(), list.gaps.end());
        for (const Wanted& wanted : list.items) want(wanted);
      }
    }
    report_["uncovered"] = gaps;
  }

  // Named targets replace the recorded ones of the same backend, so that a run on one device serves for others.
  void want_recorded(const Strings& records) {
    const Strings names = options_.texts("targets");
    const std::vector<Target> named = names.empty() ? std::vector<Target>{} : chosen_targets(names);
    const std::vector<RecordLine> lines = record_lines(set_, records);
    for (const Target& target : named) {
      const auto on_backend = [&](const RecordLine& line) {
        return own_target(*target.plugin, line.target).has_value();
      };
      if (std::any_of(lines.begin(), lines.end(), on_backend)) continue;
      fail(OPL_ARGUMENT_ERROR, "the record has no line for ", target.plugin->name(), ", so it cannot tell what ",
           target.text(), " needs");
    }
    for (const RecordLine& line : lines) {
      const auto recorded = [&] { return in_context(line.where, [&] { return chosen_targets({line.target}); }); };
      for (const Target& target : named.empty() ? recorded() : named) {
        if (!own_target(*target.plugin, lower(line.target))) continue;
        try {
          for (const Wanted& wanted : named_variants(set_, line.variant, target)) want(wanted);
        } catch (const Error& error) {
          if (error.status() != OPL_NOT_AVAILABLE) throw;
          report_["obsolete"].push_back(cat(line.where, ": ", error.what()));
        }
      }
    }
  }

  // The jobs are in an order that every machine agrees on.
  std::vector<Job*> own_shard() {
    const int64_t shard = options_.integer("shard");
    const int64_t shards = options_.find("shards") ? options_.integer("shards") : 1;
    if (shard < 0 || shard >= shards)
      fail(OPL_ARGUMENT_ERROR, "there is no shard ", shard, " of ", shards, "; they count from 0");
    std::vector<Job*> own;
    int64_t position = 0;
    for (auto& entry : jobs_) {
      if (position++ % shards == shard) own.push_back(&entry.second);
    }
    return own;
  }

  void work(Job& job, const Poll& poll) {
    const auto accept = [&](const Artifact& artifact, Origin origin, const fs::path& /*path*/) {
      for (const Variant& variant : job.variants) checked_signature(artifact, variant);
      if (!bundle_ || (origin != Origin::Cache && origin != Origin::Compiled)) return;
      // A cached artifact may have been built by another op set, or by a device for itself.
      Artifact shipped = artifact;
      shipped.jit_for.clear();
      shipped.variant = VariantName::of(set_.manifest().name(), job.recipe.variant);
      shipped.label = job.recipe.variant.label();
      bundle_->shelf().write({job.recipe.family, artifact.key, artifact.target, artifact.toolchain}, shipped);
    };
    try {
      const Resolution found =
          resolver_.resolve({job.recipe, job.wanted.target, job.wanted.build, check_, accept, poll});
      const bool added = found.origin == Origin::Compiled || (bundle_ && found.origin == Origin::Cache);
      const bool may_lack =
          found.origin == Origin::Unavailable && (job.wanted.optional || options_.flag("skip_unavailable"));
      job.outcome = added ? "built" : found.has_code() ? "present" : may_lack ? "skipped" : "missing";
      if (!found.has_code()) job.reason = join(found.trace, "\n");
    } catch (const Error& error) {
      job.outcome = error.status() != OPL_NOT_AVAILABLE ? "failed"
                    : options_.flag("skip_unavailable") ? "skipped"
                                                        : "missing";
      job.reason = error.what();
    }
  }

  const Task& task_;
  OpSet& set_;
  JsonObject options_;
  bool check_;
  Resolver resolver_;
  std::optional<Bundle> bundle_;
  std::map<std::string, Job> jobs_;
  std::set<std::string> targets_;
  Json report_;
};

}  // namespace

Json warm_task(const Task& task) { return Warmer(task).run(); }

Json digest_task(const Task& task) {
  Strings targets;
  for (const Target& target : chosen_targets(task.options({"targets"}).texts("targets")))
    targets.push_back(target.text());
  return {{"digest", task.set ? Json(source_digest(*task.set)) : Json()}, {"targets", targets}};
}

}  // namespace opl
