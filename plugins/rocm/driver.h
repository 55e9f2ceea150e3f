#pragma once

#include "gpu/driver.h"
#include "gpu/search.h"

namespace opl::plugin::rocm {

gpu::LibrarySearch search_for(const std::string& library);

std::unique_ptr<gpu::Driver> start_driver();

}  // namespace opl::plugin::rocm
