#pragma once

#include <string>

#include "oploader/oploader.h"

namespace opl {

// As opl_set_logger().
void set_logger(OplLogger logger, void* user);

// Tells the logger, and writes to stderr if OPLOADER_LOG lets the level through.
void log(OplLogLevel level, const std::string& message);

// Of the warnings on one topic, only the first is logged as a warning.
void warn_once(const std::string& topic, const std::string& message);

}  // namespace opl
