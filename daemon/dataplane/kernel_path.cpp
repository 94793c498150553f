#include "daemon/dataplane/kernel_path.h"

#include <atomic>
#include <cstddef>
#include <stdexcept>

#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <linux/if_link.h>
#include <sys/mman.h>

#include "daemon/dataplane/bpf_assembly.h"

namespace flowsieve {
namespace {

// `tc filter del dev NAME ingress pref 49000` removes the kernel's path.
constexpr std::uint32_t kFilterPreference = 49000;

Descriptor make_map(bpf_map_type type, const char* name, std::uint32_t value_size,
                    std::uint32_t entries, std::uint32_t flags = 0) {
  const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
  return Descriptor(
      checked(bpf_map_create(type, name, sizeof(std::uint32_t), value_size, entries, &options),
              "cannot make a BPF map"));
}

// In the driver if that can do it, and otherwise just behind it.
Descriptor attach(const Descriptor& program, const Interface& interface) {
  for (const std::uint32_t place : {XDP_FLAGS_DRV_MODE, XDP_FLAGS_SKB_MODE}) {
    const bpf_link_create_opts options{.sz = sizeof options, .flags = place};
    const int link = bpf_link_create(program.get(), interface.index, BPF_XDP, &options);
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

  code.load64(kArg1, kLeaseOfQueue, offsetof(Lease, ended));
  code.return_unless_zero(kArg1, XDP_PASS);
  code.call(BPF_FUNC_ktime_get_ns);
  code.load64(kArg1, kLeaseOfQueue, offsetof(Lease, until));
  code.return_if_zero(kArg1, XDP_PASS);
  code.if_greater(kResult, kArg1, [&] {
    code.set(kArg1, 1);
    code.add_atomically(kLeaseOfQueue, offsetof(Lease, bypassed), kArg1);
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

void install_kernel_path(const Interface& from, const Interface& to) {
  Assembly code;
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
}

Diversion::Diversion(const Interface& interface, bool jumbo) {
  libbpf_set_print(nullptr);  // every failure is reported from here
  const unsigned queues = interface.queues;
  sockets_ = make_map(BPF_MAP_TYPE_XSKMAP, "flowsieve_xsks", sizeof(int), queues);
  lease_map_ =
      make_map(BPF_MAP_TYPE_ARRAY, "flowsieve_lease", sizeof(Lease), queues, BPF_F_MMAPABLE);
  const Descriptor program =
      diversion_program(lease_map_, sockets_)
          .load(BPF_PROG_TYPE_XDP, "flowsieve", jumbo ? BPF_F_XDP_HAS_FRAGS : 0);
  attachment_ = attach(program, interface);
  void* shared = mmap(nullptr, queues * sizeof(Lease), PROT_READ | PROT_WRITE, MAP_SHARED,
                      lease_map_.get(), 0);
  checked(shared == MAP_FAILED ? -1 : 0, "cannot map the leases");
  leases_ = {static_cast<Lease*>(shared), queues};
}

Diversion::~Diversion() { munmap(leases_.data(), leases_.size_bytes()); }

void Diversion::connect(unsigned queue, int socket) const {
  checked(bpf_map_update_elem(sockets_.get(), &queue, &socket, BPF_ANY),
          "cannot give an AF_XDP socket to its program");
}

// The program reads this cache line for every frame, so it is written only when it changes.
void Diversion::renew(unsigned queue, Instant from) const {
  const std::uint64_t until = std::chrono::nanoseconds((from + kLease).time_since_epoch()).count();
  const std::atomic_ref lease(leases_[queue].until);
  if (lease.load(std::memory_order_relaxed) != until) lease.store(until, std::memory_order_relaxed);
}

void Diversion::end() const {
  for (Lease& lease : leases_) std::atomic_ref(lease.ended).store(1);
}

std::uint64_t Diversion::bypassed() const {
  std::uint64_t sum = 0;
  for (Lease& lease : leases_) sum += std::atomic_ref(lease.bypassed).load();
  return sum;
}

}  // namespace flowsieve
