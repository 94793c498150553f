#pragma once

#include "daemon/dataplane/sampler.h"
#include "daemon/export/publisher.h"

namespace flowsieve {

// Sends the batch's packets, and the ends of their flows, as docs/assurance.md describes them.
void tell_of_samples(const SampleBatch& batch, Audience& takers);

}  // namespace flowsieve
