#include "tasks/warm.h"

#include <algorithm>

#include "build/parallel.h"
#include "runtime/caller.h"
#include "runtime/find_code.h"
#include "support/log.h"
#include "tasks/source_digest.h"
#include "tasks/wanted.h"
#include "tasks/warmed_bundle.h"

namespace opl {
namespace {

struct Outcome {
  const char* name;
  std::vector<WarmedVariant> WarmReport::*list;
};
constexpr Outcome kBuilt{"built", &WarmReport::built};
constexpr Outcome kPresent{"present", &WarmReport::present};
constexpr Outcome kSkipped{"skipped", &WarmReport::skipped};
constexpr Outcome kMissing{"missing", &WarmReport::missing};
constexpr Outcome kFailed{"failed", &WarmReport::failed};

// One artifact, and every variant that it serves.
struct Job {
  Wanted wanted;
  Recipe recipe;
  bool optional = true;
  std::vector<Variant> variants{};
  Outcome outcome = kMissing;
  std::string reason{};
};

// Where the variant alone fixes the block, a launch that must fail need not wait for a device to say so.
void check_block(const Variant& variant, const Target& target, const Artifact& artifact) {
  if (variant.step->block.empty()) return;
  Values values(variant.op->slots);
  set_device_facts(*variant.op, target.facts, values);
  auto value = variant.values.begin();
  for_each_variant_slot(*variant.op, *variant.step, [&](int slot) { values.set(slot, *value++); });
  double threads = 1;
  for (const Expression& size : variant.step->block)
    threads *= static_cast<double>(values.try_evaluate(size).value_or(1));
  const int64_t most = target.plugin->most_threads(artifact.code, artifact.metadata);
  if (most == 0 || threads <= static_cast<double>(most)) return;
  fail_for_good(OPL_COMPILE_ERROR, "the block of ", variant.label(), " has more than the ", most,
                " threads that the kernel can have; change `block` in the manifest, or the kernel's launch bounds");
}

class Warmer {
 public:
  Warmer(OpSet& set, const WarmOptions& options, const OplCaller& caller)
      : set_(set),
        options_(options),
        caller_(caller),
        bundle_(options.bundle.empty() ? nullptr : std::make_shared<WarmedBundle>(user_path(options.bundle))),
        variable_users_(set.manifest()),
        resolver_(make_resolver()) {}

  WarmReport run() {
    if (bundle_) Bundle(bundle_->folder()).read_index_if_any();
    for (const std::string& name : set_.manifest().op_names()) check_whole_op(set_.op(name));
    const std::string digest = bundle_ && !options_.check ? source_digest(set_) : "";
    if (options_.records.empty()) {
      want_prebuild();
    } else {
      want_recorded();
    }
    want_typed();

    const std::vector<Job*> jobs = own_shard();
    run_jobs(jobs);
    if (bundle_ && !options_.check) update_index(digest);
    ++epoch;

    for (const Job* job : jobs) {
      const Variant& variant = job->wanted.variant;
      (report_.*job->outcome.list)
          .push_back({variant.op->name, variant.label(), job->wanted.device().text(), job->reason});
    }
    // A record of which nothing applies any more proves nothing.
    const bool proves_enough = report_.uncovered.empty() && (!jobs_.empty() || report_.obsolete.empty());
    report_.ok = report_.missing.empty() && report_.failed.empty() && (!options_.check || proves_enough);
    return report_;
  }

 private:
  // Warming is an explicit request to build, whatever calls are allowed.
  Resolver make_resolver() {
    if (options_.check && !bundle_) return resolver_for_calls(set_, /*dry_run=*/true);
    if (options_.check) {
      return {{std::make_shared<Bundle>(bundle_->folder())},
              {.why_not_compile = "not counted for a bundle", .dry_run = true},
              checks_};
    }
    const auto cache = std::make_shared<Cache>();
    if (bundle_) return {{bundle_, cache}, {.ahead = true}, checks_};
    return {stores_of(set_, cache), {.ahead = true, .keeps_in = cache}, checks_};
  }

  void want(const Wanted& wanted) {
    Recipe recipe = set_.recipe(wanted.variant);
    const TargetNeed& targets = wanted.route->targets;
    const std::string identity =
        recipe.source ? recipe.key : cat(wanted.variant.op->name, ' ', wanted.variant.step->number);
    // Code that is built is for the build target itself, and so within any impl's bounds.
    const std::string bounds = options_.check ? join(targets.least_targets) : "";
    report_.targets.insert(targets.device.text());
    Job& job = jobs_
                   .try_emplace(cat(targets.device.text(), ' ', targets.build_target, ' ', identity, bounds),
                                Job{wanted, std::move(recipe)})
                   .first->second;
    job.optional = job.optional && wanted.route->impl->optional;
    job.variants.push_back(wanted.variant);
  }

  void want_prebuild() {
    const std::vector<Target> targets = chosen_targets(options_.targets);
    if (targets.empty())
      fail(OPL_NOT_AVAILABLE, "no plugin finds a device here; name a target, or see `oploader inspect`");
    for (const Target& target : targets) {
      report_.targets.insert(target.text());
      for (const std::string& name : set_.manifest().op_names()) {
        const WantedList list = prebuild_variants(set_.op(name), target);
        if (!list.implemented) report_.unimplemented.push_back({name, target.text()});
        report_.uncovered.insert(list.gaps.begin(), list.gaps.end());
        for (const Wanted& wanted : list.items) want(wanted);
      }
    }
  }

  void want_typed() {
    for (const std::string& text : options_.variants) {
      bool applies = false;
      for (const Target& target : chosen_targets(options_.targets)) {
        for (const Wanted& wanted : typed_variants(set_, text, target)) {
          want(wanted);
          applies = true;
        }
      }
      if (!applies) fail(OPL_ARGUMENT_ERROR, "the impl of the variant '", text, "' is for none of the targets");
    }
  }

