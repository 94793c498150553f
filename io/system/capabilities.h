// Gives up capabilities for good, root's too: not even exec brings them back. The kernel keeps them
// for each thread. These throw if they fail.
#pragma once

#include <span>

namespace flowsieve {

// Of the calling thread, and so of those that it starts. It keeps those of `kept` that it has.
void drop_thread_capabilities(std::span<const int> kept = {});

// Of every thread, also those that libraries have started.
void drop_all_capabilities();

}  // namespace flowsieve
