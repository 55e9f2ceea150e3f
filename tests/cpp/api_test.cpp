#include <list>
#include <thread>

#include "fixtures.h"
#include "oploader/plugin.h"

namespace {

constexpr const char* kScaleAdd = SOURCE_FOLDER "/examples/scale_add";

struct Allocations {
  std::list<std::vector<float>> buffers;

  OplCaller caller() {
    OplCaller caller{};
    caller.size = sizeof caller;
    caller.user = this;
    caller.allocate = [](void* user, int32_t /*argument*/, OplTensor* tensor) {
      tensor->data = static_cast<Allocations*>(user)->buffers.emplace_back(tensor->shape[0]).data();
      return 0;
    };
    return caller;
  }
};

TEST(Api, CallsWithAPassedOrAnAllocatedOutput) {
  const oploader::OpSet ops(kScaleAdd);
  std::vector<float> x{1, 2, 3};
  std::vector<float> out(3);
  View input{x.data(), kF32, {3}};
  ops["scale_add"](input.tensor(), input.tensor(), 2, View{out.data(), kF32, {3}}.tensor());
  EXPECT_EQ(out, (std::vector<float>{3, 6, 9}));

  EXPECT_EQ(status_of([&] { ops["scale_add"](input.tensor(), input.tensor()); }), OPL_ARGUMENT_ERROR);
  EXPECT_TRUE(last_error_has("out must be allocated"));
  Allocations allocations;
  ops["scale_add"].with(allocations.caller())(input.tensor(), input.tensor());
  EXPECT_EQ(allocations.buffers.front(), (std::vector<float>{2, 4, 6}));
}

TEST(Api, AnAllocatorMayCallTheSameOp) {
  const oploader::OpSet ops =
      one_op(R"("args": ["mut x: f32[1]"], "impls": [{"backend": "cpu", "entry": "f", "scratch": ["s: f32[1]"],
      "code": "void f(float* x, float* s) { *s = *x; *x = *s + 1; }", "params": ["x", "s"]}])");
  struct Nested {
    oploader::Op op;
    float inner = 10;
    alignas(16) float scratch = 0;
  } nested{ops["op"]};
  OplCaller caller = Allocations().caller();
  caller.user = &nested;
  caller.allocate = [](void* user, int32_t /*argument*/, OplTensor* tensor) {
    auto& state = *static_cast<Nested*>(user);
    state.op.with(Allocations().caller())(View{&state.inner, kF32, {1}}.tensor());
    tensor->data = &state.scratch;
    return 0;
  };
  alignas(8) float outer = 0;
  for (int i = 0; i < 3; ++i) nested.op.with(caller)(View{&outer, kF32, {1}}.tensor());
  EXPECT_EQ(outer, 3);
  EXPECT_EQ(nested.inner, 13);
}

TEST(Api, NullIsAnErrorWhereverItIsNotAllowed) {
  const oploader::OpSet ops(kScaleAdd);
  const OplOp* op = ops["scale_add"].get();
  const OplDevice cpu{OPL_DEVICE_CPU, 0};
  OplOpSet* set = nullptr;
  char* text = nullptr;
  char byte = 0;
  const OplStatus statuses[] = {opl_configure(nullptr, ""),
                                opl_load(nullptr, &set),
                                opl_load("llm", nullptr),
                                opl_load_text(nullptr, ".", &set),
                                opl_load_text("{}", nullptr, &set),
                                opl_load_text("{}", ".", nullptr),
                                opl_find_op(nullptr, "a", &op),
                                opl_find_op(ops.get(), nullptr, &op),
                                opl_find_op(ops.get(), "scale_add", nullptr),
                                opl_call(nullptr, nullptr, 0, nullptr),
                                opl_call(op, nullptr, 2, nullptr),
                                opl_supports(nullptr, nullptr, 0, nullptr),
                                opl_prepare(op, nullptr, 2, nullptr),
                                opl_explain(op, nullptr, 0, nullptr, nullptr),
                                opl_run_task(nullptr, nullptr, nullptr, nullptr, &text),
                                opl_run_task("stats", nullptr, nullptr, nullptr, nullptr),
                                opl_run_task("warm", nullptr, nullptr, nullptr, &text),
                                opl_run_task("describe", nullptr, nullptr, nullptr, &text),
                                opl_run_task("verify plugin", nullptr, nullptr, nullptr, &text),
                                opl_run_task("stats", nullptr, "{", nullptr, &text),
                                opl_allocate(cpu, 1, nullptr, nullptr),
                                opl_upload(cpu, nullptr, &byte, 1, nullptr),
                                opl_download(cpu, &byte, nullptr, 1, nullptr),
                                opl_synchronize({OPL_DEVICE_CPU, -1}, nullptr)};
  for (const OplStatus& status : statuses) EXPECT_EQ(status, OPL_ARGUMENT_ERROR) << "call " << &status - statuses;
  EXPECT_FALSE(opl_set_name(nullptr) || opl_set_source(nullptr) || opl_set_op_name(nullptr, 0) || opl_op_info(nullptr));
  EXPECT_EQ(opl_dtype_named(nullptr).bits, 0);
  EXPECT_EQ(opl_release(cpu, nullptr, nullptr), OPL_OK);
  EXPECT_EQ(opl_synchronize({777, 0}, nullptr), OPL_NOT_AVAILABLE);
  opl_close(nullptr);
  opl_free(nullptr);
}

