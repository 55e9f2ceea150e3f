#include "gpu/rtc.h"

#include <algorithm>
#include <bit>

#include "common/compiler_output.h"
#include "common/source.h"
#include "support/hash.h"

namespace opl::plugin::gpu {
namespace {

constexpr std::pair<std::string_view, std::string_view> kStandardHeaders[] = {
#include "standard_headers.inc"
};

// Each is another name for one of kStandardHeaders.
constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"stdint.h", "cstdint"},  {"inttypes.h", "cstdint"}, {"cinttypes", "cstdint"}, {"stddef.h", "cstddef"},
    {"stdbool.h", "cstddef"}, {"limits.h", "climits"},   {"float.h", "cfloat"},    {"math.h", "cmath"},
    {"assert.h", "cassert"},  {"stdlib.h", "cstdlib"},   {"stdio.h", "cstdlib"},   {"cstdio", "cstdlib"},
    {"string.h", "cstdlib"},  {"cstring", "cstdlib"},
};

// Files, not in-memory headers, so that the user's own of the same name come first.
void write_standard_headers(const fs::path& folder, const Strings& empty_headers) {
  for (const auto& [name, text] : kStandardHeaders) write_file(folder / name, text);
  for (const auto& [name, other] : kAliases) write_file(folder / name, cat("#include \"", other, "\"\n"));
  for (const std::string& name : empty_headers) write_file(folder / name, "\n");
}

class Program {
 public:
  Program(const RuntimeCompiler& compiler, const std::string& text) : compiler_(compiler) {
    call("CreateProgram", &handle_, text.c_str(), "opl-main.cu", 0, static_cast<void*>(nullptr),
         static_cast<void*>(nullptr));
  }

  void add_name(const std::string& expression) const { call("AddNameExpression", handle_, expression.c_str()); }

  void compile(const Strings& options) const {
    const int result = try_call("CompileProgram", handle_, static_cast<int>(options.size()), c_list(options).data());
    if (result == 0) return;
    std::string log = fetch("ProgramLog");
    std::erase(log, '\0');
    const auto applies = [&](const Hint& hint) { return log.find(hint.sign) != std::string::npos; };
    if (const auto hint = std::find_if(compiler_.hints.begin(), compiler_.hints.end(), applies);
        hint != compiler_.hints.end())
      log = cat(trim(log), '\n', hint->advice);
    constexpr int kCompilationError = 6;
    throw Error(OPL_COMPILE_ERROR,
                cat(error_name(result), '\n', trim(log), "\nThe options of ", compiler_.library.name(), ": ",
                    join(options, " ")),
                result == kCompilationError && blames_the_source(log));
  }

  std::string symbol(const std::string& expression) const {
    const char* name = nullptr;
    call("GetLoweredName", handle_, expression.c_str(), &name);
    return name;
  }

  std::string fetch(const std::string& what) const {
    size_t size = 0;
    call(cat("Get", what, "Size"), handle_, &size);
    std::string bytes(size, 0);
    if (size != 0) call("Get" + what, handle_, bytes.data());
    return bytes;
  }

 private:
  template <class Result = int, class... Arguments>
  Result try_call(const std::string& name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(compiler_.library.get((compiler_.prefix + name).c_str()))(
        arguments...);
  }
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    if (const int result = try_call(name, arguments...); result != 0)
      fail(OPL_COMPILE_ERROR, compiler_.prefix, name, ": ", error_name(result));
  }
  std::string error_name(int result) const { return try_call<const char*>("GetErrorString", result); }

  const RuntimeCompiler& compiler_;
  void* handle_ = nullptr;  // never destroyed: the worker is about to end
};

}  // namespace

std::vector<uint32_t> probe_numbers(std::string_view code) {
  const size_t start = code.find("_Z9opl_probe");
  if (start == std::string_view::npos) fail(OPL_COMPILE_ERROR, "the compiler's output has no signature");
  const std::string_view symbol(code.begin() + start,
                                std::find_if_not(code.begin() + start, code.end(), is_word_character));
  std::vector<uint32_t> numbers;
  for (size_t at = 0; (at = symbol.find("Lj", at)) != std::string_view::npos;) {
    at += 2;
    const std::optional<int64_t> value = parse_integer(symbol.substr(at, symbol.find('E', at) - at));
    if (!value) fail(OPL_COMPILE_ERROR, "cannot read a signature from the symbol ", symbol);
    numbers.push_back(static_cast<uint32_t>(*value));
  }
  return numbers;
}

std::string launch_error_function(const std::string& api) {
  return replace_all(
      "extern \"C\" __attribute__((visibility(\"default\"))) const char* opl_launch_error() {\n"
      "  const auto opl_error = APIGetLastError();\n"
      "  return opl_error == APISuccess ? nullptr : APIGetErrorString(opl_error);\n"
      "}\n",
      "API", api);
}

std::string standard_headers_identity() {
  Strings texts;
  for (const auto& header : kStandardHeaders) texts.push_back(digest(header.second));
  return digest_list(texts);
}

Built compile_at_run_time(const RuntimeCompiler& compiler, const Build& build) {
  check_hermetic(build.flags);
  write_standard_headers("opl-std", compiler.empty_headers);
  Strings options = compiler.options;
  const auto sets_dialect = [](const std::string& flag) {
    return flag.starts_with("-std") || flag.starts_with("--std");
  };
  if (std::none_of(build.flags.begin(), build.flags.end(), sets_dialect)) options.emplace_back("-std=c++17");
  options.emplace_back("-I.");
  for (const std::string& dir : build.include_dirs) options.push_back("-I" + dir);
  options.emplace_back("-Iopl-std");
  for (const std::string& dir : compiler.vendor_include_dirs) options.push_back("-I" + dir);
  options.insert(options.end(), build.flags.begin(), build.flags.end());

  // The symbol of opl_probe spells out the compiler's version and the entry's parameters. It is read from the code,
  // because with a second name expression hipRTC's output differs from run to run.
  const Program program(
      compiler,
      cat("template <class, class> __global__ void opl_probe() {}\n", compiler.before, "#include <opl_always.h>\n",
          "using opl_version_type = opl::Numbers<", compiler.version_macros, ">;\n", user_code(build, compiler.after),
          "template __global__ void opl_probe<opl_version_type, decltype(opl::describe(&", build.entry, "))>();\n"));
  program.add_name(build.entry);
  program.compile(options);

  constexpr size_t kVersionParts = 3;
  Built built{program.fetch(compiler.code_name), {}, "", program.symbol(build.entry)};
  std::vector<uint32_t> numbers = probe_numbers(built.code);
  built.inputs.header_folders = compiler.vendor_include_dirs;
  built.signature.emplace();
  for (size_t i = kVersionParts; i < numbers.size(); ++i)
    built.signature->push_back(std::bit_cast<OplParamType>(numbers[i]));
  numbers.resize(kVersionParts);
  built.version = join(numbers, ".");
  return built;
}

}  // namespace opl::plugin::gpu
