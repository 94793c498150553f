#pragma once

#include <vector>

#include "models/dataset/matrix.h"

namespace flowsieve {

// `gains[a][b]` is what is won by putting stage a anywhere before stage b. Finds an order that no
// move of one stage improves.
std::vector<std::size_t> best_order(const Matrix<double>& gains);

}  // namespace flowsieve
