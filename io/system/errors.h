// Exit statuses. Any other exception gives kFailed, and its message is the one line that is
// printed.
#pragma once

#include <stdexcept>

#include "io/system/printable.h"

namespace flowsieve {

enum ExitStatus : int { kDone = 0, kFailed = 1, kWrongUsage = 2, kLimitNotMet = 3 };

// Its message is ready to print.
class ExitError : public std::runtime_error {
 public:
  ExitError(ExitStatus status, const std::string& message, Newlines newlines = Newlines::kEscape)
      : std::runtime_error(printable(message, newlines)), status_(status) {}

  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

}  // namespace flowsieve
