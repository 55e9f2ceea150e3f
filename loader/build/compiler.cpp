#include "build/compiler.h"

#include <map>

#include "build/worker.h"
#include "support/hash.h"
#include "support/state_lock.h"
#include "support/turn.h"

namespace opl {
namespace {

std::string ask(const Toolchain& toolchain, const std::string& subject, const Poll& poll) {
  const auto words = [&](const fs::path& /*folder*/) {
    Strings fields;
    for (const std::string& word : toolchain.question) fields.push_back("question=" + word);
    return fields;
  };
  const WorkerResult result = run_worker({subject, toolchain.path, words}, poll);
  if (result.status != OPL_OK) fail(result.status, "cannot compile ", subject, ": ", result.output);
  return replace_all(result.reply.get("answer"), result.folder.native(), "");
}

}  // namespace

Compiler find_compiler(const Plugin& plugin, const std::string& kind, const std::string& build_target,
                       const std::string& subject, const Poll& poll) {
  Toolchain toolchain;
  try {
    toolchain = plugin.toolchain(kind, build_target);
  } catch (const Error& error) {
    return {std::nullopt, error.what()};
  }
  if (toolchain.question.empty()) return {toolchain, ""};
  static auto* const answers = new std::map<std::string, std::string>;
  const std::string variables = digest_list(wrapper_variables());
  const std::string asked =
      digest_list({toolchain.id, digest_list(toolchain.question), environment("PATH"), variables});
  const Turn turn(asked, "", poll);
  const std::string& answer = find_or_make(*answers, asked, [&] { return ask(toolchain, subject, poll); });
  toolchain.id = digest_list({toolchain.id, answer, variables}).substr(0, Toolchain::kIdLength);
  return {toolchain, ""};
}

}  // namespace opl
