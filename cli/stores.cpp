// The bundle and cache commands, but for fetch.
#include <map>

#include "client.h"
#include "terminal.h"

namespace opl::cli {
namespace {

void print_artifacts(const Json& artifacts, bool only_problems) {
  std::vector<Strings> rows;
  std::map<std::string, size_t> counts;
  for (const Json& artifact : artifacts) {
    const std::string status = text(artifact["status"]);
    ++counts[status];
    if (only_problems && status == "ok") continue;
    const bool readable = !artifact["variant"].is_null();
    rows.push_back({status, text(artifact["target"]), text(artifact[readable ? "variant" : "file"]),
                    status == "ok" ? size_text(artifact["bytes"]) : text(artifact["reason"])});
  }
  print_table(rows);
  Strings parts;
  for (const auto& [status, count] : counts) parts.push_back(cat(count, ' ', status));
  print(count_text(artifacts.size(), "artifact"), parts.empty() ? "" : ": ", join(parts));
}

Exit show_bundle(const Options& options, bool verifying) {
  const Json report = run_task("bundle verify", options, {{"bundle", options.bundle}, {"targets", options.targets}});
  if (!printed_as_json(options, report)) {
    std::vector<Strings> rows{{"built by", "oploader " + text(report["oploader"])},
                              {"toolchains", text(report["toolchains"])},
                              {"targets", text(report["targets"])}};
    for (const auto& source : report["sources"].items())
      rows.push_back({"op set", cat(source.key(), ", source digest ", text(source.value()))});
    if (!report["commits"].empty()) rows.push_back({"commit", text(report["commits"])});
    if (!verifying) print_table(rows);
    print_artifacts(report["artifacts"], verifying);
  }
  return verifying && !report["ok"] ? kFound : kSuccess;
}

Exit show_cache(const Options& options, bool verifying) {
  const Json report = run_task("cache verify", options, Json::object());
  if (!printed_as_json(options, report)) {
    print(text(report["folder"]), ": ", size_text(report["bytes"]), " of ", size_text(report["limit"]));
    print_artifacts(report["artifacts"], verifying);
  }
  return verifying && !report["ok"] ? kFound : kSuccess;
}

Exit shrink_cache(const Options& options, const std::string& max_size) {
  const Json report = run_task("cache prune", options, {{"max_size", max_size}});
  if (!printed_as_json(options, report))
    print("removed ", count_text(report["entries"], "artifact"), ", ", size_text(report["bytes"]));
  return kSuccess;
}

}  // namespace

Exit bundle_list(const Options& options) { return show_bundle(options, false); }
Exit bundle_verify(const Options& options) { return show_bundle(options, true); }

Exit bundle_merge(const Options& options) {
  const Json report = run_task("bundle merge", options, {{"output", options.bundle}, {"inputs", options.inputs}});
  if (!printed_as_json(options, report))
    print("added ", count_text(report["added"], "artifact"), " to ", options.bundle);
  return kSuccess;
}

Exit cache_list(const Options& options) { return show_cache(options, false); }
Exit cache_verify(const Options& options) { return show_cache(options, true); }
Exit cache_prune(const Options& options) { return shrink_cache(options, options.max_size); }
Exit cache_clear(const Options& options) { return shrink_cache(options, "0"); }

}  // namespace opl::cli
