#pragma once

#include "daemon/config/settings.h"
#include "io/json/field.h"

namespace flowsieve {

PolicySettings read_policy(const Field& field);

Prefix read_prefix(const Field& field);

}  // namespace flowsieve
