#include "client.h"
#include "terminal.h"

namespace opl::cli {

Exit verify(const Options& options) {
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
