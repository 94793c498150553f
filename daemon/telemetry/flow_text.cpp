#include "daemon/telemetry/flow_text.h"

#include <algorithm>
#include <cmath>

#include <arpa/inet.h>

namespace flowsieve {

void RowText::put(const Address& address) {
  const auto& bytes = address.bytes;
  if (address.is_ipv4()) {
    add(bytes[12], '.', bytes[13], '.', bytes[14], '.', bytes[15]);
  } else {
    end_ += std::strlen(inet_ntop(AF_INET6, bytes.data(), end_, INET6_ADDRSTRLEN));
  }
}

void RowText::put_digits(std::int64_t number, int width) {
  for (int place = width - 1; place >= 0; --place, number /= 10) {
    end_[place] = static_cast<char>('0' + number % 10);
  }
  end_ += width;
}

void RowText::put(Seconds seconds) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(seconds.time);
  add(whole.time_since_epoch().count(), '.');
  put_digits((seconds.time - whole).count(), 6);
}

void RowText::put(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const auto field = [&](std::int64_t number, int width, char after) {
    put_digits(number, width);
    put(after);
  };
  field(static_cast<int>(date.year()), 4, '-');
  field(static_cast<unsigned>(date.month()), 2, '-');
  field(static_cast<unsigned>(date.day()), 2, 'T');
  field(clock.hours().count(), 2, ':');
  field(clock.minutes().count(), 2, ':');
  field(clock.seconds().count(), 2, '.');
  field(clock.subseconds().count(), 6, '+');
  put("0000");
}

// Four decimals: instruction sets round differently below that.
void RowText::put(float score) {
  constexpr double kGreatest = 1e9;
  const double bounded = std::isnan(score) ? 0 : std::clamp<double>(score, -kGreatest, kGreatest);
  const std::int64_t scaled = std::llround(bounded * 10'000);
  if (scaled < 0) put('-');
  add(std::abs(scaled) / 10'000, '.');
  put_digits(std::abs(scaled) % 10'000, 4);
}

void add_flow_columns(RowText& row, const Flow& flow) {
  const Endpoint client = flow.client();
  const Endpoint server = flow.server();
  row.add(name_of(flow.key.protocol), ',', client.address, ',', client.port, ',', server.address,
          ',', server.port, ',', flow.packets(), ',', flow.bytes());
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
