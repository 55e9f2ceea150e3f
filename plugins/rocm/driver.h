#pragma once

#include "gpu/driver.h"
#include "common/search.h"

namespace opl::plugin::rocm {

LibrarySearch search_for(const std::string& library);

std::unique_ptr<Driver> start_driver();

}  // namespace opl::plugin::rocm
