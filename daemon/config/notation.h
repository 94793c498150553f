// Values as operators write them. Each function gives nothing for text that it does not understand.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/flow/flow.h"
#include "core/policy/exemptions.h"

namespace flowsieve {

// "5Mbit", "1.5 Gbit/s", "800kbps". In bytes a second. A rate in bytes is too easily misread.
std::optional<std::uint64_t> parse_rate(const std::string& text);

// "EF", "af41", "CS1", "46".
std::optional<std::uint8_t> parse_dscp(const std::string& text);

// "192.0.2.0/24", "2001:db8::/32", or one address.
std::optional<Prefix> parse_prefix(const std::string& text);

// "127.0.0.1:9477", "[::1]:9477", "localhost:9477".
std::optional<Endpoint> parse_endpoint(const std::string& text);

// "53" or "5060-5061", from 1 to `most`.
std::optional<std::pair<unsigned, unsigned>> parse_range(const std::string& text, unsigned most);

// A DPDK device's arguments are separated by commas too, but each has an equals sign.
std::vector<std::string> split_ports(const std::string& text);

}  // namespace flowsieve
