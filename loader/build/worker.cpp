#include "build/worker.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "build/worker_protocol.h"
#include "support/install.h"
#include "support/process.h"
#include "support/settings.h"

namespace opl {
namespace {

// Only what a compiler needs in order to start, and nothing that could change its output unnoticed.
Strings worker_environment(const fs::path& folder) {
  Strings variables = wrapper_variables();
  variables.insert(variables.end(), {"LC_ALL=C", "SOURCE_DATE_EPOCH=0", cat("TMPDIR=", folder)});
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "HOME"}) {
    if (const std::string value = environment(name); !value.empty()) variables.push_back(cat(name, '=', value));
  }
  return variables;
}

// What a compiler quotes from the source does not count.
bool tells_of_full_disk(const std::string& message) {
  const Strings lines = split(message, '\n');
  return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    return (has(system_message(ENOSPC)) || has(system_message(EDQUOT))) && !has("|") && !has("#error") &&
           !has("static assert");
  });
}

WorkerResult run_in(const fs::path& parent, const WorkerJob& job, const Poll& poll) {
  const PrivateFolder private_folder({parent});
  // As the compiler will spell it.
  const fs::path folder = fs::canonical(private_folder.path());
  Strings words = job.prepare(folder);
  words.insert(words.begin(), {installed_worker(), folder});

  const int64_t seconds = compile_timeout_seconds();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  const Outcome outcome = run({.words = words, .environment = worker_environment(folder), .own_group = true}, [&] {
    poll();
    if (std::chrono::steady_clock::now() < deadline) return;
    fail(OPL_COMPILE_ERROR, job.compiler, " did not finish ", job.subject, " in ", seconds,
         " s (OPLOADER_COMPILE_TIMEOUT)");
  });

  const fs::path reply_file = folder / kReplyFile;
  Reply reply = decode_reply(fs::exists(reply_file) ? read_file(reply_file) : "");
  const std::optional<int64_t> status = parse_integer(reply.get(kStatusField));
  std::string output(trim(reply.get("error") + outcome.output));
  if (status != OPL_OK && tells_of_full_disk(output)) fail(OPL_SYSTEM_ERROR, output);
  if (status == OPL_SYSTEM_ERROR) fail(OPL_SYSTEM_ERROR, "cannot compile ", job.subject, ": ", output);
  if (status) return {static_cast<OplStatus>(*status), std::move(reply), std::move(output), folder};
  fail(OPL_COMPILE_ERROR, "the worker that compiled ", job.subject, " with ", job.compiler, ' ',
       outcome.failure.empty() ? "ended without a result" : outcome.failure, '\n', output);
}

}  // namespace

Strings wrapper_variables() {
  constexpr std::string_view kPrefixes[] = {"NIX_", "SPACK_", "CRAY", "PE_", "XTPE_", "PKG_CONFIG_PATH="};
  Strings variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view variable = *entry;
    const auto starts_it = [&](std::string_view prefix) { return variable.starts_with(prefix); };
    if (std::any_of(std::begin(kPrefixes), std::end(kPrefixes), starts_it)) variables.emplace_back(variable);
  }
  std::sort(variables.begin(), variables.end());
  return variables;
}

WorkerResult run_worker(const WorkerJob& job, const Poll& poll) {
  std::vector<fs::path> parents = temporary_folders();
  if (const fs::path cache = cache_folder(); !cache.empty()) parents.push_back(cache);
  std::string failures;
  for (const fs::path& parent : parents) {
    try {
      return run_in(parent, job, poll);
    } catch (const Error& error) {
      if (error.status() != OPL_SYSTEM_ERROR) throw;
      failures += cat("\n  in ", parent, ": ", error.what());
    } catch (const fs::filesystem_error& error) {
      failures += cat("\n  in ", parent, ": ", error.what());
    }
  }
  fail(OPL_SYSTEM_ERROR, "cannot compile ", job.subject, " in any temporary folder (TMPDIR chooses the first)",
       failures);
}

}  // namespace opl
