#include "core/flow/pages.h"

#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include <sys/mman.h>

namespace flowsieve {
namespace {

// The kernel aligns a mapping to huge pages only if its size is a multiple of them. One that moves
// as it grows must stay aligned to keep them.
std::size_t rounded(std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  return size < kHugePage / 2 ? size : (size + kHugePage - 1) / kHugePage * kHugePage;
}

void* advised(void* start, std::size_t size) {
  if (start == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot get " + std::to_string(size >> 20) + " MiB for the flow table");
  }
  madvise(start, size, MADV_HUGEPAGE);  // a hint: small pages are only slower
  return start;
}

}  // namespace

Pages::Pages(std::size_t size, bool resident) : size_(resident ? size : rounded(size)) {
  start_ = advised(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   size_);
  if (resident) std::memset(start_, 0, size_);
}

Pages::~Pages() { munmap(start_, size_); }

void Pages::grow(std::size_t size) {
  size = rounded(size);
  start_ = advised(mremap(start_, size_, size, MREMAP_MAYMOVE), size);
  size_ = size;
}

}  // namespace flowsieve
