#include "daemon/dataplane/kernel_path.h"

#include <atomic>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <linux/if_link.h>
#include <sys/mman.h>

namespace flowsieve {
namespace {

// `tc filter del dev NAME ingress pref 49000` removes the kernel's path.
constexpr std::uint32_t kFilterPreference = 49000;

// The few BPF instructions that the two programs need, which spares the build a second compiler.
class Assembly {
 public:
  enum Register : std::uint8_t { kResult, kArg1, kArg2, kArg3, kSaved1 = 6, kSaved2, kStack = 10 };

  void set(Register to, std::int32_t value) { add(BPF_ALU64 | BPF_MOV, to, {}, 0, value); }
  void copy(Register to, Register from) { add(BPF_ALU64 | BPF_MOV | BPF_X, to, from); }
  void increase(Register to, std::int32_t by) { add(BPF_ALU64, to, {}, 0, by); }
  void set_map(Register to, const Descriptor& map) {
    add(BPF_DW, to, Register{BPF_PSEUDO_MAP_FD}, 0, map.get());
    add(0);
  }
  void load32(Register to, Register base, std::int16_t at) { add(BPF_LDX | BPF_MEM, to, base, at); }
  void load64(Register to, Register base, std::int16_t at) {
    add(BPF_LDX | BPF_MEM | BPF_DW, to, base, at);
  }
  void store32(Register base, std::int16_t at, Register from) {
    add(BPF_STX | BPF_MEM, base, from, at);
  }
  void add_atomically(Register base, std::int16_t at, Register amount) {
    add(BPF_STX | BPF_ATOMIC | BPF_DW, base, amount, at);
  }
  void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, {}, {}, 0, helper); }
  void leave() { add(BPF_JMP | BPF_EXIT); }

  void return_if_zero(Register value, std::int32_t result) {
    add(BPF_JMP | BPF_JNE, value, {}, 2);
    return_value(result);
  }
  void return_unless_zero(Register value, std::int32_t result) {
    add(BPF_JMP | BPF_JEQ, value, {}, 2);
    return_value(result);
  }
  void return_value(std::int32_t result) {
    set(kResult, result);
    leave();
  }

  template <typename Body>
  void if_greater(Register left, Register right, Body body) {
    const std::size_t jump = code_.size();
    add(BPF_JMP | BPF_JLE | BPF_X, left, right);
    body();
    code_[jump].off = static_cast<std::int16_t>(code_.size() - jump - 1);
  }

  Descriptor load(bpf_prog_type type, const char* name, std::uint32_t flags = 0) const {
    const bpf_prog_load_opts options{
        .sz = sizeof options,
        .expected_attach_type = type == BPF_PROG_TYPE_XDP ? BPF_XDP : bpf_attach_type{},
        .prog_flags = flags};
    return Descriptor(
        checked(bpf_prog_load(type, name, "Apache-2.0", code_.data(), code_.size(), &options),
                fmt::format("the kernel refuses the BPF program {}", name)));
  }

 private:
  void add(unsigned operation, Register to = {}, Register from = {}, std::int16_t offset = 0,
           std::int32_t value = 0) {
    code_.push_back({static_cast<std::uint8_t>(operation), to, from, offset, value});
  }

  std::vector<bpf_insn> code_;
};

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

}  // namespace

struct DiversionProgram : Assembly {
  explicit DiversionProgram(const Diversion& maps) {
    using Lease = Diversion::Lease;
    constexpr Register kQueue = kSaved1;
    constexpr Register kLeaseOfQueue = kSaved2;

    load32(kQueue, kArg1, offsetof(xdp_md, rx_queue_index));
    store32(kStack, -4, kQueue);
    set_map(kArg1, maps.lease_map_);
    copy(kArg2, kStack);
    increase(kArg2, -4);
    call(BPF_FUNC_map_lookup_elem);
    return_if_zero(kResult, XDP_PASS);
    copy(kLeaseOfQueue, kResult);

    load64(kArg1, kLeaseOfQueue, offsetof(Lease, ended));
    return_unless_zero(kArg1, XDP_PASS);
    call(BPF_FUNC_ktime_get_ns);
    load64(kArg1, kLeaseOfQueue, offsetof(Lease, until));
    return_if_zero(kArg1, XDP_PASS);
    if_greater(kResult, kArg1, [&] {
      set(kArg1, 1);
      add_atomically(kLeaseOfQueue, offsetof(Lease, bypassed), kArg1);
      return_value(XDP_PASS);
    });

    set_map(kArg1, maps.sockets_);
    copy(kArg2, kQueue);
    set(kArg3, XDP_PASS);  // the result if the socket is gone
    call(BPF_FUNC_redirect_map);
    leave();
  }
};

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
      DiversionProgram(*this).load(BPF_PROG_TYPE_XDP, "flowsieve", jumbo ? BPF_F_XDP_HAS_FRAGS : 0);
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

void Diversion::renew(unsigned queue, Instant now) const {
  // The program reads this line for every frame, so it is written only once in a while.
  constexpr std::uint64_t kRenewalPeriod = 1'000'000;
  const std::uint64_t until = std::chrono::nanoseconds((now + kLease).time_since_epoch()).count();
  const std::atomic_ref lease(leases_[queue].until);
  if (until - lease.load(std::memory_order_relaxed) > kRenewalPeriod) {
    lease.store(until, std::memory_order_relaxed);
  }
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
