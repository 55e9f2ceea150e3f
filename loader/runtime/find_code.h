// A manifest's variants, as things for a resolver to find.
#pragma once

#include "resolve/resolver.h"
#include "runtime/op_set.h"

namespace opl {

// The op set's bundles, and then `cache`.
Stores stores_of(const OpSet& set, std::shared_ptr<const Cache> cache);

// As a call would search, under today's settings. `last` is one more store, if not null.
Resolver resolver_for_calls(OpSet& set, bool dry_run, std::shared_ptr<const Store> last = nullptr);

// Offers a variant's code: what the manifest names, or else what the resolver finds.
Resolution find_code(const Resolver& resolver, const OpSet& set, const Recipe& recipe, const Route& route,
                     const Accept& accept, const Poll& poll);

// The artifact's signature or else the stated one, once it is seen to take the variant's params.
Signature checked_signature(const Artifact& artifact, const Variant& variant);

// Where a call would get the code, for a resolver that makes a dry run.
Resolution look_for_code(const Resolver& resolver, OpSet& set, const Recipe& recipe, const Route& route,
                         const Poll& poll);

// The error for a variant that resolved to nothing, with the command that would add it.
Error not_available(const OpSet& set, const Recipe& recipe, const Route& route, const Resolution& resolution);

}  // namespace opl
