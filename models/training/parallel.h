#pragma once

#include <cstddef>
#include <functional>

namespace flowsieve {

// Calls `job(0)` to `job(count - 1)` on all cores, and passes on what
// one of them throws.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace flowsieve