TEST(Api, ACallerWithNoFrameworkUsesThePluginsMemory) {
  const OplDevice cpu{OPL_DEVICE_CPU, 0};
  float values[] = {1, 2};
  View x{nullptr, kF32, {2}};
  oploader::check(opl_allocate(cpu, sizeof values, nullptr, &x.data));
  oploader::check(opl_upload(cpu, x.data, values, sizeof values, nullptr));
  oploader::OpSet{kScaleAdd}["scale_add"](x.tensor(), x.tensor(), 2, x.tensor());
  oploader::check(opl_download(cpu, values, x.data, sizeof values, nullptr));
  oploader::check(opl_release(cpu, x.data, nullptr));
  EXPECT_EQ(values[1], 6);
}

TEST(Api, ALoggerIsToldOfEveryLevel) {
  std::string lines;
  opl_set_logger(
      [](void* user, OplLogLevel level, const char* message, int /*setting_applies*/) {
        *static_cast<std::string*>(user) += std::to_string(level) + ' ' + message + '\n';
      },
      &lines);
  one_op(R"("impls": [{"backend": "cpu", "entry": "logged", "code": "void logged() {}", "params": []}])")["op"]();
  opl_set_logger(nullptr, nullptr);
  EXPECT_NE(lines.find("1 loaded logged"), std::string::npos) << lines;
}

TEST(Api, MalformedArgumentsAreErrors) {
  const oploader::OpSet ops(kScaleAdd);
  const OplOp* op = ops["scale_add"].get();
  float number = 0;
  View good{&number, kF32, {1}};
  ops["scale_add"](good.tensor(), good.tensor(), 1, good.tensor());
  const auto call_with = [&](auto spoil) {
    View view{&number, kF32, {1}};
    OplTensor spoilt = view.tensor();
    const OplTensor whole = good.tensor();
    OplValue values[] = {oploader::value(spoilt), oploader::value(whole), oploader::value(1), oploader::value(whole)};
    spoil(spoilt, values[0]);
    return opl_call(op, values, 4, nullptr);
  };
  EXPECT_EQ(call_with([](OplTensor&, OplValue&) {}), OPL_OK);
  EXPECT_EQ(call_with([](OplTensor&, OplValue& value) { value.as.tensor = nullptr; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor&, OplValue& value) { value.kind = 77; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.data = nullptr; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.shape = nullptr; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.ndim = -1; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.shape[0] = -1; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.shape[0] = INT64_MAX; }), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(call_with([](OplTensor& tensor, OplValue&) { tensor.dtype.lanes = 4; }), OPL_ARGUMENT_ERROR);

  const OplCaller without_size{};
  char* text = nullptr;
  EXPECT_EQ(opl_call(nullptr, nullptr, 0, nullptr), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(opl_call(op, nullptr, 2, nullptr), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(opl_call(op, nullptr, 0, &without_size), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(opl_load(nullptr, nullptr), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(opl_run_task("warm", nullptr, nullptr, nullptr, &text), OPL_ARGUMENT_ERROR);
  EXPECT_EQ(opl_run_task("warm", ops.get(), R"({"target": 1})", nullptr, &text), OPL_ARGUMENT_ERROR);
  EXPECT_TRUE(last_error_has("did you mean 'targets'"));
}

TEST(Api, ManyThreadsMakeTheirFirstCallsAtOnce) {
  const oploader::OpSet ops(kScaleAdd);
  std::vector<std::vector<float>> data(16, std::vector<float>(1 << 18, 1));
  std::vector<std::thread> threads;
  threads.reserve(data.size());
  for (std::vector<float>& own : data) {
    threads.emplace_back([&] {
      View view{own.data(), kF32, {64, 1 << 12}};
      for (int i = 0; i < 10; ++i) ops["scale_add"](view.tensor(), view.tensor(), 1, view.tensor());
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<float>& own : data) EXPECT_EQ(own, std::vector<float>(1 << 18, 1024));
}

TEST(Api, LayoutsStayAsPluginsAndProgramsKnowThem) {
  EXPECT_EQ(sizeof(OplValue), 16U);
  EXPECT_EQ(sizeof(OplParamType), 4U);
  EXPECT_EQ(offsetof(OplCaller, reference), 64U);
  EXPECT_EQ(offsetof(OplBuild, flags), 80U);
  EXPECT_EQ(offsetof(OplCode, settings), 72U);
  EXPECT_EQ(offsetof(OplLaunch, result), 136U);
  EXPECT_EQ(offsetof(OplPlugin, sync), 168U);
}

}  // namespace
