// The features that training may use, and the match kernel's patterns over them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/chain/model.h"

namespace flowsieve {

// Expands the words `default`, `published` and `all` among features' names. The default leaves out
// what describes the host or the path. Throws BadRequest.
std::vector<std::string> flow_feature_pool(std::span<const std::string> words, WindowSpec window,
                                           Kernel kernel);

// Throws BadRequest for one of these features that such a window never has.
void require_in_window(std::span<const std::string> features, WindowSpec window);

// Series of sizes give patterns of neighbours and prefixes. Any other feature is a pattern alone.
std::vector<Pattern> match_patterns(std::span<const std::string> pool);

}  // namespace flowsieve
