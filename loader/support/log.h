#pragma once

#include <string>

#include "oploader/types.h"

namespace opl {

// Writes to stderr if OPLOADER_LOG lets the level through.
void log(OplLogLevel level, const std::string& message);

// Of the warnings on one topic, only the first is logged as a warning.
void warn_once(const std::string& topic, const std::string& message);

}  // namespace opl
