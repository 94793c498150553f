#include "io/events/flow_text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <span>

#include <boost/endian/conversion.hpp>

namespace flowsieve {

namespace {

// Branches on a number's length are mispredicted so often that they cost more than the digits.
struct Octet {
  std::array<char, 3> digits;
  std::uint8_t length;
};

constexpr auto kOctets = [] {
  std::array<Octet, 256> octets{};
  for (int value = 0; value < 256; ++value) {
    Octet& octet = octets[value];
    for (const int place : {100, 10, 1}) {
      if (value >= place || place == 1)
        octet.digits[octet.length++] = static_cast<char>('0' + value / place % 10);
    }
  }
  return octets;
}();

}  // namespace

// Defaulted in the class, it would have `RowText()` clear the whole buffer first.
RowText::RowText() = default;

void RowText::put(const Address& address) {
  if (address.is_ipv4()) return put_dotted(address);
  put_groups(address);
}

// As inet_ntop writes them.
void RowText::put_groups(const Address& address) {
  constexpr int kGroups = 8;
  const auto group = [&](std::size_t at) {
    return boost::endian::load_big_u16(&address.bytes[2 * at]);
  };
  unsigned zeros = 0;
  for (int at = 0; at < kGroups; ++at) zeros |= unsigned{group(at) == 0} << at;
  int gap = kGroups;  // the first of the longest runs of two or more
  int gap_length = 1;
  for (unsigned runs = zeros & zeros >> 1; runs != 0; runs &= runs >> 1, ++gap_length)
    gap = std::countr_zero(runs);

  for (int at = 0; at < kGroups; ++at) {
    if (at == gap) {
      put(at == 0 ? "::" : ":");
      at += gap_length - 1;
      if (gap == 0 && gap_length == 6) return put_dotted(address);
    } else {
      end_ = std::to_chars(end_, end_ + 4, group(at), 16).ptr;
      if (at + 1 < kGroups) put(':');
    }
  }
}

void RowText::put_dotted(const Address& address) {
  char* out = end_;
  for (const std::uint8_t value : std::span(address.bytes).last<4>()) {
    std::memcpy(out, &kOctets[value], sizeof(Octet));
    out += kOctets[value].length;
    *out++ = '.';
  }
  end_ = out - 1;
}

template <int Width>
void RowText::put_digits(std::int64_t number) {
  char* const out = end_;
  auto rest = static_cast<std::uint32_t>(number);
#pragma GCC unroll 6
  for (int place = Width - 1; place >= 0; --place, rest /= 10)
    out[place] = static_cast<char>('0' + rest % 10);
  end_ = out + Width;
}

void RowText::put(Seconds seconds) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(seconds.time);
  add(whole.time_since_epoch().count(), '.');
  put_digits<6>((seconds.time - whole).count());
}

void RowText::put(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const auto two_digits = [&](char before, std::int64_t number) {
    put(before);
    put_digits<2>(number);
  };
  put_digits<4>(static_cast<int>(date.year()));
  two_digits('-', static_cast<unsigned>(date.month()));
  two_digits('-', static_cast<unsigned>(date.day()));
  two_digits('T', clock.hours().count());
  two_digits(':', clock.minutes().count());
  two_digits(':', clock.seconds().count());
  put('.');
  put_digits<6>(clock.subseconds().count());
  put("+0000");
}

// Four decimals: instruction sets round differently below that.
void RowText::put(float score) {
  constexpr double kGreatest = 1e9;
  const double bounded = std::isnan(score) ? 0 : std::clamp<double>(score, -kGreatest, kGreatest);
  const std::int64_t scaled = std::llround(bounded * 10'000);
  if (scaled < 0) put('-');
  add(std::abs(scaled) / 10'000, '.');
  put_digits<4>(std::abs(scaled) % 10'000);
}

std::string to_string(const Address& address) { return std::string(RowText().add(address).view()); }

std::string to_string(const Endpoint& endpoint) {
  RowText text;
  if (endpoint.address.is_ipv4()) {
    text.add(endpoint.address, ':', endpoint.port);
  } else {
    text.add('[', endpoint.address, "]:", endpoint.port);
  }
  return std::string(text.view());
}

}  // namespace flowsieve
