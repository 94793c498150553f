#pragma once

#include <span>
#include <vector>

#include "models/evaluation/curve.h"

namespace flowsieve {

// By level: the variance of the error rate as the blocks of time show it, over the variance that
// independent flows would give. Never below 1.
std::vector<double> dispersion_curve(const Constraint& constraint, std::span<const Trial> trials);

}  // namespace flowsieve
