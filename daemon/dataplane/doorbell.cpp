#include "daemon/dataplane/doorbell.h"

#include <sys/eventfd.h>

namespace flowsieve {

Doorbell::Doorbell() : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  watch(event_.get());
}

void Doorbell::sleep(std::chrono::nanoseconds longest) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (longest - seconds).count()};
  ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
  disarm();
  eventfd_t rings = 0;
  if (watched_.front().revents != 0) eventfd_read(event_.get(), &rings);
}

void Doorbell::ring() {
  if (armed_.exchange(false)) eventfd_write(event_.get(), 1);
}

}  // namespace flowsieve
