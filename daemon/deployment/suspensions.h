#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace flowsieve {

// The classes whose limits were found broken. Each belongs to a model, by its id: it holds whenever
// that model is in force, by whatever way it came back, and for no other.
class Suspensions {
 public:
  // They are kept in this file, to outlast a restart, unless its name is empty.
  explicit Suspensions(std::string file);

  // These say whether that changed anything. A file that cannot be written costs a warning.
  bool add(const std::string& model, const std::string& name);
  bool remove(const std::string& model, const std::string& name);

  std::vector<std::string> of(const std::string& model) const;

 private:
  void save() const;

  std::string file_;
  std::map<std::string, std::set<std::string>> by_model_;
};

}  // namespace flowsieve
