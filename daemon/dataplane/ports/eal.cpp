#include "daemon/dataplane/ports/eal.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>
#include <net/if.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_pci.h>
#include <rte_vfio.h>

#include "daemon/dataplane/ports/buffers.h"
#include "daemon/journal/journal.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

std::optional<rte_pci_addr> pci_address_of(const std::string& port) {
  rte_pci_addr address{};
  if (rte_pci_addr_parse(device_of(port).c_str(), &address) != 0) return std::nullopt;
  return address;
}

std::size_t number_in(const std::filesystem::path& file) {
  std::size_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

// Each size of page has a folder, such as hugepages-2048kB. Reserved pages are among the free ones.
std::size_t free_huge_megabytes() {
  std::size_t kilobytes = 0;
  std::error_code none;
  for (const auto& folder : std::filesystem::directory_iterator("/sys/kernel/mm/hugepages", none)) {
    const std::string name = folder.path().filename();
    const std::size_t free = number_in(folder.path() / "free_hugepages");
    const std::size_t reserved = std::min(free, number_in(folder.path() / "resv_hugepages"));
    kilobytes += (free - reserved) * std::stoul(name.substr(name.find('-') + 1));
  }
  return kilobytes / 1024;
}

std::size_t most_buffers_of_a_port(const PortOptions& options) {
  return options.workers * (kMostReceiveBuffers + kTransmitDescriptors) +
         buffers_in_transit(options.workers) + options.extra_buffers;
}

std::size_t huge_megabytes_for(const PortOptions& options) {
  return 32 + options.inputs.size() * most_buffers_of_a_port(options) / 400;
}

// Here a buffer takes a whole page. Without PCI devices this costs memory only as it is used.
std::size_t ordinary_megabytes_for(const PortOptions& options) {
  return 64 + options.inputs.size() * (96 + most_buffers_of_a_port(options) / 240);
}

// Whether some port takes physical addresses, which only huge pages keep.
bool lacks_iommu(const PortOptions& options) {
  return std::ranges::any_of(options.inputs, [](const std::string& port) {
    const std::optional<rte_pci_addr> address = pci_address_of(port);
    if (!address) return false;
    const std::string link =
        fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}/driver", address->domain,
                    address->bus, address->devid, address->function);
    std::error_code unbound;
    const std::string driver = std::filesystem::read_symlink(link, unbound).filename();
    return driver == "vfio-pci" ? rte_vfio_noiommu_is_enabled() == 1
                                : driver.find("uio") != std::string::npos;
  });
}

bool use_huge_pages(const PortOptions& options) {
  const std::size_t needed = huge_megabytes_for(options);
  const std::size_t free = free_huge_megabytes();
  if (free >= needed) return true;
  const std::string shortage =
      fmt::format("the ports need {} MB of huge pages, and {} MB are free", needed, free);
  if (lacks_iommu(options)) {
    throw std::runtime_error(fmt::format("without an IOMMU {}: raise vm.nr_hugepages", shortage));
  }
  if (free > 0) log_warning(shortage + ", so they use ordinary pages");
  return false;
}

std::vector<std::string> eal_arguments(const PortOptions& options) {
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
  if (pci && use_huge_pages(options)) {
    words.emplace_back("--in-memory");
  } else {
    words.insert(words.end(), {"--no-huge", "--no-shconf", "--iova-mode=va", "-m",
                               std::to_string(ordinary_megabytes_for(options))});
  }
  words.insert(words.end(), options.eal.begin(), options.eal.end());
  return words;
}

}  // namespace

PortKind kind_of_port(const std::string& name) {
  if (if_nametoindex(name.c_str()) != 0) return PortKind::kInterface;
  if (name.starts_with("net_") || name.starts_with("eth_")) return PortKind::kVirtual;
  return pci_address_of(name) ? PortKind::kPci : PortKind::kInterface;
}

Eal::Eal(const PortOptions& options) {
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
  if (lacks_iommu(options) && rte_eal_iova_mode() != RTE_IOVA_PA) {
    throw std::runtime_error(
        "without an IOMMU, DPDK must read physical addresses: run as root, or give the service "
        "the drop-in no-iommu.conf, as nics.md says");
  }
  checked(sched_setaffinity(0, sizeof cpus, &cpus), "sched_setaffinity");
}

Eal::~Eal() { rte_eal_cleanup(); }

std::jthread start_dpdk_thread(std::string name, std::function<void(const std::stop_token&)> body) {
  return std::jthread([name = std::move(name),
                       body = std::move(body)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name.c_str());
    rte_thread_register();  // fails only past DPDK's count of cores, which kMaxWorkers stays below
    body(stop);
    rte_thread_unregister();
  });
}

}  // namespace flowsieve
