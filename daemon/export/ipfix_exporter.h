#pragma once

#include <atomic>
#include <unordered_map>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>

#include "daemon/export/publisher.h"

namespace flowsieve {

struct IpfixRecord;
class IpfixEncoder;

// Sends flows to a collector over UDP, from the publisher's thread. It never waits for the network.
// docs/fleet.md lists the fields.
class IpfixExporter final : public EventListener {
 public:
  // `identity` tells this exporter from others, and gives the observation domain.
  IpfixExporter(const Endpoint& collector, std::string_view identity);
  ~IpfixExporter() override;

  void on_events(std::span<const FlowEvent> events, const NameTable& names) override;

  // For any thread. Where no traffic sets the pace, as in a replay or at a stop, a whole table's
  // records would come faster than a collector reads them.
  void pace() { paced_ = true; }

  // Records. The lost ones are among those sent.
  std::uint64_t sent() const { return records_; }
  std::uint64_t lost() const { return lost_; }

 private:
  using Clock = std::chrono::steady_clock;

  // What a long flow's interim records have covered.
  struct Covered {
    std::array<Traffic, 2> traffic;
    Time until;
    Clock::time_point updated;
  };

  void export_flow(const FlowEvent& event, std::string_view class_name);
  void add(const IpfixRecord& record);
  void flush();
  void send_message(std::span<const std::uint8_t> message, std::uint64_t records);
  boost::system::error_code transmit(std::span<const std::uint8_t> message);
  boost::system::error_code take_socket_error();
  void note_outcome(boost::system::error_code error);

  const Endpoint collector_;
  boost::asio::io_context io_;  // never run: no call on the socket waits
  boost::asio::ip::udp::socket socket_{io_};
  boost::asio::ip::udp::endpoint address_;
  bool connected_ = false;
  std::unique_ptr<IpfixEncoder> encoder_;
  std::unordered_map<std::uint64_t, Covered> covered_;  // by flow id
  Clock::time_point now_;
  Clock::time_point templates_due_;
  Clock::time_point cleaning_due_;
  Clock::time_point warning_due_;
  std::uint64_t messages_ = 0;
  std::uint64_t in_message_ = 0;   // records
  std::uint64_t unconfirmed_ = 0;  // those of the last message, whose refusal may be on its way
  std::atomic<bool> paced_ = false;
  std::atomic<std::uint64_t> records_ = 0;
  std::atomic<std::uint64_t> lost_ = 0;
};

}  // namespace flowsieve
