// UDP has no handshake, so a flow that is met midway looks like one that begins. A cut is a long
// UDP flow as it would then be seen. Every look is trained and tested on cuts too.
#pragma once

#include <vector>

#include "models/training/views.h"

namespace flowsieve {

// Appends cuts of the long UDP flows to the data set. Each joins the parts of the split that fit
// and tune on its flow, and those of held-out flows make further views.
void add_cuts(Dataset& dataset, Split& split, std::vector<View>& views);

}  // namespace flowsieve
