#pragma once

#include "dispatch/arguments.h"
#include "dispatch/op_set.h"

namespace opl {

void call(const LiveOp& op, Arguments arguments, const OplCaller& caller);
void supports(const LiveOp& op, Arguments arguments, const OplCaller& caller);
void prepare(const LiveOp& op, Arguments arguments, const OplCaller& caller);
std::string explain(const LiveOp& op, Arguments arguments, const OplCaller& caller);

}  // namespace opl
