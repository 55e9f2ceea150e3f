#pragma once

namespace opl::plugin::cpu {

// Runs `work` on the calling thread and on up to `helpers` sleeping threads, and waits for those that took it up.
// `work` must therefore share out its job itself, and not count on any helper.
void run_on_pool(void (*work)(void*), void* job, int helpers);

}  // namespace opl::plugin::cpu
