// Verifies the built-in ops against another build of them, for a machine that has no Python to run their tests.
//
// Usage: peer_check COMMAND. The command is run for each case, and must fill in the tensors of case.json.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "oploader/oploader.hpp"

namespace {

using Json = nlohmann::json;

template <class Visit>
void with_elements(const OplTensor& tensor, Visit visit) {
  int64_t count = 1;
  for (int k = 0; k < tensor.ndim; ++k) count *= tensor.shape[k];
  tensor.dtype.code == OPL_FLOAT ? visit(static_cast<double*>(tensor.data), count)
                                 : visit(static_cast<int64_t*>(tensor.data), count);
}

Json to_json(const OplValue& value) {
  if (value.kind == OPL_VALUE_INT) return value.as.integer;
  if (value.kind == OPL_VALUE_FLOAT) return value.as.real;
  if (value.kind == OPL_VALUE_TEXT) return value.as.text;
  if (value.kind != OPL_VALUE_TENSOR) return nullptr;
  const OplTensor& tensor = *value.as.tensor;
  Json described{{"shape", std::vector(tensor.shape, tensor.shape + tensor.ndim)}};
  with_elements(tensor, [&](const auto* data, int64_t count) { described["data"] = std::vector(data, data + count); });
  return described;
}

int ask_peer(void* command, const OplOp* op, const OplValue* values, size_t count) {
  const OplOpInfo& info = *opl_op_info(op);
  Json request{{"op", info.name}};
  for (size_t i = 0; i < count; ++i)
    request["arguments"].push_back({info.arguments[i].declaration, to_json(values[i])});
  std::ofstream("case.json") << request;
  if (std::system(static_cast<char*>(command)) != 0) return -1;
  const Json answer = Json::parse(std::ifstream("case.json"));
  for (size_t i = 0; i < count; ++i) {
    if (values[i].kind != OPL_VALUE_TENSOR) continue;
    with_elements(*values[i].as.tensor, [&](auto* data, int64_t size) {
      for (int64_t k = 0; k < size; ++k) answer[i][k].get_to(data[k]);
    });
  }
  return 0;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  OplCaller caller{};
  caller.size = sizeof caller;
  caller.user = argv[1];
  caller.reference = ask_peer;
  const Json report = Json::parse(oploader::OpSet("llm").run_task("verify", "{}", &caller));
  for (const Json& result : report["results"]) std::cout << result << '\n';
  return report["ok"] ? 0 : 1;
}
