#include "gpu/driver.h"

#include "common/fork.h"

namespace opl::plugin::gpu {

Driver::Driver(const Library& library, const CommonNames& names) : generation_(fork_generation()) {
  library.get(names[0], calls_.allocate);
  library.get(names[1], calls_.release);
  library.get(names[2], calls_.upload);
  library.get(names[3], calls_.download);
  library.get(names[4], calls_.fill);
  library.get(names[5], calls_.synchronize);
  library.get(names[6], calls_.exchange_capture_mode);
}

void Driver::check_process() const {
  if (generation_ == fork_generation()) return;
  fail(OPL_DEVICE_ERROR, "this process was forked after its parent started the GPU driver, so it cannot use the GPU; ",
       "start workers with 'spawn', or fork before the first GPU call");
}

void check_param_sizes(const std::string& symbol, const std::vector<size_t>& sizes, const OplCode& code) {
  std::vector<size_t> passed(code.param_count);
  std::transform(code.params, code.params + code.param_count, passed.begin(),
                 [](OplParamType type) { return (type.flags & OPL_TYPE_POINTER) != 0 ? sizeof(void*) : type.bytes; });
  if (passed == sizes) return;
  fail(OPL_COMPILE_ERROR, "the parameters of ", symbol, " have (", join(sizes), ") bytes, but params passes (",
       join(passed), "); correct the types that it states");
}

}  // namespace opl::plugin::gpu
