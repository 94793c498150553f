#pragma once

#include <array>
#include <string_view>

#include "core/packet/key.h"

namespace flowsieve {

// Version 1 with seed 0: the flow name that Zeek, Suricata and Wireshark compute too.
class CommunityId {
 public:
  static constexpr std::size_t kLength = 30;

  explicit CommunityId(const FlowKey& key);

  std::string_view view() const { return {text_.data(), kLength}; }

 private:
  std::array<char, kLength + 1> text_{'1', ':'};
};

}  // namespace flowsieve
