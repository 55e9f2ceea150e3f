#include "common/compiler_command.h"

#include "support/elf.h"
#include "support/process.h"

namespace opl::plugin {
namespace {

bool is_cxx_itself(const fs::path& program) {
  // A program that only runs another is far smaller than any compiler's driver.
  constexpr uintmax_t kSmallestDriver = 64 << 10;
  const fs::path real = fs::canonical(program);
  const std::string name = real.filename();
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  return (has("++") || has("gcc") || has("clang")) && fs::file_size(real) >= kSmallestDriver && is_elf_file(real);
}

}  // namespace

Strings find_command(const std::string& text, const std::string& source_of_text) {
  Strings words = find_program(text).empty() ? split(text, ' ') : Strings{text};
  const fs::path program = words.empty() ? "" : find_program(words[0]);
  if (program.empty())
    fail(OPL_NOT_AVAILABLE, source_of_text, " is '", text, "', which is not a program (PATH is '", environment("PATH"),
         "')");
  words[0] = program;
  return words;
}

Strings command_identity(const Strings& command) {
  Strings identity;
  for (const std::string& word : command) {
    const fs::path program = find_program(word);
    identity.push_back(program.empty() ? word : file_identity(program));
  }
  return identity;
}

Strings question_for_cxx(const Strings& command) {
  if (command.size() == 1 && is_cxx_itself(command[0])) return {};
  Strings question = command;
  question.insert(question.end(), {"-###", "-E", "-xc++", "/dev/null"});
  return question;
}

Strings question_for_script(const fs::path& program) {
  return is_elf_file(program) ? Strings{} : Strings{program, "--version"};
}

}  // namespace opl::plugin
