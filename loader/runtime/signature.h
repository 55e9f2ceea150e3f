#pragma once

#include "oploader/plugin.h"
#include "variant/variant.h"

namespace opl {

using Signature = std::vector<OplParamType>;

// Fails with a compile error unless the function can take the step's params.
void check_signature(const Variant& variant, const Signature& signature);

// The signature that the manifest states, for code whose compiler cannot tell.
Signature stated_signature(const Variant& variant);

// A by-value parameter's type.
inline DType dtype_of(OplParamType type) { return DType::of(type.code, (type.bytes * 8) & 255); }

}  // namespace opl
