// Says why a limit cannot be certified, and what would help.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/training/certification.h"

namespace flowsieve {

// What the input lacks, if not even a stage that makes no mistake could be certified on it.
std::optional<std::string> missing_evidence(const Dataset& dataset, const Split& split,
                                            const Task& task, const Constraint& constraint,
                                            std::span<const View> views, double risk,
                                            const TrainOptions& options);

// For a stage that has no safe threshold up to `loosest`.
std::string why_disabled(const Task& task, const StageSpec& spec, std::span<const ViewTrials> views,
                         Level loosest, CertifyOptions options);

}  // namespace flowsieve
