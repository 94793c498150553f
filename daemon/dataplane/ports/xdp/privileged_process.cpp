#include "daemon/dataplane/ports/xdp/privileged_process.h"

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <stdexcept>

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "io/system/capabilities.h"

namespace flowsieve {
namespace {

// A reply is a message for each of its descriptors, and then one with its bytes or its failure.
struct ChannelMessage {
  enum Kind : char { kBytes, kDescriptor, kFailure };

  Kind kind = kBytes;
  std::string bytes;
  Descriptor descriptor;
};

struct alignas(cmsghdr) DescriptorSpace : std::array<char, CMSG_SPACE(sizeof(int))> {};

// A peer that has gone shows at the next receive.
void send_message(int channel, ChannelMessage message) {
  std::array parts{iovec{&message.kind, 1}, iovec{message.bytes.data(), message.bytes.size()}};
  msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  DescriptorSpace space{};
  if (const int number = message.descriptor.get(); number >= 0) {
    header.msg_control = space.data();
    header.msg_controllen = space.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof number);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  }
  if (TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0 && errno != EPIPE) {
    checked(-1, "cannot pass a message between the daemon's processes");
  }
}

std::optional<ChannelMessage> receive_message(int channel) {
  ChannelMessage message{.bytes = std::string(4096, '\0')};
  std::array parts{iovec{&message.kind, 1}, iovec{message.bytes.data(), message.bytes.size()}};
  DescriptorSpace space{};
  msghdr header{.msg_iov = parts.data(),
                .msg_iovlen = parts.size(),
                .msg_control = space.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(channel, &header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  message.bytes.resize(size - 1);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    message.descriptor = Descriptor(number);
  }
  return message;
}

void answer_requests(int channel, const PrivilegedProcess::Handler& handler) {
  while (const auto request = receive_message(channel)) {
    try {
      PrivilegedProcess::Reply reply = handler(request->bytes);
      for (Descriptor& descriptor : reply.descriptors)
        send_message(channel, {ChannelMessage::kDescriptor, "", std::move(descriptor)});
      send_message(channel, {ChannelMessage::kBytes, reply.bytes});
    } catch (const std::exception& failure) {
      send_message(channel, {ChannelMessage::kFailure, failure.what()});
    }
  }
}

// Signals are blocked, since one that is sent to the whole service is meant for the daemon.
[[noreturn]] void become_child(const char* name, std::span<const int> capabilities, int channel,
                               const PrivilegedProcess::Handler& handler) {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  prctl(PR_SET_NAME, name);
  dup2(channel, STDIN_FILENO);
  close(STDOUT_FILENO);
  closefrom(STDERR_FILENO + 1);
  try {
    drop_thread_capabilities(capabilities);
    answer_requests(STDIN_FILENO, handler);
  } catch (...) {  // it must never unwind into its copy of the daemon
    _exit(1);
  }
  _exit(0);
}

}  // namespace

PrivilegedProcess::PrivilegedProcess(const char* name, std::span<const int> capabilities,
                                     const Handler& handler)
    : name_(name) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  child_ = checked(fork(), "cannot start the process " + name_);
  if (child_ == 0) become_child(name, capabilities, far_end.get(), handler);
}

PrivilegedProcess::~PrivilegedProcess() {
  kill(child_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

PrivilegedProcess::Reply PrivilegedProcess::ask(const std::string& request) const {
  send_message(channel_.get(), {ChannelMessage::kBytes, request});
  Reply reply;
  bool whole = true;
  while (auto message = receive_message(channel_.get())) {
    if (message->kind == ChannelMessage::kFailure) throw std::runtime_error(message->bytes);
    if (message->kind == ChannelMessage::kBytes) {
      if (!whole) throw std::runtime_error("too many open files: raise the daemon's limit");
      reply.bytes = std::move(message->bytes);
      return reply;
    }
    whole &= message->descriptor.get() >= 0;
    reply.descriptors.push_back(std::move(message->descriptor));
  }
  throw std::runtime_error("the process " + name_ + " has ended: restart the daemon");
}

}  // namespace flowsieve
