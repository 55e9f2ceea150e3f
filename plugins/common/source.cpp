#include "common/source.h"

#include <algorithm>

#include "support/hash.h"

namespace opl::plugin {
namespace {

constexpr std::pair<std::string_view, std::string_view> kPreludes[] = {
#include "preludes.inc"
};

struct SmallType {
  std::string_view dtype;
  std::string_view own_type;
  int code;
};

constexpr SmallType kSmallTypes[] = {
    {"f16", "opl::Half", OPL_FLOAT},
    {"bf16", "opl::BFloat16", OPL_BFLOAT},
    {"f8e4m3", "opl::Float8E4M3", OPL_F8E4M3},
    {"f8e5m2", "opl::Float8E5M2", OPL_F8E5M2},
    {"f8e4m3fnuz", "opl::Float8E4M3Fnuz", OPL_F8E4M3FNUZ},
    {"f8e5m2fnuz", "opl::Float8E5M2Fnuz", OPL_F8E5M2FNUZ},
};

}  // namespace

std::string_view prelude_file(std::string_view name) {
  return std::find_if(std::begin(kPreludes), std::end(kPreludes),
                      [&](const auto& file) { return file.first.ends_with(name); })
      ->second;
}

std::string prelude_identity() {
  Strings digests;
  for (const auto& file : kPreludes) digests.push_back(digest(file.second));
  return digest_list(digests);
}

bool uses_dtype(const Build& build, std::string_view dtype) {
  return cat(build.entry, ' ', join(build.defines)).find(cat("opl_", dtype)) != std::string::npos;
}

std::string type_prelude(std::string_view int64, const std::vector<VendorType>& vendor_types, const Build& build,
                         bool all_own_types) {
  std::string text = cat("#line 1 \"oploader prelude\"\n#define OPL_INT64 ", int64, '\n', prelude_file("signature.h"));
  for (const SmallType& small : kSmallTypes) {
    const auto vendor = std::find_if(vendor_types.begin(), vendor_types.end(),
                                     [&](const VendorType& type) { return type.dtype == small.dtype; });
    const bool used = uses_dtype(build, small.dtype);
    std::string_view type = small.own_type;
    if (vendor != vendor_types.end()) {
      // A vendor's header takes a third of a small compile, so it is read only if needed. The type is declared anyway,
      // in case the source names it itself.
      type = vendor->type;
      if (!vendor->header.empty())
        text += used ? cat("#include <", vendor->header, ">\n") : cat("struct ", type, ";\n");
    } else if (!used && !all_own_types) {
      continue;
    } else if (text.find("OPL_SMALL_FLOAT_H") == std::string::npos) {
      text += prelude_file("small_float.h");
    }
    const int bytes = small.dtype.starts_with("f8") ? 1 : 2;
    text += cat("using opl_", small.dtype, " = ", type, ";\ntemplate <> struct opl::Element<", type, "> : opl::Number<",
                small.code | bytes << 16, "> {};\n");
  }
  return text;
}

std::string user_code(const Build& build, std::string_view after) {
  if (build.source.find_first_of("\"\\\n\r") != std::string::npos) {
    fail(OPL_MANIFEST_ERROR, "a source's name cannot hold a quote, a backslash or a line break: ", build.source);
  }
  std::string text = "#line 1 \"the manifest's defines\"\n";
  for (std::string define : build.defines) text += cat("#define ", define.replace(define.find('='), 1, " "), '\n');
  return cat(text, "#include \"", build.source, "\"\n", after, "#line 1 \"the manifest's entry\"\n");
}

void refuse_target_flags(const Build& build, const Strings& prefixes) {
  for (const std::string& flag : build.flags) {
    if (std::none_of(prefixes.begin(), prefixes.end(),
                     [&](const std::string& prefix) { return flag.starts_with(prefix); }))
      continue;
    fail(OPL_MANIFEST_ERROR, "flags: '", flag, "' would override the target; limit the impl with targets instead");
  }
}

void check_hermetic(const Strings& flags) {
  constexpr std::string_view kReadsFiles[] = {
      "-I",
      "-i",
      "--include",
      "--pre-include",
      "--system-include",
      "--imacros",
      "--sysroot",
      "-B",
      "-L",
      "--library-path",
      "-specs",
      "--specs",
      "-fplugin",
      "-fprofile-use",
      "-fauto-profile",
      "-fmodule-file",
      "--config",
      "--options-file",
      "-optf",
      "-Wp,",
      "-Wl,",
      "-Xlinker",
      "-Xpreprocessor",
      "-Xclang",
      "@",
      "--use-pch",
      "--pch",
      "-pch",
      "-ccbin",
      "--compiler-bindir",
  };
  for (const std::string& flag : flags) {
    // A driver may pass a list on to another tool: -Xcompiler=-O2,-I/usr/include
    for (const std::string& part : split(replace_all(replace_all(flag, "=-", ",-"), " ", ","), ',')) {
      const auto starts = [&](std::string_view prefix) { return part.starts_with(prefix) || flag.starts_with(prefix); };
      if (std::none_of(std::begin(kReadsFiles), std::end(kReadsFiles), starts)) continue;
      fail(OPL_MANIFEST_ERROR, "flags: '", flag,
           "' makes the compiler read files that the cache's key does not cover; list header folders in include_dirs");
    }
  }
}

}  // namespace opl::plugin
