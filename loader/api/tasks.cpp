// Tasks take and give structs. Here their options come from JSON, and their reports become it.
#include "api/boundary.h"
#include "api/describe.h"
#include "api/reports.h"
#include "runtime/caller.h"
#include "tasks/merge.h"
#include "tasks/source_digest.h"
#include "tasks/wanted.h"

using namespace opl;

namespace {

struct Request {
  OpSet* set;  // may be null
  const Json& given;
  const OplCaller& caller;

  // Empty text is most often a variable that was never set, and must not pass for an option that was left out.
  JsonObject options(const Strings& known) const {
    const JsonObject object(given, known, OPL_ARGUMENT_ERROR);
    for (const auto& member : given.items()) {
      for (const Json& item : member.value()) {
        if (item.is_string() && item.get<std::string>().empty())
          fail(OPL_ARGUMENT_ERROR, "the option ", member.key(), " is given, but is empty");
      }
    }
    return object;
  }
  OpSet& required_set() const {
    if (!set) fail(OPL_ARGUMENT_ERROR, "this task needs an op set");
    return *set;
  }
  Poll poll() const { return poll_for_interrupt(caller); }
};

std::string required_text(const JsonObject& options, const std::string& key) {
  options.required(key);
  return options.text(key);
}

Json stats_task(const Request& /*request*/) { return stats(); }

Json devices_task(const Request& /*request*/) { return {{"devices", list_devices()}}; }

Json describe_task(const Request& request) {
  OpSet& set = request.required_set();
  const Strings chosen = request.options({"ops"}).texts("ops");
  Json ops = Json::array();
  for (const std::string& name : chosen.empty() ? set.manifest().op_names() : chosen)
    ops.push_back(op_json(set.op(name).model()));
  return {{"name", set.manifest().name()}, {"ops", ops}};
}

Json inspect_task(const Request& request) {
  return inspect(request.set, request.options({"targets"}).texts("targets"), request.poll());
}

Json warm_task(const Request& request) {
  const JsonObject given = request.options(
      {"targets", "records", "variants", "bundle", "shard", "shards", "jobs", "check", "skip_unavailable", "commit"});
  const WarmOptions options{.targets = given.texts("targets"),
                            .records = given.texts("records"),
                            .variants = given.texts("variants"),
                            .bundle = given.text("bundle"),
                            .shard = given.integer("shard"),
                            .shards = given.find("shards") ? given.integer("shards") : 1,
                            .jobs = given.find("jobs") ? std::optional(given.integer("jobs")) : std::nullopt,
                            .check = given.flag("check"),
                            .skip_unavailable = given.flag("skip_unavailable"),
                            .commit = given.text("commit")};
  return warm(request.required_set(), options, request.caller);
}

Json preload_task(const Request& request) {
  return preload(request.required_set(), request.options({"records"}).texts("records"), request.poll());
}

Json verify_task(const Request& request) {
  return verify(request.required_set(), request.options({"ops"}).texts("ops"), request.caller);
}

Json verify_plugin_task(const Request& request) {
  const std::string name = required_text(request.options({"plugin"}), "plugin");
  return verify_plugin(Runtime::get().plugins.get(lower(name)), request.caller);
}

Json digest_task(const Request& request) {
  Strings targets;
  for (const Target& target : chosen_targets(request.options({"targets"}).texts("targets")))
    targets.push_back(target.text());
  return {{"digest", request.set ? Json(source_digest(*request.set)) : Json()}, {"targets", targets}};
}

Json bundle_verify_task(const Request& request) {
  const JsonObject given = request.options({"bundle", "targets"});
  return verify_bundle(Bundle(user_path(required_text(given, "bundle"))), request.set, given.texts("targets"),
                       request.poll());
}

Json bundle_merge_task(const Request& request) {
  const JsonObject given = request.options({"output", "inputs"});
  return {{"added", merge_bundles(required_text(given, "output"), given.texts("inputs"), request.poll())}};
}

Json cache_verify_task(const Request& request) { return verify_cache(request.set, request.poll()); }

Json cache_prune_task(const Request& request) { return prune_cache(request.options({"max_size"}).text("max_size")); }

constexpr std::pair<std::string_view, Json (*)(const Request&)> kTasks[] = {
    {"stats", stats_task},
    {"devices", devices_task},
    {"describe", describe_task},
    {"inspect", inspect_task},
    {"warm", warm_task},
    {"preload", preload_task},
    {"verify", verify_task},
    {"verify plugin", verify_plugin_task},
    {"digest", digest_task},
    {"bundle verify", bundle_verify_task},
    {"bundle merge", bundle_merge_task},
    {"cache verify", cache_verify_task},
    {"cache prune", cache_prune_task},
};

}  // namespace

OplStatus opl_run_task(const char* task, OplOpSet* set, const char* options, const OplCaller* given_caller,
                       char** report) {
  return at_boundary("", [&] {
    char*& result = *required(report, "report");
    const Json given = options ? parse_json(options, OPL_ARGUMENT_ERROR) : Json::object();
    const WholeCaller caller(given_caller);
    Strings names;
    for (const auto& [name, run] : kTasks) {
      names.emplace_back(name);
      if (name != required(task, "task")) continue;
      const Busy busy(*caller);
      result = copy_text(json_text(run({from_handle(set), given, *caller})));
      return;
    }
    fail(OPL_ARGUMENT_ERROR, "there is no task '", task, "'", suggest(task, names));
  });
}
