#pragma once

#include "dispatch/resolver.h"

namespace opl {

// Gets a variant's code onto a device, checks it against the params, and remembers the outcome in the op. Fails only
// in ways that may pass; a lasting failure is in the result.
const Loaded& load_variant(const LiveOp& op, const Placement& placement, const Route& route, const Variant& variant,
                           const Poll& poll);

// The same code, if any op set of this process has loaded it.
const Kernel* find_loaded_kernel(const Recipe& recipe, const Device& device, const StepRoute& step);

// The artifact's signature or else the stated one, once it is seen to take the variant's params.
Signature checked_signature(const Artifact& artifact, const Variant& variant);

// Where load_variant() would get the code. Loads and builds nothing.
Resolution dry_run(Resolver& resolver, const Recipe& recipe, const Target& target, const Target& build);

}  // namespace opl
