// Programs and plugins that are already built rely on every number here. A struct may only grow at its end.
#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "oploader/oploader.h"
#include "oploader/plugin.h"

namespace {

using Numbers = std::vector<size_t>;
#define AT(member) offsetof(Struct, member)
#define EXPECT_LAYOUT(Type, members, ...)                      \
  do {                                                         \
    using Struct = Type;                                       \
    EXPECT_EQ(Numbers members, Numbers(__VA_ARGS__)) << #Type; \
  } while (false)

TEST(Abi, TheApisStructs) {
  EXPECT_LAYOUT(OplTensor,
                ({AT(data), AT(device.type), AT(device.id), AT(ndim), AT(dtype.code), AT(dtype.bits), AT(dtype.lanes),
                  AT(shape), AT(strides), AT(byte_offset), sizeof(Struct)}),
                {0, 8, 12, 16, 20, 21, 22, 24, 32, 40, 48});
  EXPECT_LAYOUT(OplValue, ({AT(kind), AT(flags), AT(as), sizeof(Struct)}), {0, 4, 8, 16});
  EXPECT_LAYOUT(OplArgumentInfo, ({AT(name), AT(declaration), AT(kind), AT(flags), AT(default_value), sizeof(Struct)}),
                {0, 8, 16, 20, 24, 40});
  EXPECT_LAYOUT(OplOpInfo, ({AT(name), AT(doc), AT(arguments), AT(count)}), {0, 8, 16, 24});
  EXPECT_LAYOUT(OplCaller,
                ({AT(size), AT(user), AT(stream), AT(backend), AT(allocate), AT(busy), AT(interrupted), AT(progress),
                  AT(reference), AT(alignment), sizeof(Struct)}),
                {0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80});
}

TEST(Abi, ThePluginsStructs) {
  EXPECT_LAYOUT(OplHost, ({AT(size), AT(log), AT(option)}), {0, 8, 16});
  EXPECT_LAYOUT(OplFacts, ({AT(units), AT(warp), AT(shared), sizeof(Struct)}), {0, 8, 16, 24});
  EXPECT_LAYOUT(OplKind, ({AT(name), AT(flags), sizeof(Struct)}), {0, 8, 16});
  EXPECT_LAYOUT(OplSetting, ({AT(name), AT(words), sizeof(Struct)}), {0, 8, 16});
  EXPECT_LAYOUT(OplSettingValue, ({AT(count), AT(values), sizeof(Struct)}), {0, 8, 32});
  EXPECT_LAYOUT(OplParamType, ({AT(code), AT(flags), AT(bytes), sizeof(Struct)}), {0, 1, 2, 4});
  EXPECT_LAYOUT(OplBuild,
                ({AT(kind), AT(target), AT(exact), AT(locator), AT(key), AT(source), AT(entry), AT(include_dirs),
                  AT(defines), AT(flags)}),
                {8, 16, 24, 32, 40, 48, 56, 64, 72, 80});
  EXPECT_LAYOUT(OplCode,
                ({AT(device), AT(kind), AT(target), AT(bytes), AT(byte_count), AT(metadata), AT(params),
                  AT(param_count), AT(settings), AT(folder), AT(name)}),
                {8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88});
  EXPECT_LAYOUT(OplLaunch,
                ({AT(stream), AT(values), AT(tensors), AT(count), AT(grid), AT(block), AT(shared), AT(split), AT(begin),
                  AT(end), AT(bytes), AT(settings), AT(workspace), AT(result)}),
                {8, 16, 24, 32, 40, 64, 88, 96, 104, 108, 112, 120, 128, 136});
  EXPECT_LAYOUT(OplPlugin, ({AT(abi_version), AT(recipe_version), AT(name),        AT(evidence),
                             AT(flags),       AT(device_type),    AT(kinds),       AT(settings),
                             AT(options),     AT(open),           AT(configure),   AT(claim),
                             AT(survey),      AT(devices),        AT(device),      AT(target),
                             AT(rank),        AT(toolchain),      AT(compile),     AT(load),
                             AT(launch),      AT(memory),         AT(sync),        AT(sdk),
                             AT(find),        AT(probes),         AT(assumptions), AT(oldest_right_version)}),
                {8,   12,  16,  24,  32,  36,  40,  48,  56,  64,  72,  80,  88,  96,
                 104, 112, 120, 128, 136, 144, 152, 160, 168, 176, 184, 192, 200, 208});
}

TEST(Abi, TheConstants) {
  EXPECT_EQ((Numbers{OPL_OK, OPL_MANIFEST_ERROR, OPL_ARGUMENT_ERROR, OPL_NOT_AVAILABLE, OPL_COMPILE_ERROR,
                     OPL_DEVICE_ERROR, OPL_INTERRUPTED, OPL_SYSTEM_ERROR}),
            (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(
      (Numbers{OPL_VALUE_OMITTED, OPL_VALUE_NONE, OPL_VALUE_TENSOR, OPL_VALUE_INT, OPL_VALUE_FLOAT, OPL_VALUE_TEXT}),
      (Numbers{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ((Numbers{OPL_MEMORY_ALLOCATE, OPL_MEMORY_FREE, OPL_MEMORY_UPLOAD, OPL_MEMORY_DOWNLOAD, OPL_MEMORY_ZERO}),
            (Numbers{0, 1, 2, 3, 4}));
  EXPECT_EQ((Numbers{OPL_READ_ONLY, OPL_MAX_RANK, OPL_MAX_ARGUMENTS, OPL_PLUGIN_ABI_VERSION}), (Numbers{1, 16, 64, 1}));
}

}  // namespace
