// Each parser must either take its input or refuse it with an Error. FUZZ_PARSER names the one to run.
#include <cstdlib>
#include <map>

#include "common/compiler_output.h"
#include "gpu/rtc.h"
#include "manifest/manifest.h"
#include "store/artifact.h"
#include "store/dependencies.h"
#include "store/record.h"
#include "support/elf.h"
#include "support/hash.h"
#include "support/json.h"
#include "support/memo.h"
#include "variant/enumerate.h"
#include "variant/macro_scan.h"
#include "variant/source_text.h"

namespace opl {
namespace {

void manifest(const std::string& text) {
  const Manifest parsed = Manifest::from_text(text, "/", "");
  parsed.code_files();
  for (const std::string& name : parsed.op_names()) {
    const Op op = parsed.parse_op(name);
    for (const int64_t value : {int64_t{0}, int64_t{-1}, int64_t{3}, INT64_MAX, INT64_MIN}) {
      Values values(op.slots);
      for (int i = 0; i < std::ssize(op.slots); ++i) {
        if (!op.slots[i].definition) values.set(i, op.slots[i].kind == Slot::Kind::Type ? kF32.id : value);
      }
      catch_status([&] { values.try_evaluate(op.impls[0].when); }, [](const char*) {});
    }
    // Ranges may take seconds to go through, within their limit.
    if (text.find("..") == std::string::npos) enumerate_variants(op, op.impls[0], op.impls[0].steps[0], {4, 32, 0});
  }
}

void op_with(const std::string& declaration, const std::string& expression) {
  const Json impl{{"backend", "cpu"}, {"entry", "f"}, {"params", {expression}}, {"when", expression}};
  const Json op{{"types", {{"T", {"f32", "i8"}}}},
                {"args", {"x: T[*rows, n]?", "mode: {a, b}", declaration}},
                {"impls", Json::array({impl})}};
  manifest(json_text({{"schema", 1}, {"name", "fuzz"}, {"ops", {{"op", op}}}}));
}

// Also with the checksum put right, which a fuzzer would never find.
void artifact(const std::string& bytes) {
  catch_status([&] { Artifact::decode(bytes); }, [](const char*) {});
  const int format = bytes.find("jit_for") == std::string::npos ? 2 : 1;
  const Artifact decoded = Artifact::decode(cat("oploader artifact ", format, '\n', digest(bytes), '\n', bytes));
  if (Artifact::decode(decoded.encode()).code != decoded.code) std::abort();
  decoded.inputs();
  decode_dependencies(decoded.source_dependencies + decoded.system_dependencies.value_or(""));
  if (is_whole_elf(decoded.code)) elf_note(decoded.code, 3);
}

void source(const std::string& text) {
  const SourceFile file(text);
  MacroScan macros;
  macros.add(SourceText(text).directives);
  macros.assembled_question();
  find_variable_uses({&file}, "f g");
}

void memo(const std::string& bytes) {
  if (const auto decoded = decode_memo(cat("oploader memo 1\n", digest(bytes), '\n', bytes)))
    latest_change(decoded->stamps);
}

void compiler_output(const std::string& text) {
  plugin::BuildInputs inputs;
  plugin::read_verbose_compile(text, inputs);
  plugin::read_verbose_link(text, inputs);
  plugin::prerequisites(plugin::without_verbosity(text));
}

const std::map<std::string, void (*)(const std::string&)> kParsers{
    {"manifest", manifest},
    {"declaration", [](const std::string& text) { op_with(text, "n"); }},
    {"expression", [](const std::string& text) { op_with("k: i32", text); }},
    {"includes", source},
    {"memo", memo},
    {"compiler", compiler_output},
    {"artifact", artifact},
    {"record", [](const std::string& text) { parse_record(text, "fuzz"); }},
    {"symbol", [](const std::string& text) { plugin::gpu::probe_numbers(text); }},
};

}  // namespace
}  // namespace opl

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto parser = opl::kParsers.at(opl::environment("FUZZ_PARSER"));
  try {
    parser({data, data + size});
  } catch (const opl::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
