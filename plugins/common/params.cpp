#include "common/params.h"

#include <algorithm>

namespace opl::plugin {

void check_param_sizes(const std::string& symbol, const std::vector<size_t>& sizes, const OplCode& code) {
  std::vector<size_t> passed(code.param_count);
  std::transform(code.params, code.params + code.param_count, passed.begin(), size_of);
  if (passed == sizes) return;
  fail(OPL_COMPILE_ERROR, "the parameters of ", symbol, " have (", join(sizes), ") bytes, but params passes (",
       join(passed), "); correct the types that it states");
}

void check_flat_geometry(const OplLaunch& launch, int64_t most_blocks, int64_t most_threads) {
  if (launch.grid[1] != 1 || launch.grid[2] != 1 || launch.block[1] != 1 || launch.block[2] != 1 || launch.shared != 0)
    fail(OPL_MANIFEST_ERROR, "this backend takes one number for `grid`, one for `block`, and no `shared`");
  if (launch.block[0] < 1 || launch.block[0] > most_threads)
    fail(OPL_MANIFEST_ERROR, "`block` is ", launch.block[0], ", but this device takes 1 to ", most_threads);
  if (launch.grid[0] > most_blocks) {
    fail(OPL_ARGUMENT_ERROR, "the grid is ", launch.grid[0], ", but the device takes at most ", most_blocks,
         "; pass a smaller batch, or loop in the kernel and limit `grid` to device.units");
  }
}

}  // namespace opl::plugin
