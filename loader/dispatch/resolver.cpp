#include "dispatch/resolver.h"

#include <algorithm>
#include <chrono>
#include <set>

#include "build/compile.h"
#include "build/turn.h"
#include "support/log.h"
#include "support/process.h"
#include "support/settings.h"
#include "support/state_lock.h"

namespace opl {
namespace {

void note(Resolution& result, std::string place, const std::string& text) {
  place.resize(8, ' ');
  result.trace.push_back(place + text);
}

// Offers an artifact, and tells why if it was declined.
std::string offer(const Resolver::Request& request, const Artifact& artifact, Origin origin, const fs::path& path,
                  Resolution& result) {
  try {
    request.accept(artifact, origin, path);
  } catch (const Error& error) {
    if (error.status() != OPL_NOT_AVAILABLE) throw;
    return cat("its ", artifact.target, " code does not load: ", error.what());
  }
  result.origin = origin;
  result.path = path;
  return "";
}

// What differs from the nearest earlier build of the variant.
Strings changes_since(const Shelf& shelf, const std::vector<EntryName>& family, const Recipe& recipe) {
  constexpr int kMostCompared = 16;
  Strings fewest;
  std::set<std::string> compared;
  for (const EntryName& name : family) {
    if (name.key == recipe.key || compared.size() == kMostCompared || !compared.insert(name.key).second) continue;
    try {
      const Artifact earlier = shelf.read(name);
      Strings changed = changed_inputs(earlier.inputs(), recipe.inputs());
      if (earlier.variant.op == recipe.variant.op->name && (fewest.empty() || changed.size() < fewest.size()))
        fewest = std::move(changed);
    } catch (const Error&) {
      continue;  // It could only have explained the miss.
    }
  }
  return fewest;
}

}  // namespace

const char* origin_name(Origin origin) {
  constexpr const char* kNames[] = {"library", "binary", "bundle", "cache", "compiled", "compilable", "unavailable"};
  return kNames[static_cast<int>(origin)];
}

std::string Resolution::trace_text() const { return trace.empty() ? "" : "\n  " + join(trace, "\n  "); }

Resolver::Resolver(OpSet& set, Purpose purpose)
    : bundles(set.bundle_folders()), cache(Cache::from_settings()), set_(set), purpose_(purpose) {
  if (!jit_enabled()) jit_off = cat("off (", setting_text("jit"), ")");
}

Resolution Resolver::resolve(const Request& request) {
  Resolution result;
  if (!request.recipe.snapshot) {
    use_given_code(request, result);
    return result;
  }
  for (const fs::path& bundle : bundles) {
    if (search(request, Shelf(bundle, Shelf::Trust::AnyOwner), Origin::Bundle, nullptr, result)) return result;
  }
  const Compiler* jit = jit_off.empty() ? &compiler(request.recipe.variant.step->kind, request.build) : nullptr;
  const Toolchain* toolchain = jit && jit->toolchain ? &*jit->toolchain : nullptr;
  if (cache && search(request, cache->shelf(), Origin::Cache, toolchain, result)) return result;
  if (!toolchain) {
    note(result, "JIT", jit ? jit->why_none : jit_off);
  } else if (request.dry_run) {
    result.origin = Origin::Compilable;
    note(result, "JIT", cat("would compile for ", request.build.text(), " with ", toolchain->path));
  } else {
    build(request, *toolchain, result);
  }
  return result;
}

bool Resolver::can_compile(const LiveOp& op, const Target& target) {
  const std::vector<Route> routes = op.routes(target);
  return jit_off.empty() && std::any_of(routes.begin(), routes.end(), [&](const Route& route) {
           return route.excluded.empty() && compiler(route.impl->steps[0].kind, route.build).toolchain;
         });
}

const Resolver::Compiler& Resolver::compiler(const std::string& kind, const Target& build) {
  const StateLock lock;
  const auto [entry, added] = compilers_.try_emplace(cat(kind, ' ', build.text()));
  try {
    if (added) entry->second.toolchain = build.plugin->toolchain(kind, build.name);
  } catch (const Error& error) {
    entry->second.why_none = error.what();
  }
  return entry->second;
}

void Resolver::use_given_code(const Request& request, Resolution& result) const {
  const Step& step = *request.recipe.variant.step;
  Artifact artifact;
  artifact.metadata = step.entry;
  artifact.target = request.target.text();
  if (step.binaries.empty()) {
    try {
      // A machine that only builds need not have the library.
      const std::string path =
          purpose_ == Purpose::Ahead
              ? ""
              : request.target.plugin->find({sizeof(OplCode), -1, step.kind.c_str(), request.target.name.c_str(), "", 0,
                                             step.entry.c_str(), nullptr, 0, nullptr, set_.manifest().folder().c_str(),
                                             ""});
      const std::string why = offer(request, artifact, Origin::Library, path, result);
      note(result, "library", why.empty() ? path : why);
    } catch (const Error& error) {
      if (error.status() != OPL_NOT_AVAILABLE) throw;
      note(result, "library", error.what());
    }
    return;
  }
  std::multimap<int, std::pair<std::string, fs::path>, std::greater<>> ranked;
  for (const auto& [target, path] : step.binaries)
    ranked.insert({rank_of(target, request.target), {target, set_.manifest().folder() / path}});
  for (const auto& [rank, binary] : ranked) {
    std::string why = cat("is for ", binary.first, ", which does not run on ", request.target.name);
    if (rank > 0) {
      const std::optional<std::string> code = try_read_file(binary.second);
      artifact.target = binary.first;
      artifact.code = code.value_or("");
      why = code ? offer(request, artifact, Origin::Binary, binary.second, result) : "is missing or unreadable";
    }
    note(result, "binary", cat(binary.second, "  ", why.empty() ? "is used" : why));
    if (why.empty()) return;
  }
}

bool Resolver::search(const Request& request, const Shelf& shelf, Origin origin, const Toolchain* only,
                      Resolution& result) const {
  const Recipe& recipe = request.recipe;
  const std::string place = origin_name(origin);
  const fs::path& folder = origin == Origin::Cache ? cache->folder() : shelf.folder();
  const std::string wanted = request.build.text();
  const std::vector<EntryName> family = shelf.family(recipe.family);

  std::multimap<int, const EntryName*, std::greater<>> ranked;
  std::set<std::string> other_targets;
  Strings reasons;
  for (const EntryName& name : family) {
    if (name.key != recipe.key) continue;
    const int rank = rank_of(name.target, request.target);
    if (rank == 0 || (purpose_ == Purpose::Ahead && name.target != wanted)) {
      other_targets.insert(name.target);
    } else if (only && name.toolchain != only->id) {
      reasons = {cat("the compiler changed: its entry was not built by ", only->path)};
    } else {
      ranked.emplace(rank, &name);
    }
  }
  for (const auto& [rank, name] : ranked) {
    Artifact artifact;
    try {
      artifact = shelf.read(*name);
    } catch (const Error& error) {
      reasons.push_back(cat(name->path(), " is ", error.what()));
      if (origin == Origin::Bundle && !request.dry_run)
        warn_once(folder, cat("passing over ", shelf.path(*name), ": it is ", error.what()));
      continue;
    }
    // Otherwise the oldest host of a fleet would decide how fast the others run.
    if (only && !artifact.jit_for.empty() &&
        rank_of(artifact.jit_for, request.target) < rank_of(wanted, request.target)) {
      reasons.push_back(cat("its entry was compiled by a ", artifact.jit_for, " device for itself"));
      continue;
    }
    if (std::string why = offer(request, artifact, origin, shelf.path(*name), result); !why.empty()) {
      reasons.push_back(std::move(why));
      continue;
    }
    if (origin == Origin::Cache && !request.dry_run) cache->mark_used(*name);
    if (!request.dry_run) ++(origin == Origin::Cache ? Runtime::get().cache_hits : Runtime::get().bundle_hits);
    note(result, place, cat(folder, "  has ", artifact.target, ", built by ", artifact.compiler));
    return true;
  }

  if (!other_targets.empty())
    reasons.push_back(cat("has only ", join(other_targets), ", not code for ", request.target.name));
  if (const Strings changed = ranked.empty() ? changes_since(shelf, family, recipe) : Strings{}; !changed.empty()) {
    reasons.push_back(cat("has an earlier build; changed since: ", join(changed)));
    result.changes.insert(result.changes.end(), changed.begin(), changed.end());
  }
  if (reasons.empty()) reasons.emplace_back(is_folder(folder) ? "no entry" : "no such folder");
  note(result, place, cat(folder, "  ", join(reasons, "; ")));
  return false;
}

void Resolver::build(const Request& request, const Toolchain& toolchain, Resolution& result) {
  const Recipe& recipe = request.recipe;
  EntryName name{recipe.family, recipe.key, request.build.text(), toolchain.id};
  const bool stores = cache && stores_in_cache;
  const BuildTurn turn(name.path(), stores ? cache->lock_path(name) : "", request.poll);
  if (request.needless && request.needless()) return;
  if (Resolution again; stores && search(request, cache->shelf(), Origin::Cache, &toolchain, again)) {
    result = again;
    return;
  }

  log(OPL_LOG_INFO, cat("compiling ", recipe.variant.label(), " for ", request.build.text(), " with ", toolchain.path,
                        result.trace_text()));
  Runtime& runtime = Runtime::get();
  const auto start = std::chrono::steady_clock::now();
  bool told = purpose_ == Purpose::Ahead;  // That shows its own progress.
  Artifact artifact;
  try {
    artifact = compile(recipe, request.build, purpose_ == Purpose::Ahead, toolchain, [&] {
      turn.show_life();
      if (!told && std::chrono::steady_clock::now() - start > std::chrono::seconds(1)) {
        log(OPL_LOG_WARNING, cat("still compiling ", recipe.variant.label(), " for ", request.build.text(),
                                 "; `oploader warm` does this ahead of time"));
        told = true;
      }
      request.poll();
    });
  } catch (const Error&) {
    ++runtime.compile_failures;
    throw;
  }
  ++runtime.compiles;
  runtime.compile_microseconds += (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  artifact.variant = VariantName::of(set_.manifest().name(), recipe.variant);
  if (purpose_ == Purpose::Run) artifact.jit_for = request.build.text();
  name.target = artifact.target;

  fs::path stored;
  try {
    if (stores) cache->store(name, artifact);
    if (stores) stored = cache->shelf().path(name);
    if (!cache && stores_in_cache) fail(OPL_SYSTEM_ERROR, "HOME is not set");
  } catch (const Error& error) {
    if (purpose_ == Purpose::Ahead) throw;
    warn_once("cache", cat("compiled code cannot be cached, so each start will compile it again: ", error.what(),
                           "; point OPLOADER_CACHE_DIR at a writable folder"));
  }
  const std::string why = offer(request, artifact, Origin::Compiled, stored, result);
  note(result, "JIT", cat("compiled with ", toolchain.path, why.empty() ? "" : ", but " + why));
}

Error not_available(const OpSet& set, const Recipe& recipe, const Target& target, const Resolution& resolution) {
  const Strings command{"oploader",    "warm",     set.manifest().origin(),     "--target",
                        target.text(), "--bundle", set.bundle_folders().front()};
  const std::string sdk = target.plugin->sdk().empty() ? "a compiler" : target.plugin->sdk();
  std::string remedy;
  if (recipe.snapshot) remedy = cat("\nTo add it, on a machine with ", sdk, ": ", shell_text(command));
  if (!recipe.variant.step->binaries.empty())
    remedy = cat("\nTo add it, build it for ", target.name, " with ", sdk, ", and list the file under `binaries`");
  return {OPL_NOT_AVAILABLE,
          cat(recipe.variant.label(), " is not available for ", target.text(), resolution.trace_text(), remedy)};
}

}  // namespace opl
