#include "models/chain/class_names.h"

#include <limits>
#include <stdexcept>

#include "models/chain/model.h"

namespace flowsieve {

ClassNames::ClassNames() { add(kUnknownName); }

ClassId ClassNames::add(std::string_view name) {
  if (const auto id = find(name)) return *id;
  if (names_.size() > std::numeric_limits<std::underlying_type_t<ClassId>>::max()) {
    throw std::runtime_error("more than 65,535 different class names");
  }
  const auto id = static_cast<ClassId>(names_.size());
  ids_.emplace(names_.emplace_back(name), id);
  return id;
}

std::optional<ClassId> ClassNames::find(std::string_view name) const {
  const auto entry = ids_.find(name);
  if (entry == ids_.end()) return std::nullopt;
  return entry->second;
}

}  // namespace flowsieve
