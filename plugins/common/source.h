// The text that is put around a user's source.
#pragma once

#include "common/backend.h"

namespace opl::plugin {

// A small float that the vendor has. The others are oploader's own.
struct VendorType {
  std::string_view dtype;   // "f16"
  std::string_view type;    // "__half"
  std::string_view header;  // "" if it is built in
};

// Whether the entry or a define names the dtype, such as "f16".
bool uses_dtype(const Build& build, std::string_view dtype);

// Defines the opl_ names of the dtypes. `int64` is the C++ type of the compiler's int64_t.
std::string type_prelude(std::string_view int64, const std::vector<VendorType>& vendor_types, const Build& build,
                         bool all_own_types);

// The defines, the source by #include, and `after`. Errors in what follows are put down to the entry.
std::string user_code(const Build& build, std::string_view after = "");

// "small_float.h", "signature.h" or "host_entry.h".
std::string_view prelude_file(std::string_view name);

// Changes with any of them.
std::string prelude_identity();

// Refuses the manifest's flags that start with one of `prefixes`.
void refuse_target_flags(const Build& build, const Strings& prefixes);

// Refuses flags by which a compiler would read files that the key does not cover.
void check_hermetic(const Strings& flags);

}  // namespace opl::plugin
