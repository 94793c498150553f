#pragma once

#include "daemon/config/field.h"
#include "daemon/config/settings.h"

namespace flowsieve {

PolicySettings read_policy(const Field& field);

Prefix read_prefix(const Field& field);

}  // namespace flowsieve
