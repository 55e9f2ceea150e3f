#include "api/boundary.h"
#include "call/call.h"
#include "call/questions.h"

using namespace opl;

namespace {

template <class Action>
OplStatus with_call(const OplOp* handle, const OplValue* values, size_t count, const OplCaller* caller, Action action) {
  const LiveOp* op = from_handle(handle);
  const auto work = [&] {
    const size_t most = required(op, "op")->info().count;
    if (count > most) fail(OPL_ARGUMENT_ERROR, "it takes at most ", most, " arguments, not ", count);
    action(Call{*op, {count == 0 ? values : required(values, "values"), count}, *WholeCaller(caller)});
  };
  return catch_status(work, [&](const char* message) { set_last_error(op ? op->info().name : "", message); });
}

}  // namespace

OplStatus opl_call(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller) {
  return with_call(op, values, count, caller, [](const Call& call) { run_call(call); });
}

OplStatus opl_supports(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller) {
  return with_call(op, values, count, caller, supports);
}

OplStatus opl_prepare(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller) {
  return with_call(op, values, count, caller, prepare);
}

OplStatus opl_explain(const OplOp* op, const OplValue* values, size_t count, const OplCaller* caller, char** text) {
  return with_call(op, values, count, caller, [&](const Call& call) {
    char*& result = *required(text, "text");
    result = copy_text(explain(call));
  });
}
