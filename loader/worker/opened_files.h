// A compiler that is a library, unlike one that is a program, has no option that lists the headers it read. So the
// worker defines the C library's functions for opening a file, and notes what passes through them.
#pragma once

#include <map>
#include <string>

namespace opl {

void start_noting_opened_files();

// Each path that was to be read since, and whether the file was there. What describes the machine is left out.
std::map<std::string, bool> opened_files();

}  // namespace opl
