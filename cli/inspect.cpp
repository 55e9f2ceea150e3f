#include <map>

#include "client.h"
#include "terminal.h"

namespace opl::cli {
namespace {

constexpr size_t kMostProblemLines = 8;
constexpr size_t kMostOpRows = 24;

void print_problems(const Json& problems) {
  if (problems.empty()) return print("No problems found.");
  print(count_text(problems.size(), "problem"), ':');
  size_t shown = 0;
  for (size_t lines = 0; shown < problems.size() && lines < kMostProblemLines; ++shown) {
    const std::string problem = text(problems[shown]);
    print("  ! ", indented(problem, "  ").substr(2));
    lines += split(problem, '\n').size();
  }
  if (shown < problems.size()) print("  ... and ", problems.size() - shown, " more (--json has them all)");
}

// `in_use` is whether one of the targets is this plugin's. If not, its lack of a compiler is of no interest.
void add_plugin_rows(const Json& plugin, bool in_use, std::vector<Strings>& rows) {
  if (plugin["path"].is_null()) return rows.push_back({text(plugin["name"]), "plugin", "cannot be used"});
  rows.push_back({text(plugin["name"]), "tested on", text(plugin["evidence"])});
  std::map<std::string, Strings> alike;
  for (const Json& device : plugin["devices"])
    alike[cat(text(device["target"]), ", ", text(device["name"]))].push_back(text(device["ordinal"]));
  for (const auto& [description, ordinals] : alike) rows.push_back({"", "device " + join(ordinals, ","), description});
  if (alike.empty()) rows.push_back({"", "no device", text(plugin["no_devices"])});
  std::string previous;
  for (const Json& toolchain : plugin["toolchains"]) {
    if (toolchain["path"].is_null() && !in_use) continue;
    const std::string found = text(toolchain[toolchain["path"].is_null() ? "error" : "path"]);
    if (std::exchange(previous, found) != found) rows.push_back({"", cat(text(toolchain["kind"]), " JIT"), found});
  }
}

// "cached", or where the variants differ, "3 precompiled, 1 compilable".
std::string cell_text(const Json& cell) {
  Strings parts;
  for (const char* status : {"precompiled", "cached", "compilable", "unavailable"}) {
    if (cell["variants"][status] != 0) parts.push_back(cat(text(cell["variants"][status]), ' ', status));
  }
  return cat(parts.size() > 1 ? join(parts) : text(cell["status"]), cell["uncovered"].empty() ? "" : " *");
}

void print_ops(const Json& report) {
  const Json& ops = report["opset"]["ops"];
  std::vector<Strings> rows{{"op"}};
  for (const Json& target : report["targets"]) rows[0].push_back(text(target));
  // A large set has one row for all the ops that stand alike.
  std::map<Strings, Strings> alike;
  bool uncovered = false;
  for (const Json& op : ops) {
    Strings row{ops.size() > kMostOpRows ? "" : text(op["name"])};
    for (const Json& cell : op["targets"]) {
      row.push_back(cell_text(cell));
      uncovered = uncovered || !cell["uncovered"].empty();
    }
    if (!op["error"].is_null()) row = {row[0], "manifest error"};
    alike[row].push_back(text(op["name"]));
  }
  for (const auto& [row, names] : alike) {
    rows.push_back(row);
    rows.back()[0] = names.size() == 1 ? names[0] : cat(names[0], " and ", names.size() - 1, " more");
  }
  print("");
  print_table(rows);
  if (uncovered) print("* some calls need variants that prebuild does not cover; `oploader warm --check` names them");
}

}  // namespace

Exit inspect(const Options& options) {
  const Json report = run_task("inspect", options, {{"targets", options.targets}});
  const Json& op_set = report["opset"];
  const auto broken = [](const Json& op) { return !op["error"].is_null(); };
  const Exit exit =
      !op_set.is_null() && std::any_of(op_set["ops"].begin(), op_set["ops"].end(), broken) ? kUsage : kSuccess;
  if (printed_as_json(options, report)) return exit;

  print_problems(report["problems"]);
  print("");
  const Json& cache = report["cache"];
  std::vector<Strings> rows{{"oploader", text(report["version"]), report["jit"] ? "JIT on" : "JIT off"},
                            {"plugins", "from", text(report["plugin_folders"])}};
  for (const Json& plugin : report["plugins"]) {
    const auto is_its_own = [&](const Json& target) { return text(target).starts_with(text(plugin["name"]) + ':'); };
    const bool in_use = std::any_of(report["targets"].begin(), report["targets"].end(), is_its_own);
    if (in_use || options.targets.empty()) add_plugin_rows(plugin, in_use, rows);
  }
  if (!op_set.is_null()) {
    rows.push_back({"op set", text(op_set["name"]), text(op_set["folder"])});
    for (const Json& bundle : op_set["bundles"])
      rows.push_back({"bundle", bundle["exists"] ? "present" : "absent", text(bundle["folder"])});
  }
  rows.push_back({"cache", size_text(cache["bytes"]),
                  cache["folder"].is_null() ? "none, as HOME is not set"
                                            : cat(text(cache["folder"]), " (", count_text(cache["entries"], "artifact"),
                                                  ", limit ", size_text(cache["limit"]), ')')});
  print_table(rows);
  if (!op_set.is_null()) print_ops(report);
  return exit;
}

}  // namespace opl::cli
