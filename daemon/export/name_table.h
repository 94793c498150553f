#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/flow/flow.h"
#include "core/policy/policy.h"

namespace flowsieve {

// The names behind the ids that flows carry. A flow may outlive the model that judged it.
struct NameTable {
  std::vector<std::string> classes;
  std::vector<std::string> models;
  std::string probe_member;  // as JSON, led by a comma

  // Appends a flow's event as JSON: a `verdict` event, or else a `flow` event, with `end` if over.
  void append_event(std::string& out, const Flow& flow, Action action, bool verdict,
                    std::optional<EndReason> end) const;
};

// Shares the names between threads. Ids get their names before any worker uses them, so names that
// are fetched after an event are never too old for it.
class SharedNameTable {
 public:
  explicit SharedNameTable(std::string_view probe);

  std::shared_ptr<const NameTable> get() const {
    const std::scoped_lock lock(mutex_);
    return table_;
  }

  // For the control thread. Once the ids run out, the oldest are used again.
  ModelId add(const std::string& model, std::vector<std::string> classes);

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const NameTable> table_;
  std::uint16_t next_model_ = 0;
};

}  // namespace flowsieve
