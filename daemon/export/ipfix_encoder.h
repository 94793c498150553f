// IPFIX messages, by libfixbuf. docs/fleet.md lists the fields.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/flow/flow.h"

namespace flowsieve {

// What one direction of a flow has carried since its last record.
struct IpfixRecord {
  const Flow& flow;
  Direction direction;
  Traffic traffic;
  Time since;
  std::optional<EndReason> end;  // none for a flow that goes on
  std::string_view class_name;
};

class IpfixEncoder {
 public:
  explicit IpfixEncoder(std::uint32_t domain);
  ~IpfixEncoder();

  // A message of its own. No other may be under way.
  std::span<const std::uint8_t> templates();

  // Says whether the message had room. An empty one always has.
  bool add(const IpfixRecord& record);

  // Ends the message, which fits one datagram and is valid until the next ends.
  std::span<const std::uint8_t> finish();

 private:
  struct Fixbuf;
  std::unique_ptr<Fixbuf> fixbuf_;
};

}  // namespace flowsieve
