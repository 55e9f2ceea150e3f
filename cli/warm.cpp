#include <map>

#include "client.h"
#include "terminal.h"

namespace opl::cli {
namespace {

Json warm_request(const Options& options) {
  Json request{{"targets", options.targets},
               {"records", options.records},
               {"variants", options.variants},
               {"bundle", options.bundle},
               {"check", options.check},
               {"commit", options.commit},
               {"skip_unavailable", options.skip_unavailable}};
  if (options.jobs != 0) request["jobs"] = options.jobs;
  if (options.shard.empty()) return request;
  const size_t slash = options.shard.find('/');
  const auto shard = parse_integer(options.shard.substr(0, slash));
  const auto shards = slash == std::string::npos ? std::nullopt : parse_integer(options.shard.substr(slash + 1));
  if (!shard || !shards) fail(OPL_ARGUMENT_ERROR, "--shard takes I/N, as in 0/4, not '", options.shard, "'");
  request.update({{"shard", *shard}, {"shards", *shards}});
  return request;
}

// Variants that share a reason, as all do when a compiler is missing, get it once.
void print_jobs(const char* title, const Json& jobs) {
  std::map<std::string, Strings> by_reason;
  for (const Json& job : jobs)
    by_reason[text(job["reason"])].push_back(
        cat(text(job["op"]), ": ", text(job["variant"]), " for ", text(job["target"])));
  for (const auto& [reason, subjects] : by_reason) {
    for (const std::string& subject : subjects) print(title, ' ', subject);
    print(indented(reason, "    "));
  }
}

}  // namespace

Exit warm(const Options& options) {
  const Json report = run_task("warm", options, warm_request(options), !options.check);
  const Exit exit = !report["failed"].empty() ? kBuildFailed : report["ok"] ? kSuccess : kFound;
  if (printed_as_json(options, report)) return exit;

  for (const Json& op : report["unimplemented"]) print("no impl: ", text(op["op"]), " for ", text(op["target"]));
  for (const Json& line : report["obsolete"]) print("no longer applies: ", text(line));
  for (const Json& gap : report["uncovered"]) print("not covered: ", text(gap));
  Strings counts;
  for (const char* outcome : {"built", "present", "skipped", "missing", "failed"}) {
    const Json& jobs = report[outcome];
    if (!jobs.empty()) counts.push_back(cat(jobs.size(), ' ', outcome));
    if (!jobs.empty() && !jobs[0]["reason"].get<std::string>().empty()) print_jobs(outcome, jobs);
  }
  print(counts.empty() ? "nothing to do" : join(counts), report["targets"].empty() ? "" : " for ",
        text(report["targets"]));
  return exit;
}

}  // namespace opl::cli
