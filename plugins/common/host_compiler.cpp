#include "common/host_compiler.h"

#include <algorithm>
#include <cstring>

#include "common/source.h"
#include "support/elf.h"
#include "support/process.h"

namespace opl::plugin {
namespace {

Strings operator+(Strings a, const Strings& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

void run_tool(const Strings& words) {
  const Outcome outcome = run({words});
  if (outcome.failure.empty()) return;
  fail(OPL_COMPILE_ERROR, "the compiler ", outcome.failure, '\n', trim(outcome.output),
       "\nThe command, in a private copy of the sources: ", shell_text(words));
}

// The scan cannot see where a macro points an #include; the compiler can.
void check_headers_read(const std::string& rule, const std::vector<fs::path>& own_headers) {
  const std::string files = replace_all(replace_all(rule.substr(rule.find(':') + 1), "\\ ", "\t"), "\n", " ");
  for (const std::string& word : split(files, ' ')) {
    const fs::path path = fs::path(replace_all(word, "\t", " ")).lexically_normal();
    if (path.is_relative() && *path.begin() != "..") continue;
    const auto holds_it = [&](const fs::path& folder) {
      return fs::weakly_canonical(path).native().starts_with((fs::weakly_canonical(folder) / "").native());
    };
    if (std::any_of(own_headers.begin(), own_headers.end(), holds_it)) continue;
    fail(OPL_COMPILE_ERROR, "it includes ", path,
         ", which the cache's key does not cover; list its folder in include_dirs and include it by name");
  }
}

// Reads an opl::Note of prelude/host_entry.h.
void read_note(Built& built) {
  constexpr size_t kCompilerAt = 24;
  constexpr size_t kCountAt = 128;
  const size_t start = built.code.find("oploader signature:");
  uint32_t count = 0;
  if (start == std::string::npos || built.code.size() - start < kCountAt + sizeof count)
    fail(OPL_COMPILE_ERROR, "the compiler's output has no signature");
  const char* compiler = built.code.data() + start + kCompilerAt;
  built.version.assign(compiler, strnlen(compiler, kCountAt - kCompilerAt));
  built.code.copy(reinterpret_cast<char*>(&count), sizeof count, start + kCountAt);
  built.signature.emplace(count);
  built.code.copy(reinterpret_cast<char*>(built.signature->data()), count * sizeof(OplParamType),
                  start + kCountAt + sizeof count);
}

}  // namespace

Built compile_host_library(const HostCompiler& compiler, const Build& build) {
  check_hermetic(build.flags);
  const std::string source = "opl-main" + compiler.extension;
  constexpr const char* kExport = "extern \"C\" __attribute__((visibility(\"default\"))) ";
  const std::string called = compiler.launcher.empty() ? "&" + build.entry : "opl_launch";
  write_file(source, cat(compiler.prelude, prelude_file("host_entry.h"), user_code(build),
                         "using opl_signature_type = decltype(opl::describe(&", build.entry, "));\n", compiler.launcher,
                         kExport, "int opl_entry(void** opl_values) { return opl::call(", called, ", opl_values); }\n",
                         kExport, "const opl::Note<opl_signature_type> opl_note{};\n", compiler.epilogue));
  write_file("opl-exports.map", "{ global: opl_entry; opl_note; opl_launch_*; local: *; };\n");

  Strings flags = compiler.compile_flags;
  Strings libraries;
  for (const std::string& dir : build.include_dirs) flags.push_back("-I" + dir);
  for (const std::string& flag : build.flags)
    (flag.starts_with("-l") && flag != "-lineinfo" ? libraries : flags).push_back(flag);
  const Strings compile = compiler.command + flags + Strings{"-MMD", "-MF", "opl-main.d"};
  const Strings link = Strings{"-shared", "-o", "opl-main.so", "-Xlinker", "--version-script=opl-exports.map"} +
                       compiler.link_flags + libraries;
  run_tool(compiler.one_step ? compile + Strings{source} + link : compile + Strings{"-c", source, "-o", "opl-main.o"});
  check_headers_read(read_file("opl-main.d"), compiler.own_headers);
  if (!compiler.one_step)
    run_tool((compiler.linker.empty() ? compiler.command : compiler.linker) +
             Strings{"opl-main.o", "-Xlinker", "-zdefs"} + link);

  Built built{read_file("opl-main.so"), {}, "", "opl_entry"};
  read_note(built);
  return built;
}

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
    // A wrapper that poses as the compiler, as ccache's links do, runs the next one on PATH.
    if (program.empty() || fs::canonical(program).filename() != "ccache" || program.filename() == "ccache") continue;
    for (const fs::path folder : split(environment("PATH"), ':')) {
      if (is_file(folder / program.filename())) identity.push_back(file_identity(folder / program.filename()));
    }
  }
  return identity;
}

}  // namespace opl::plugin
