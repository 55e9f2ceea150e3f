#include "client.h"
#include "terminal.h"

namespace opl::cli {
namespace {

Exit verify_plugin(const Options& options) {
  const Json report = run_task("verify plugin", options, {{"plugin", options.plugin}}, /*show_progress=*/true);
  if (!printed_as_json(options, report)) {
    print_progress(0, 0, "done");
    print("oploader ", text(report["version"]), " on ", text(report["system"]));
    print(text(report["path"]), ", so far tested on ", text(report["evidence"]), '\n');
    std::map<std::string, size_t> counts{{"passed", 0}, {"failed", 0}};
    std::vector<Strings> rows;
    for (const Json& check : report["checks"]) {
      ++counts[text(check["status"])];
      rows.push_back({text(check["status"]), text(check["check"]), text(check["detail"])});
    }
    print_table(rows);
    Strings totals;
    for (const auto& [status, count] : counts) totals.push_back(cat(count, ' ', status));
    print('\n', join(totals), ". ",
          report["devices"] == 0 ? "There is no device, so nothing was run on one."
                                 : "Passed or not, the plugin's maintainers would like to see this report.");
  }
  return report["ok"] ? kSuccess : kFound;
}

}  // namespace

Exit verify(const Options& options) {
  if (!options.plugin.empty()) return verify_plugin(options);
  if (options.op_set.empty()) fail(OPL_ARGUMENT_ERROR, "verify needs an OPSET, or --plugin NAME");
  const Json report = run_task("verify", options, {{"ops", options.ops}});
  if (!printed_as_json(options, report)) {
    std::vector<Strings> rows;
    for (const Json& result : report["results"]) {
      const std::string where = result["target"].is_null() ? ""
                                                           : cat(text(result["target"]), " #", text(result["ordinal"]),
                                                                 ", impl ", text(result["impl"]));
      rows.push_back({text(result["status"]), text(result["op"]), where, count_text(result["cases"], "case"),
                      text(result["detail"])});
    }
    print_table(rows);
  }
  return report["ok"] ? kSuccess : kFound;
}

}  // namespace opl::cli
