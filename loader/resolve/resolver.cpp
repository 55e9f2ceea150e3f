#include "resolve/resolver.h"

#include <algorithm>
#include <chrono>

#include "resolve/counters.h"
#include "resolve/store_search.h"
#include "support/log.h"
#include "support/state_lock.h"
#include "support/turn.h"

namespace opl {

struct Resolver::Job {
  const Subject& subject;
  Need need;
  const Accept& accept;
  const Poll& poll;

  std::string build_target_text() const { return need.targets.device.plugin->with_backend(need.targets.build_target); }
};

Resolution Resolver::resolve(const Subject& subject, const TargetNeed& targets, const Accept& accept,
                             const Poll& poll) const {
  const Job job{subject,
                {.key = subject.key, .aliases = subject.aliases, .targets = targets, .exact = policy_.ahead},
                accept,
                poll};
  Resolution result;
  if (search(job, result)) return result;
  if (!may_compile()) {
    result.note("JIT", policy_.why_not_compile);
    return result;
  }
  const auto& [toolchain, why_none] = compiler(subject.kind, targets, subject.label, poll);
  if (!toolchain) {
    result.note("JIT", why_none);
  } else if (policy_.dry_run) {
    result.origin = Origin::Compilable;
    result.note("JIT", cat("would compile for ", job.build_target_text(), " with ", toolchain->path));
  } else {
    build(job, *toolchain, result);
  }
  return result;
}

bool Resolver::can_compile(const std::string& kind, const TargetNeed& targets, const Poll& poll) const {
  return may_compile() && compiler(kind, targets, "anything", poll).toolchain;
}

const Compiler& Resolver::compiler(const std::string& kind, const TargetNeed& targets, const std::string& label,
                                   const Poll& poll) const {
  const Plugin& plugin = *targets.device.plugin;
  const std::string target = plugin.with_backend(targets.build_target);
  return find_or_make(compilers_, cat(kind, ' ', target), [&] {
    return find_compiler(plugin, kind, targets.build_target, cat(label, " for ", target), poll);
  });
}

bool Resolver::search(const Job& job, Resolution& result) const {
  return std::any_of(stores_.begin(), stores_.end(), [&](const auto& store) { return search(*store, job, result); });
}

// Where it can be rebuilt, only what the compiler would build today will do. Otherwise that is merely the first choice.
bool Resolver::search(const Store& store, const Job& job, Resolution& result) const {
  StoreSearch search(store, job.subject, checks_, policy_.dry_run);
  Need fresh = job.need;
  if (search.count_unshipped(job.need) > (may_compile() ? 0 : 1)) {
    const Compiler& found = compiler(job.subject.kind, job.need.targets, job.subject.label, job.poll);
    if (found.toolchain) fresh.compiler = &*found.toolchain;
  }
  if (search.offer(fresh, nullptr, job.accept, result)) return true;
  if (fresh.compiler && !may_compile() && search.offer(job.need, fresh.compiler, job.accept, result)) return true;
  search.explain_miss(job.need, result);
  return false;
}

void Resolver::build(const Job& job, const Toolchain& toolchain, Resolution& result) const {
  const Subject& subject = job.subject;
  const EntryName planned{subject.lineage, subject.key, job.build_target_text(), toolchain.id};
  const Turn turn(planned.path(), policy_.keeps_in ? policy_.keeps_in->lock_path(planned) : "", job.poll);
  // Whoever had the turn before may have built it.
  if (Resolution again; search(job, again)) {
    result = again;
    return;
  }

  const std::string what = cat(subject.label, " for ", planned.target);
  log(OPL_LOG_INFO, cat("compiling ", what, " with ", toolchain.path, result.trace_text()));
  const auto start = std::chrono::steady_clock::now();
  bool told = policy_.ahead;  // That shows its own progress.
  const Poll poll = [&] {
    turn.show_life();
    if (!told && std::chrono::steady_clock::now() - start > std::chrono::seconds(1)) {
      log(OPL_LOG_WARNING, cat("still compiling ", what, "; `oploader warm` does this ahead of time"));
      told = true;
    }
    job.poll();
  };
  Artifact artifact;
  try {
    const TargetNeed& targets = job.need.targets;
    artifact = subject.build({*targets.device.plugin, toolchain, targets.build_target, policy_.ahead}, poll);
  } catch (const Error&) {
    ++counters.compile_failures;
    throw;
  }
  ++counters.compiles;
  counters.compile_microseconds += (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  if (!policy_.ahead) artifact.build_target = planned.target;

  const EntryName name = EntryName::of(subject.lineage, artifact);
  const fs::path path = keep(job, name, artifact);
  const std::optional<Refusal> refusal = admit({name}, job.need);
  const std::string why =
      refusal ? refusal->why : result.try_offer({artifact, name, Origin::Compiled, path}, job.accept);
  result.note("JIT", cat("compiled with ", toolchain.path, why.empty() ? "" : ", but " + why));
}

fs::path Resolver::keep(const Job& job, const EntryName& name, const Artifact& artifact) const {
  if (!policy_.keeps_in) return {};
  try {
    policy_.keeps_in->store(name, artifact);
    // The first hit would leave the memos that make later ones quick, but a warmed cache may be read-only by then.
    if (policy_.ahead) checks_.first_change(artifact.system_dependencies.value_or(""), job.subject.roots, false);
    return policy_.keeps_in->path(name);
  } catch (const Error& error) {
    if (policy_.ahead) throw;
    warn_once("cache", cat("compiled code cannot be cached, so each start will compile it again: ", error.what(),
                           "; point OPLOADER_CACHE_DIR at a writable folder"));
    return {};
  }
}

}  // namespace opl
