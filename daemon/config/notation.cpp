#include "daemon/config/notation.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include <arpa/inet.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "core/policy/dscp.h"

namespace flowsieve {
namespace {

std::optional<unsigned> parse_whole(std::string_view text, unsigned most) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number > most) return std::nullopt;
  return number;
}

std::optional<Address> parse_address(const std::string& text) {
  Address address{};
  const std::string mapped = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  if (text.find_first_of(":.") == std::string::npos ||
      inet_pton(AF_INET6, mapped.c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

}  // namespace

std::optional<std::uint64_t> parse_rate(const std::string& text) {
  double bits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bits);
  std::string unit = boost::trim_copy(std::string(end));
  if (error != std::errc{} || unit.find("Bps") != std::string::npos) return std::nullopt;
  boost::to_lower(unit);
  if (const auto power = std::string_view("kmgt").find(unit[0]); power != std::string::npos) {
    bits *= std::pow(1000, power + 1);
    unit.erase(0, 1);
  }
  const bool in_bits = unit == "bit" || unit == "bit/s" || unit == "bps";
  const bool in_range = bits >= 1e3 && bits <= 1e12;
  if (!in_bits || !in_range) return std::nullopt;
  return std::llround(bits / 8);
}

std::optional<std::uint8_t> parse_dscp(const std::string& text) {
  const std::string name = boost::to_lower_copy(text);
  if (name == "ef") return 46;
  if (name == "le") return 1;
  if (name.starts_with("cs")) {
    const auto selector = parse_whole(name.substr(2), 7);
    return selector ? std::optional<std::uint8_t>(*selector * 8) : std::nullopt;
  }
  if (name.starts_with("af")) {
    const unsigned digits = parse_whole(name.substr(2), 43).value_or(0);
    if (digits < 11 || digits % 10 < 1 || digits % 10 > 3) return std::nullopt;
    return digits / 10 * 8 + digits % 10 * 2;
  }
  return parse_whole(name, kGreatestDscp);
}

std::optional<Prefix> parse_prefix(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::optional<Address> address = parse_address(text.substr(0, slash));
  if (!address) return std::nullopt;
  const unsigned bits = address->is_ipv4() ? 32 : 128;
  const auto length = slash == std::string::npos ? bits : parse_whole(text.substr(slash + 1), bits);
  if (!length) return std::nullopt;
  return Prefix(*address, *length);
}

std::optional<Endpoint> parse_endpoint(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) return std::nullopt;
  const std::string host =
      boost::trim_copy_if(text.substr(0, colon), [](char c) { return c == '[' || c == ']'; });
  const std::optional<Address> address = parse_address(host == "localhost" ? "127.0.0.1" : host);
  const std::optional<unsigned> port = parse_whole(text.substr(colon + 1), UINT16_MAX);
  if (!address || !port) return std::nullopt;
  return Endpoint{*address, static_cast<std::uint16_t>(*port)};
}

std::optional<std::pair<unsigned, unsigned>> parse_range(const std::string& text, unsigned most) {
  const std::size_t dash = text.find('-');
  const auto first = parse_whole(text.substr(0, dash), most);
  const auto last = dash == std::string::npos ? first : parse_whole(text.substr(dash + 1), most);
  if (!first || !last || *first == 0 || *first > *last) return std::nullopt;
  return std::pair{*first, *last};
}

std::vector<std::string> split_ports(const std::string& text) {
  std::vector<std::string> ports;
  std::istringstream pieces(text);
  for (std::string piece; std::getline(pieces, piece, ',');) {
    boost::trim(piece);
    if (!ports.empty() && piece.find('=') != std::string::npos) {
      ports.back() += ',' + piece;
    } else if (!piece.empty()) {
      ports.push_back(piece);
    }
  }
  return ports;
}

}  // namespace flowsieve
