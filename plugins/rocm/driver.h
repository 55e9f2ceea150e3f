#pragma once

#include "common/search.h"
#include "gpu/driver.h"

namespace opl::plugin::rocm {

LibrarySearch search_for(const std::string& library);

std::unique_ptr<Driver> start_driver();

}  // namespace opl::plugin::rocm
