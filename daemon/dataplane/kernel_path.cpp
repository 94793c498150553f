#include "daemon/dataplane/kernel_path.h"

#include <atomic>
#include <cstddef>
#include <stdexcept>

#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <linux/if_link.h>

#include "daemon/dataplane/bpf_assembly.h"

namespace flowsieve {
namespace {

// A queue's record, shared with the XDP program.
struct alignas(64) Lease {
  std::uint64_t until;  // nanoseconds on the steady clock; 0 before the first renewal
  std::uint32_t ended;
  std::uint32_t wanted;  // a frame came while it was not in force
};

Descriptor make_map(bpf_map_type type, const char* name, std::uint32_t value_size,
                    std::uint32_t entries, std::uint32_t flags = 0) {
  libbpf_set_print(nullptr);  // every failure is reported from here
  const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
  return Descriptor(
      checked(bpf_map_create(type, name, sizeof(std::uint32_t), value_size, entries, &options),
              "cannot make a BPF map"));
}

// In the driver if that can do it, and otherwise just behind it.
Descriptor attach(const Descriptor& program, const Interface& interface, bool& generic) {
  for (const std::uint32_t place : {XDP_FLAGS_DRV_MODE, XDP_FLAGS_SKB_MODE}) {
    const bpf_link_create_opts options{.sz = sizeof options, .flags = place};
    const int link = bpf_link_create(program.get(), interface.index, BPF_XDP, &options);
    generic = place == XDP_FLAGS_SKB_MODE;
    if (link >= 0) return Descriptor(link);
    if (errno == EBUSY || errno == EEXIST) {
      throw std::runtime_error(fmt::format(
          "{0} already has an XDP program: stop the flowsieved or other program that uses it "
          "('ip link show {0}' names it)",
          interface.name));
    }
  }
  throw std::system_error(errno, std::generic_category(), "cannot attach XDP to " + interface.name);
}

Assembly diversion_program(const Descriptor& leases, const Descriptor& sockets) {
  using enum Assembly::Register;
  constexpr auto kQueue = kSaved1;
  constexpr auto kLeaseOfQueue = kSaved2;
  Assembly code;

  code.load32(kQueue, kArg1, offsetof(xdp_md, rx_queue_index));
  code.store32(kStack, -4, kQueue);
  code.set_map(kArg1, leases);
  code.copy(kArg2, kStack);
  code.increase(kArg2, -4);
  code.call(BPF_FUNC_map_lookup_elem);
  code.return_if_zero(kResult, XDP_PASS);
  code.copy(kLeaseOfQueue, kResult);

  code.load32(kArg1, kLeaseOfQueue, offsetof(Lease, ended));
  code.return_unless_zero(kArg1, XDP_PASS);
  code.call(BPF_FUNC_ktime_get_ns);
  code.load64(kArg1, kLeaseOfQueue, offsetof(Lease, until));
  code.if_greater(kResult, kArg1, [&] {
    code.set(kArg1, 1);
    code.store32(kLeaseOfQueue, offsetof(Lease, wanted), kArg1);
    code.return_value(XDP_PASS);
  });

  code.set_map(kArg1, sockets);
  code.copy(kArg2, kQueue);
  code.set(kArg3, XDP_PASS);  // the result if the socket is gone
  code.call(BPF_FUNC_redirect_map);
  code.leave();
  return code;
}

}  // namespace

Descriptor install_kernel_path(const Interface& from, const Interface& to) {
  Descriptor count =
      make_map(BPF_MAP_TYPE_ARRAY, "flowsieve_count", sizeof(std::uint64_t), 1, BPF_F_MMAPABLE);
  Assembly code;
  code.set_to_value_of(Assembly::kArg1, count);
  code.set(Assembly::kArg2, 1);
  code.add_atomically(Assembly::kArg1, 0, Assembly::kArg2);
  code.set(Assembly::kArg1, to.index);
  code.set(Assembly::kArg2, 0);
  code.call(BPF_FUNC_redirect);
  code.leave();
  const Descriptor program = code.load(BPF_PROG_TYPE_SCHED_CLS, "flowsieve_wire");

  bpf_tc_hook hook{.sz = sizeof hook, .ifindex = from.index, .attach_point = BPF_TC_INGRESS};
  bpf_tc_opts filter{.sz = sizeof filter,
                     .prog_fd = program.get(),
                     .flags = BPF_TC_F_REPLACE,
                     .handle = 1,
                     .priority = kFilterPreference};
  bpf_tc_hook_create(&hook);  // fails if it is there already
  checked(bpf_tc_attach(&hook, &filter),
          fmt::format("cannot add the tc filter that keeps {} forwarding without the daemon (it "
                      "takes the kernel's sch_ingress and cls_bpf)",
                      from.name));
  return count;
}

void remove_kernel_path(int from_index) {
  const bpf_tc_hook hook{.sz = sizeof hook, .ifindex = from_index, .attach_point = BPF_TC_INGRESS};
  const bpf_tc_opts filter{.sz = sizeof filter, .handle = 1, .priority = kFilterPreference};
  bpf_tc_detach(&hook, &filter);  // fails if the interface is gone
}

std::uint64_t BypassCounter::read() const {
  return std::atomic_ref(*count_.at<std::uint64_t>()).load();
}

Diversion::Diversion(const Interface& interface, bool jumbo)
    : sockets(make_map(BPF_MAP_TYPE_XSKMAP, "flowsieve_xsks", sizeof(int), kMaxQueues)),
      leases(make_map(BPF_MAP_TYPE_ARRAY, "flowsieve_lease", sizeof(Lease), kMaxQueues,
                      BPF_F_MMAPABLE)) {
  const Descriptor program =
      diversion_program(leases, sockets)
          .load(BPF_PROG_TYPE_XDP, "flowsieve", jumbo ? BPF_F_XDP_HAS_FRAGS : 0);
  attachment = attach(program, interface, generic);
}

void Diversion::connect(unsigned queue, const Descriptor& socket) const {
  const int number = socket.get();
  checked(bpf_map_update_elem(sockets.get(), &queue, &number, BPF_ANY),
          "cannot give an AF_XDP socket to its program");
}

Leases::Leases(const Descriptor& map) : memory_(map, kMaxQueues * sizeof(Lease)) {}

// The program reads this cache line for every frame, so it is written only when it changes.
void Leases::renew(unsigned queue, Instant from) const {
  const std::uint64_t until = std::chrono::nanoseconds((from + kLease).time_since_epoch()).count();
  const std::atomic_ref lease(memory_.at<Lease>()[queue].until);
  if (lease.load(std::memory_order_relaxed) != until) lease.store(until, std::memory_order_relaxed);
}

void Leases::end() const {
  for (Lease& lease : std::span(memory_.at<Lease>(), kMaxQueues))
    std::atomic_ref(lease.ended).store(1);
}

unsigned Leases::queues_wanted() const {
  unsigned count = kMaxQueues;
  while (count > 0 && std::atomic_ref(memory_.at<Lease>()[count - 1].wanted).load() == 0) --count;
  return count;
}

}  // namespace flowsieve
