// Applies the policy to one worker's packets. It is all inline, since every packet comes by.
#pragma once

#include <algorithm>
#include <optional>

#include "core/packet/datagram_table.h"
#include "core/policy/dscp.h"
#include "daemon/dataplane/limiter.h"
#include "daemon/dataplane/ports/buffers.h"
#include "daemon/dataplane/reports.h"

namespace flowsieve {

class Enforcer {
 public:
  Enforcer(unsigned worker, bool bridging, WorkerCounters& counters)
      : worker_(worker), bridging_(bridging), counters_(counters) {}

  void use(const Policy& policy, const Limiters& limiters) {
    policy_ = &policy;
    limiters_ = &limiters;
  }

  // Marks the packet, or says why it must be dropped.
  std::optional<Drop> apply(const Outcome& outcome, rte_mbuf* mbuf, Instant now) {
    const Packet& packet = outcome.packet;
    if (outcome.skip) [[unlikely]] {
      if (outcome.skip == Skip::kLaterFragment) return follow_first_fragment(packet, mbuf, now);
      if (packet.datagram != 0) datagrams_.put(packet.datagram, {});
      return std::nullopt;
    }
    const ClassId id = outcome.verdict.class_id;
    const Action action =
        policy_->action_for(outcome.verdict, outcome.model, packet.key, outcome.vlan);
    const auto side =
        static_cast<std::uint8_t>(bridging_ ? mbuf->port : index_of(outcome.direction));
    // A first fragment is charged for the whole datagram, if its header gives that size.
    const std::uint32_t size = std::max(mbuf->pkt_len + outcome.extra_bytes(),
                                        packet.datagram != 0 ? packet.payload_size : 0);
    std::optional<Drop> drop;
    switch (action) {
      case Action::kPass: break;
      case Action::kMark: mark(packet, mbuf, id, 1 + outcome.extra_packets); break;
      case Action::kDrop: drop = Drop::kPolicy; break;
      case Action::kLimit:
        if (!limiters_->of(id, side).admit(worker_, size, now)) drop = Drop::kRateLimit;
    }
    if (drop) counters_.classes[index_of(id)].dropped += 1 + outcome.extra_packets;
    if (packet.datagram != 0) [[unlikely]] {
      datagrams_.put(packet.datagram,
                     {now + kFragmentTimeout, size, mbuf->pkt_len, id, action, side, drop});
    }
    return drop;
  }

 private:
  // Senders reuse the ids of datagrams, so an older one may belong to another.
  static constexpr Duration kFragmentTimeout = std::chrono::seconds{2};

  // Twice the largest datagram, which leaves room for the headers of small fragments.
  static constexpr std::uint32_t kLargestDatagram = 128 << 10;

  // What became of a first fragment.
  struct Datagram {
    Instant until;
    std::uint32_t paid = 0;  // bytes, to the limiter
    std::uint32_t seen = 0;
    ClassId class_id{};
    Action action = Action::kPass;
    std::uint8_t side = 0;
    std::optional<Drop> drop;
  };

  void mark(const Packet& packet, rte_mbuf* mbuf, ClassId id, unsigned packets) {
    set_dscp(data_of(mbuf) + packet.outer_ip_offset, policy_->treatment_of(id).dscp);
    counters_.marked += packets;
  }

  [[gnu::noinline]] std::optional<Drop> follow_first_fragment(const Packet& packet, rte_mbuf* mbuf,
                                                              Instant now) {
    Datagram* first = datagrams_.find(packet.datagram);
    if (first == nullptr || now > first->until || first->action == Action::kPass)
      return std::nullopt;
    first->seen += mbuf->pkt_len;
    if (first->action == Action::kLimit && first->seen > kLargestDatagram)
      first->drop = Drop::kRateLimit;
    if (first->drop) {
      ++counters_.classes[index_of(first->class_id)].dropped;
      return first->drop;
    }
    // After a reload, the class may no longer have a mark or a limiter.
    if (policy_->action_of(first->class_id) != first->action) return std::nullopt;
    if (first->action == Action::kMark) {
      mark(packet, mbuf, first->class_id, 1);
    } else if (first->seen > first->paid) {
      limiters_->of(first->class_id, first->side).charge(worker_, first->seen - first->paid);
      first->paid = first->seen;
    }
    return std::nullopt;
  }

  const unsigned worker_;
  const bool bridging_;
  WorkerCounters& counters_;
  const Policy* policy_ = nullptr;
  const Limiters* limiters_ = nullptr;
  DatagramTable<Datagram> datagrams_;
};

}  // namespace flowsieve
