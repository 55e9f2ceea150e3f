#include "common/host_compiler.h"

#include <cstring>

#include "common/compiler_output.h"
#include "common/source.h"
#include "support/process.h"

namespace opl::plugin {
namespace {

Strings operator+(Strings a, const Strings& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

[[noreturn]] void fail_with(const Outcome& outcome, const Strings& words) {
  const std::string output = without_verbosity(outcome.output);
  throw Error(OPL_COMPILE_ERROR,
              cat("the compiler ", outcome.failure, '\n', output,
                  "\nThe command, in a private copy of the sources: ", shell_text(words)),
              !outcome.killed && blames_the_source(output));
}

void run_compile(const Strings& words, const HostCompiler& compiler, BuildInputs& inputs) {
  const Outcome outcome = run({words + Strings{compiler.verbose_flag}});
  if (!outcome.failure.empty()) fail_with(outcome, words);
  read_verbose_compile(outcome.output, inputs);
}

void run_link(const Strings& words, const HostCompiler& compiler, BuildInputs& inputs) {
  const Outcome outcome = run({words + Strings{compiler.verbose_flag, "-Xlinker", "-v", "-Xlinker", "--verbose"}});
  if (outcome.killed) fail_with({"", outcome.failure, true}, words);
  if (!outcome.failure.empty()) {
    // A verbose linker buries its errors in pages of text, so it is asked again.
    const Outcome quiet = run({words});
    fail_with(quiet.failure.empty() ? Outcome{"", outcome.failure} : quiet, words);
  }
  read_verbose_link(outcome.output, inputs);
  if (compiler.one_step) read_verbose_compile(outcome.output, inputs);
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
  const Strings compile = compiler.command + flags + Strings{"-MD", "-MF", "opl-main.d"};
  const Strings link = Strings{"-shared", "-o", "opl-main.so", "-Xlinker", "--version-script=opl-exports.map"} +
                       compiler.link_flags + libraries;
  BuildInputs inputs;
  if (compiler.one_step) {
    run_link(compile + Strings{source} + link, compiler, inputs);
  } else {
    run_compile(compile + Strings{"-c", source, "-o", "opl-main.o"}, compiler, inputs);
  }
  inputs.headers = prerequisites(read_file("opl-main.d"));
  inputs.header_folders.insert(inputs.header_folders.end(), compiler.own_headers.begin(), compiler.own_headers.end());
  if (!compiler.one_step) {
    const Strings& linker = compiler.linker.empty() ? compiler.command : compiler.linker;
    run_link(linker + Strings{"opl-main.o", "-Xlinker", "-zdefs"} + link, compiler, inputs);
  }

  Built built{
      .code = read_file("opl-main.so"), .signature = {}, .version = "", .metadata = "opl_entry", .inputs = inputs};
  read_note(built);
  return built;
}

}  // namespace opl::plugin
