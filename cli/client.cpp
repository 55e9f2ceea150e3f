#include "client.h"

#include <csignal>

#include "oploader/oploader.hpp"
#include "support/install.h"
#include "support/library.h"
#include "terminal.h"

namespace opl::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// Options that were not given are empty, and are left out.
std::string request_text(const Json& request) {
  Json given = Json::object();
  for (const auto& [name, value] : request.items()) {
    if (!value.is_string() || !value.get<std::string>().empty()) given[name] = value;
    if (parse_json(json_text(value), OPL_ARGUMENT_ERROR) != value)
      fail(OPL_ARGUMENT_ERROR, json_text(value), " is not UTF-8; rename it, or name it through a link");
  }
  return json_text(given);
}

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = 1; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

void throw_if_interrupted() {
  if (interrupted != 0) throw Interrupted{};
}

Json run_task(const std::string& task, const Options& options, const Json& request, bool show_progress) {
  OplCaller caller{};
  caller.size = sizeof caller;
  caller.interrupted = [](void*) { return static_cast<int>(interrupted); };
  if (show_progress)
    caller.progress = [](void*, size_t done, size_t total, const char* what) { print_progress(done, total, what); };
  try {
    const oploader::OpSet set = options.op_set.empty() ? oploader::OpSet() : oploader::OpSet(options.op_set);
    return parse_json(set.run_task(task, request_text(request), &caller), OPL_SYSTEM_ERROR);
  } catch (const oploader::Error& error) {
    fail(error.status(), error.what());
  }
}

bool printed_as_json(const Options& options, const Json& report) {
  if (options.json) print(json_text(report, 2));
  return options.json;
}

fs::path shipped_file(const std::string& name) {
  return install_prefix(loaded_name_of(reinterpret_cast<void*>(&opl_version))) / "share/oploader" / name;
}

}  // namespace opl::cli
