#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "oploader/oploader.h"

// Each run has a cache of its own.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::string cache = testing::TempDir() + "oploader-test-XXXXXX";
  if (!mkdtemp(cache.data()) || opl_configure("cache_dir", cache.c_str()) != OPL_OK ||
      opl_configure("jit", "on") != OPL_OK)
    return 1;
  const int result = RUN_ALL_TESTS();
  std::filesystem::remove_all(cache);
  return result;
}
