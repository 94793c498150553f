#include "tests/support/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

namespace flowsieve::test {
namespace {

Descriptor present_namespace() {
  return Descriptor(checked(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), "open"));
}

// An IPv6 socket takes IPv4 addresses in their mapped form.
sockaddr_in6 socket_address(const std::string& address, std::uint16_t port) {
  sockaddr_in6 result{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  const bool ipv4 = address.find(':') == std::string::npos;
  std::ranges::copy(address_bytes(ipv4 ? "::ffff:" + address : address), result.sin6_addr.s6_addr);
  return result;
}

}  // namespace

Host::Visit::Visit(const Host& host) : home_(present_namespace()) {
  checked(setns(host.namespace_.get(), CLONE_NEWNET), "setns");
}

Host::Visit::~Visit() { setns(home_.get(), CLONE_NEWNET); }

Host::Host() {
  const Descriptor home = present_namespace();
  checked(unshare(CLONE_NEWNET), "unshare");
  namespace_ = present_namespace();
  checked(setns(home.get(), CLONE_NEWNET), "setns");
  shell("ip link set lo up");
}

bool Host::possible() { return run({"unshare", "--net", "true"}).status == 0; }

std::string Host::shell(const std::string& script) const {
  const Finished end = start({"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + script})->wait();
  if (end.status != 0) throw std::runtime_error(script + ": " + end.out + end.err);
  return end.out;
}

std::unique_ptr<Process> Host::start(const Command& command) const {
  const Visit visit(*this);
  return std::make_unique<Process>(command);
}

void Host::wire(const std::string& interface, const Host& other, int number,
                const std::string& near_options, const std::string& far_options) const {
  shell(fmt::format("ip link add name {} up {} type veth peer name eth0 {} netns /proc/{}/fd/{}",
                    interface, near_options, far_options, getpid(), other.namespace_.get()));
  other.shell(fmt::format(
      "ip address add 10.9.0.{0}/24 dev eth0; ip address add fd09::{0}/64 dev eth0 nodad; "
      "ip link set eth0 up",
      number));
}

bool Host::listens_on(std::uint16_t tcp_port) const {
  return eventually([&] { return !shell(fmt::format("ss -Hltn sport = {}", tcp_port)).empty(); });
}

RawSocket::RawSocket(const Host& host, const char* interface) {
  const Host::Visit visit(host);
  socket_ = Descriptor(checked(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "socket"));
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_ifindex = static_cast<int>(if_nametoindex(interface))};
  checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
}

// A veth refuses a frame while its ring is full.
void RawSocket::send(const Bytes& frame) const {
  ASSERT_TRUE(
      eventually([&] { return ::send(socket_.get(), frame.data(), frame.size(), 0) >= 0; }));
}

UdpSocket::UdpSocket(const Host& host, const std::string& from, const std::string& to,
                     std::uint16_t port) {
  const Host::Visit visit(host);
  socket_ = Descriptor(checked(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  const sockaddr_in6 near = socket_address(from, port);
  const sockaddr_in6 far = socket_address(to, port);
  checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&near), sizeof near), "bind");
  checked(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&far), sizeof far), "connect");
}

void UdpSocket::send(std::size_t size) const {
  const Bytes payload(size, 'u');
  ::send(socket_.get(), payload.data(), size, 0);
}

std::optional<std::size_t> UdpSocket::receive(std::chrono::milliseconds patience) const {
  pollfd readable{.fd = socket_.get(), .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(patience.count())) != 1) return std::nullopt;
  const ssize_t size = recv(socket_.get(), nullptr, 0, MSG_TRUNC);
  return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
}

}  // namespace flowsieve::test
