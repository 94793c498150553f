// The features that training may choose from, and the match kernel's patterns over them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// Expands the words `default`, `shape`, `published` and `all` among features' names. The default
// leaves out what describes the host or the path.
std::vector<std::string> candidate_features(std::span<const std::string> words, WindowSpec window,
                                            Kernel kernel);

// Throws BadRequest for a word that means no feature of such a window.
void check_feature_words(std::span<const std::string> words, WindowSpec window);

// The columns that the words name; `default` and `all` name every one. Throws BadRequest.
std::vector<std::string> candidate_columns(std::span<const std::string> words,
                                           const Dataset& table);

// The features, and after them whatever else the stages read.
std::vector<std::string> with_stage_features(std::vector<std::string> features,
                                             std::span<const StageAxes> stages);

// Throws BadRequest for one of these features that such a window never has.
void require_in_window(std::span<const std::string> features, WindowSpec window);

// Series of sizes give patterns of neighbours and prefixes. Any other feature is a pattern by
// itself.
std::vector<Pattern> match_patterns(std::span<const std::string> features);

}  // namespace flowsieve
