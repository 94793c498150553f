// What is fixed while the dataplane runs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.h"

namespace flowsieve {

inline constexpr unsigned kMaxWorkers = 64;

// Its frames fit one buffer, with two VLAN tags and whatever header a driver adds. A larger MTU
// takes chains of buffers, for which many drivers leave their vector code.
inline constexpr std::uint16_t kOneBufferMtu = 2000;

enum class Attachment : std::uint8_t { kNone, kTap, kBridge, kRead };

inline constexpr std::array kAttachments{
    Named{Attachment::kNone, "none", "Not chosen yet"},
    Named{Attachment::kTap, "tap", "Listen to ports, and send nothing"},
    Named{Attachment::kBridge, "bridge", "Forward between two ports"},
    Named{Attachment::kRead, "read", "Replay captures"},
};
static_assert(in_enum_order(kAttachments));

enum class Idle : std::uint8_t { kSleep, kPoll };

inline constexpr std::array kIdles{
    Named{Idle::kSleep, "sleep", "A worker without traffic gives up its core"},
    Named{Idle::kPoll, "poll", "Workers never sleep"},
};

enum class Steer : std::uint8_t { kChecked, kDevice };

inline constexpr std::array kSteers{
    Named{Steer::kChecked, "checked", "Hand on every packet that came to the wrong worker"},
    Named{Steer::kDevice, "device", "Trust the device with the packets that RSS can see"},
};

struct DataplaneOptions {
  Attachment attachment = Attachment::kNone;
  std::vector<std::string> inputs;  // ports, or captures
  unsigned workers = 1;
  std::vector<unsigned> cpus;  // one for each worker; empty leaves them to the scheduler
  Idle idle = Idle::kSleep;
  Steer steering = Steer::kChecked;

  // Over all workers.
  std::uint32_t flows = 1U << 20;
  std::uint32_t pending_flows = 1U << 18;
  Timeouts timeouts;

  std::uint32_t sample_one_in = 0;  // flows, for the audit; 0 for none
  Duration interim_period{};        // between the records of a long flow; 0 for none

  // For DPDK devices.
  std::uint16_t mtu = kOneBufferMtu;
  std::uint32_t extra_buffers = 0;
  std::vector<std::string> eal;

  friend bool operator==(const DataplaneOptions&, const DataplaneOptions&) = default;
};

}  // namespace flowsieve
