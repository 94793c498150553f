#include "daemon/dataplane/ports/xdp/kernel_path.h"

#include <memory>
#include <stdexcept>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_link.h>

// The build compiles kernel_path.bpf.c into the file that FLOWSIEVE_BPF_OBJECT names.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "flowsieve_bpf_object: .incbin \"" FLOWSIEVE_BPF_OBJECT
    "\"\n"
    "1: .balign 8\n"
    "flowsieve_bpf_object_size: .quad 1b - flowsieve_bpf_object\n"
    ".popsection");
extern "C" const char flowsieve_bpf_object[];  // NOLINT(modernize-avoid-c-arrays)
extern "C" const std::uint64_t flowsieve_bpf_object_size;

namespace flowsieve {
namespace {

// One program of kernel_path.bpf.c. Its maps, and whatever it is attached to, outlast this.
class BpfProgram {
 public:
  explicit BpfProgram(const char* name) {
    libbpf_set_print(nullptr);  // every failure is reported from here
    object_.reset(bpf_object__open_mem(flowsieve_bpf_object, flowsieve_bpf_object_size, nullptr));
    checked(object_ ? 0 : -1, "cannot read the BPF programs");
    program_ = bpf_object__find_program_by_name(object_.get(), name);
    for (bpf_program* each = nullptr;
         (each = bpf_object__next_program(object_.get(), each)) != nullptr;)
      bpf_program__set_autoload(each, each == program_);
  }

  void set_other_interface(int index) {
    checked(bpf_map__set_initial_value(find_map(".rodata"), &index, sizeof index),
            "cannot set up the BPF programs");
  }

  // Returns the program's descriptor, which stays with this.
  int load(std::uint32_t flags = 0) {
    bpf_program__set_flags(program_, flags);
    checked(bpf_object__load(object_.get()),
            fmt::format("the kernel refuses the BPF program {}", bpf_program__name(program_)));
    return bpf_program__fd(program_);
  }

  Descriptor map(const char* name) const {
    return Descriptor(
        checked(fcntl(bpf_map__fd(find_map(name)), F_DUPFD_CLOEXEC, 0), "cannot make a BPF map"));
  }

 private:
  bpf_map* find_map(const char* name) const {
    return bpf_object__find_map_by_name(object_.get(), name);
  }

  std::unique_ptr<bpf_object, ReleaseWith<bpf_object__close>> object_;
  bpf_program* program_ = nullptr;
};

// In the driver if that can run the program, and otherwise as generic XDP.
Descriptor attach(int program, const Interface& interface, bool& generic) {
  for (const std::uint32_t place : {XDP_FLAGS_DRV_MODE, XDP_FLAGS_SKB_MODE}) {
    const bpf_link_create_opts options{.sz = sizeof options, .flags = place};
    const int link = bpf_link_create(program, interface.index, BPF_XDP, &options);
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

}  // namespace

Descriptor install_kernel_path(const Interface& from, const Interface& to) {
  BpfProgram program("flowsieve_wire");
  program.set_other_interface(to.index);
  bpf_tc_hook hook{.sz = sizeof hook, .ifindex = from.index, .attach_point = BPF_TC_INGRESS};
  bpf_tc_opts filter{.sz = sizeof filter,
                     .prog_fd = program.load(),
                     .flags = BPF_TC_F_REPLACE,
                     .handle = 1,
                     .priority = kFilterPreference};
  bpf_tc_hook_create(&hook);  // fails if it is there already
  checked(bpf_tc_attach(&hook, &filter),
          fmt::format("cannot add the tc filter that keeps {} forwarding without the daemon (it "
                      "takes the kernel's sch_ingress and cls_bpf)",
                      from.name));
  return program.map("flowsieve_count");
}

void remove_kernel_path(int from_index) {
  const bpf_tc_hook hook{.sz = sizeof hook, .ifindex = from_index, .attach_point = BPF_TC_INGRESS};
  const bpf_tc_opts filter{.sz = sizeof filter, .handle = 1, .priority = kFilterPreference};
  bpf_tc_detach(&hook, &filter);  // fails if the interface is gone
}

XdpProgram::XdpProgram(const Interface& interface, bool jumbo) {
  BpfProgram program("flowsieve");
  attachment = attach(program.load(jumbo ? BPF_F_XDP_HAS_FRAGS : 0), interface, generic);
  sockets = program.map("flowsieve_xsks");
  leases = program.map("flowsieve_lease");
}

void XdpProgram::connect(unsigned queue, const Descriptor& socket) const {
  const int number = socket.get();
  checked(bpf_map_update_elem(sockets.get(), &queue, &number, BPF_ANY),
          "cannot give an AF_XDP socket to its program");
}

}  // namespace flowsieve
