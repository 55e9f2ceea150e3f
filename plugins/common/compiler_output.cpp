#include "common/compiler_output.h"

#include <algorithm>

#include "support/files.h"
#include "support/process.h"

namespace opl::plugin {
namespace {

constexpr std::string_view kEndOfSearchList = "End of search list.";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// g++ shows a command bare, and clang in quotes.
void add_program(std::string_view command, BuildInputs& inputs) {
  command = trim(command);
  const bool quoted = command.starts_with('"');
  if (quoted) command.remove_prefix(1);
  const fs::path program = find_program(std::string(command.substr(0, command.find(quoted ? "\"" : " -"))));
  if (!program.empty()) inputs.files.push_back(program);
}

bool is_command(const std::string& line) { return line.size() > 1 && line[0] == ' ' && line[1] != ' '; }

bool is_chatter(const std::string& line) {
  constexpr std::string_view kStarts[] = {"Using built-in specs",
                                          "COLLECT_",
                                          "OFFLOAD_TARGET_",
                                          "Target: ",
                                          "Configured with: ",
                                          "Thread model: ",
                                          "Supported LTO ",
                                          "gcc version ",
                                          "GNU C",
                                          "GNU assembler ",
                                          "\tcompiled by ",
                                          "GGC heuristics",
                                          "Compiler executable checksum",
                                          "COMPILER_PATH=",
                                          "LIBRARY_PATH=",
                                          "InstalledDir: ",
                                          " as -v ",
                                          "Reading specs "};
  return std::any_of(std::begin(kStarts), std::end(kStarts),
                     [&](std::string_view start) { return line.starts_with(start); });
}

}  // namespace

Strings prerequisites(std::string_view rule) {
  Strings files{""};
  for (size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "\\:" || pair == "$$") {
      files.back() += rule[++i];
    } else if (pair != "\\\n" && !has(" \t\n", rule.substr(i, 1))) {
      files.back() += rule[i];
    } else if (!files.back().empty()) {
      files.emplace_back();
    }
  }
  if (files.back().empty()) files.pop_back();
  return files;
}

void read_verbose_compile(const std::string& output, BuildInputs& inputs) {
  constexpr std::string_view kIgnored = "ignoring nonexistent directory \"";
  bool in_list = false;
  for (const std::string& line : split(output, '\n')) {
    if (line.ends_with("search starts here:") || line == kEndOfSearchList) {
      in_list = line != kEndOfSearchList;
    } else if (in_list && line.starts_with(' ')) {
      inputs.header_folders.emplace_back(trim(line));
    } else if (line.starts_with(kIgnored) && line.ends_with('"')) {
      inputs.header_folders.push_back(line.substr(kIgnored.size(), line.size() - kIgnored.size() - 1));
    } else if (is_command(line)) {
      add_program(line, inputs);
    }
  }
}

void read_verbose_link(const std::string& output, BuildInputs& inputs) {
  constexpr std::string_view kAttempt = "ttempt to open ";
  for (const std::string& line : split(output, '\n')) {
    if (const size_t at = line.find(kAttempt); at != std::string::npos) {
      const size_t start = at + kAttempt.size();
      const std::string path = line.substr(start, line.rfind(' ') - start);
      (line.ends_with(" failed") ? inputs.missing_files : inputs.files).push_back(path);
    } else if (const size_t colon = line.find(": /"); colon != std::string::npos && is_file(line.substr(colon + 2))) {
      inputs.files.push_back(line.substr(colon + 2));  // LLVM's linker tells only what it opens.
    } else if ((is_command(line) || line.starts_with('/')) && has(line, " -o ")) {
      add_program(line, inputs);
    }
  }
}

std::string without_verbosity(const std::string& output) {
  const size_t list_end = output.rfind(kEndOfSearchList);
  Strings lines =
      split(list_end == std::string::npos ? output : output.substr(list_end + kEndOfSearchList.size()), '\n');
  std::erase_if(lines, is_chatter);
  return join(lines, "\n");
}

bool blames_the_source(const std::string& output) {
  constexpr std::string_view kAccidents[] = {"signal",
                                             "killed",
                                             "terminated program",
                                             "internal compiler error",
                                             "out of memory",
                                             "memory exhaust",
                                             "cannot allocate",
                                             "unable to execute",
                                             "cannot execute",
                                             "temporarily unavailable",
                                             "input/output error",
                                             "stale file handle",
                                             "too many open files",
                                             "bad_alloc"};
  const std::string text = lower(output);
  return has(text, "error") && std::none_of(std::begin(kAccidents), std::end(kAccidents),
                                            [&](std::string_view sign) { return has(text, sign); });
}

}  // namespace opl::plugin
