#pragma once

namespace opl::plugin {

// Whether this process was forked and has run no program since, even if that was before the plugin was opened.
bool is_forked_child();

// Rises in each child that is forked from now on. Cheap enough for a launch.
int fork_generation();

}  // namespace opl::plugin
