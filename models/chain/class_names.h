#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/flow/verdict.h"

namespace flowsieve {

// Names are only ever added, so a class keeps its id from one model to the next, and a reference
// to a name stays valid. Id 0 is "unknown". For one thread: workers handle ids alone.
class ClassNames {
 public:
  ClassNames();

  // The name's id, new if need be. Throws when the ids run out.
  ClassId add(std::string_view name);

  std::optional<ClassId> find(std::string_view name) const;
  const std::string& name(ClassId id) const { return names_[index_of(id)]; }
  std::size_t size() const { return names_.size(); }

 private:
  std::deque<std::string> names_;
  std::map<std::string, ClassId, std::less<>> ids_;
};

}  // namespace flowsieve