  std::vector<RecordLine> read_records() const {
    RecordedLines lines = record_lines(set_, options_.records);
    if (lines.own.empty()) {
      fail(OPL_ARGUMENT_ERROR, join(options_.records),
           " is empty, so it cannot tell what is needed; record a run with OPLOADER_RECORD");
    }
    if (!lines.misspelt.empty() && options_.check) fail(OPL_ARGUMENT_ERROR, lines.misspelt.front());
    if (!lines.misspelt.empty()) log(OPL_LOG_WARNING, lines.misspelt.front());
    return std::move(lines.own);
  }

  // Named targets replace the recorded ones of the same backend, so that a run on one device serves for others.
  void want_recorded() {
    const std::vector<Target> named =
        options_.targets.empty() ? std::vector<Target>{} : chosen_targets(options_.targets);
    const std::vector<RecordLine> lines = read_records();
    for (const Target& target : named) {
      const auto on_backend = [&](const RecordLine& line) { return target.without_backend(lower(line.target)); };
      if (std::any_of(lines.begin(), lines.end(), on_backend)) continue;
      fail(OPL_ARGUMENT_ERROR, "the record has no line for ", target.plugin->name(), ", so it cannot tell what ",
           target.text(), " needs");
    }
    for (const RecordLine& line : lines) {
      const auto recorded = [&] { return in_context(line.where, [&] { return chosen_targets({line.target}); }); };
      for (const Target& target : named.empty() ? recorded() : named) {
        if (!target.without_backend(lower(line.target))) continue;
        try {
          for (const Wanted& wanted : named_variants(set_, line.variant, target)) want(wanted);
        } catch (const Error& error) {
          if (error.status() != OPL_NOT_AVAILABLE) throw;
          report_.obsolete.push_back(cat(line.where, ": ", error.what()));
        }
      }
    }
  }

  // The jobs are in an order that every machine agrees on.
  std::vector<Job*> own_shard() {
    if (options_.shard < 0 || options_.shard >= options_.shards)
      fail(OPL_ARGUMENT_ERROR, "there is no shard ", options_.shard, " of ", options_.shards, "; they count from 0");
    std::vector<Job*> own;
    int64_t position = 0;
    for (auto& entry : jobs_) {
      if (position++ % options_.shards == options_.shard) own.push_back(&entry.second);
    }
    return own;
  }

  void run_jobs(const std::vector<Job*>& jobs) {
    const int64_t threads = options_.jobs ? *options_.jobs : default_jobs();
    if (threads < 1) fail(OPL_ARGUMENT_ERROR, "the number of jobs must be at least 1");
    size_t done = 0;
    const auto tell = [&](size_t i) {
      const Job& job = *jobs[i];
      report_progress(caller_, ++done, jobs.size(),
                      cat(job.outcome.name, ' ', job.wanted.variant.label(), " for ", job.wanted.device().text()));
    };
    run_parallel(
        jobs.size(), static_cast<int>(std::min<int64_t>(threads, 1024)),
        [&](size_t i, const Poll& poll) { work(*jobs[i], poll); }, tell, poll_for_interrupt(caller_));
  }

  void work(Job& job, const Poll& poll) {
    const auto accept = [&](const Offer& offer) {
      for (const Variant& variant : job.variants) {
        checked_signature(offer.artifact, variant);
        check_block(variant, job.wanted.device(), offer.artifact);
      }
      variable_users_.check(job.recipe, offer.artifact, /*add=*/true);
      if (!bundle_ || (offer.origin != Origin::Cache && offer.origin != Origin::Compiled)) return;
      // A cached artifact may have been built by another op set.
      Artifact own = offer.artifact;
      own.variant = VariantName::of(set_.manifest().name(), job.recipe.variant);
      own.label = job.recipe.variant.label();
      bundle_->add(job.recipe.lineage, own);
    };
    const Outcome lacking = options_.skip_unavailable ? kSkipped : kMissing;
    try {
      const Resolution found = find_code(resolver_, set_, job.recipe, *job.wanted.route, accept, poll);
      if (found.has_code()) {
        job.outcome =
            found.origin == Origin::Compiled || (bundle_ && found.origin == Origin::Cache) ? kBuilt : kPresent;
        return;
      }
      job.reason = join(found.trace, "\n");
      if (found.origin == Origin::Unavailable) job.outcome = job.optional ? kSkipped : lacking;
    } catch (const Error& error) {
      job.outcome = error.status() == OPL_NOT_AVAILABLE ? lacking : kFailed;
      job.reason = error.what();
    }
  }

  void update_index(const std::string& digest) const {
    const auto change = [&](BundleIndex& index) {
      index.sources[set_.manifest().name()] = {digest};
      // Where the bundle has other op sets too, the commit that is there may be theirs.
      if (!options_.commit.empty() && index.sources.size() == 1) index.commits.clear();
      if (!options_.commit.empty()) index.commits.insert(options_.commit);
    };
    Bundle(bundle_->folder()).update_index(change, poll_for_interrupt(caller_));
  }

  OpSet& set_;
  const WarmOptions& options_;
  const OplCaller& caller_;
  std::shared_ptr<const WarmedBundle> bundle_;
  DependencyChecks checks_;
  VariableUsers variable_users_;
  Resolver resolver_;
  std::map<std::string, Job> jobs_;
  WarmReport report_;
};

}  // namespace

WarmReport warm(OpSet& set, const WarmOptions& options, const OplCaller& caller) {
  return Warmer(set, options, caller).run();
}

}  // namespace opl
