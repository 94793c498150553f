#include "models/evaluation/wording.h"

#include <fmt/format.h>

namespace flowsieve {

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string with_commas(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

Noun noun_for(bool is_table) {
  return is_table ? Noun{"row", "rows", "Rows"} : Noun{"flow", "flows", "Flows"};
}

std::string name_of(const Limit& limit) {
  return fmt::format("{}({}{})", kRates[index_of(limit.rate)].meaning,
                     limit.truly ? *limit.truly + " → " : "", limit.called);
}

}  // namespace flowsieve
