#include "daemon/dataplane/eal.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include <fmt/core.h>
#include <net/if.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_pci.h>

#include "daemon/posix.h"

namespace flowsieve {
namespace {

bool has_free_huge_pages() {
  std::ifstream memory("/proc/meminfo");
  std::string word;
  while (memory >> word && word != "HugePages_Free:") continue;
  return memory >> word && word != "0";
}

// Without huge pages this is address space, and costs memory only as it is used.
std::size_t megabytes_for(const DataplaneOptions& options) {
  const std::size_t each_port = 64 + 64 * options.workers + options.extra_buffers / 240;
  return 64 + options.inputs.size() * each_port;
}

std::vector<std::string> eal_arguments(const DataplaneOptions& options) {
  std::vector<std::string> words{"flowsieved", "--no-telemetry", "--log-level=*:error",
                                 fmt::format("--lcores=0@{}", sched_getcpu())};
  bool pci = false;
  for (const std::string& port : options.inputs) {
    if (options.attachment == Attachment::kRead) break;
    const PortKind kind = kind_of_port(port);
    if (kind == PortKind::kPci) words.push_back("--allow=" + port);
    if (kind == PortKind::kVirtual) words.push_back("--vdev=" + port);
    pci |= kind == PortKind::kPci;
  }
  if (!pci) words.emplace_back("--no-pci");
  if (pci && has_free_huge_pages()) {
    words.emplace_back("--in-memory");
  } else {
    words.insert(words.end(), {"--no-huge", "--no-shconf", "--iova-mode=va", "-m",
                               std::to_string(megabytes_for(options))});
  }
  words.insert(words.end(), options.eal.begin(), options.eal.end());
  return words;
}

}  // namespace

PortKind kind_of_port(const std::string& name) {
  if (if_nametoindex(name.c_str()) != 0) return PortKind::kInterface;
  if (name.starts_with("net_") || name.starts_with("eth_")) return PortKind::kVirtual;
  rte_pci_addr address{};
  const bool pci = rte_pci_addr_parse(device_of(name).c_str(), &address) == 0;
  return pci ? PortKind::kPci : PortKind::kInterface;
}

Eal::Eal(const DataplaneOptions& options) {
  std::vector<std::string> words = eal_arguments(options);
  std::vector<char*> arguments;
  std::ranges::transform(words, std::back_inserter(arguments), [](auto& w) { return w.data(); });
  const int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);

  // DPDK pins its caller, and threads that are made later would inherit that.
  cpu_set_t cpus;
  checked(sched_getaffinity(0, sizeof cpus, &cpus), "sched_getaffinity");
  rte_openlog_stream(stderr);
  if (rte_eal_init(count, arguments.data()) < 0) {
    throw std::runtime_error(
        fmt::format("DPDK cannot start: {}; check the ports' names, that their drivers "
                    "(librte-net-*) are installed, and dataplane.eal",
                    rte_strerror(rte_errno)));
  }
  checked(sched_setaffinity(0, sizeof cpus, &cpus), "sched_setaffinity");
}

Eal::~Eal() { rte_eal_cleanup(); }

DpdkThread::DpdkThread(const std::string& name) {
  pthread_setname_np(pthread_self(), name.c_str());
  rte_thread_register();  // fails only past DPDK's count of cores, which kMaxWorkers stays below
}

DpdkThread::~DpdkThread() { rte_thread_unregister(); }

}  // namespace flowsieve
