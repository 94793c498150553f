// The bytes of capture files.
#pragma once

#include <string>

#include "tests/support/conversation.h"

namespace flowsieve::test {

struct CaptureStyle {
  std::uint32_t link_type = 1;
  bool big_endian = false;
  bool nanoseconds = false;
};

std::string pcap(const Frames& frames, const CaptureStyle& style = {});

// A pcapng file is a section, its interfaces and their packets, any number of times over.
std::string pcapng_section(const CaptureStyle& style = {});
std::string pcapng_interface(const CaptureStyle& style = {});
std::string pcapng_packets(const Frames& frames, std::uint32_t interface = 0,
                           const CaptureStyle& style = {});
std::string pcapng(const Frames& frames, const CaptureStyle& style = {});

}  // namespace flowsieve::test
