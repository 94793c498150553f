// Exit statuses. Any other exception gives kFailed, and its message is the one line that is
// printed.
#pragma once

#include <stdexcept>

namespace flowsieve {

enum ExitStatus : int { kDone = 0, kFailed = 1, kWrongUsage = 2, kLimitNotMet = 3 };

class ExitError : public std::runtime_error {
 public:
  ExitError(ExitStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

}  // namespace flowsieve
