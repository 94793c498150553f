// The two programs that each interface of a bridge gets; see kernel_path.h. `ip link` and `tc` show
// their names.
#include <linux/bpf.h>
// It needs the types of the one above.
#include <bpf/bpf_helpers.h>

#include "daemon/dataplane/ports/xdp/lease.h"

const char program_license[] SEC("license") = "Apache-2.0";

struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __uint(max_entries, kMaxQueues);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(int));
} flowsieve_xsks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, kMaxQueues);
  __type(key, __u32);
  __type(value, struct Lease);
} flowsieve_lease SEC(".maps");

// Takes a frame to its queue's socket, or passes it on to the filter below.
SEC("xdp")
int flowsieve(const struct xdp_md* frame) {
  const __u32 queue = frame->rx_queue_index;
  struct Lease* lease = bpf_map_lookup_elem(&flowsieve_lease, &queue);
  if (!lease || lease->ended) return XDP_PASS;
  if (bpf_ktime_get_ns() > lease->until) {
    lease->wanted = 1;
    return XDP_PASS;
  }
  return bpf_redirect_map(&flowsieve_xsks, queue, XDP_PASS);  // passes it if the socket is gone
}

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} flowsieve_count SEC(".maps");

// Set before loading. It is in no map that the daemon gets, so the daemon cannot change it.
const volatile int other_interface = 0;

// Counts a frame, and sends it out of the other interface.
SEC("tc")
int flowsieve_wire() {
  const __u32 only = 0;
  __u64* count = bpf_map_lookup_elem(&flowsieve_count, &only);
  if (count) __sync_fetch_and_add(count, 1);
  return bpf_redirect(other_interface, 0);
}
