#pragma once

#include "support/files.h"

namespace opl::plugin {

// Where a vendor's library may be, in the order of preference.
struct LibrarySearch {
  std::string prefix;                       // of its file name: "libnvrtc"
  Strings wheel_folders;                    // relative to a folder of Python packages; one part may end in *
  Strings root_variables;                   // each may go on with a folder: "HOME/sdk"
  Strings roots;                            // the last part may end in *
  Strings library_folders{"lib64", "lib"};  // of a root

  // Copies that the process has loaded, then those of wheels, the variables' roots, LD_LIBRARY_PATH and the usual
  // roots.
  // Link-time stubs go to `stubs`.
  std::vector<fs::path> candidates(std::vector<fs::path>* stubs = nullptr) const;
  // Just the file that the setting of that name gives, if it is set.
  std::vector<fs::path> chosen_or_candidates(const char* name) const;
  // The roots of the variables and the usual ones that exist.
  std::vector<fs::path> toolkit_roots() const;
  // For a message.
  std::string places() const;
};

// A vendor's compiler: as a setting names it, in bin/ of a toolkit, or on PATH.
Strings find_tool(const std::string& name, const LibrarySearch& search);

// The folder above the tool's `bin`. The command may have a launcher, such as ccache, in front of the tool.
fs::path toolkit_of(const Strings& command, const std::string& name);

}  // namespace opl::plugin
