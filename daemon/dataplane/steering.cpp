#include "daemon/dataplane/steering.h"

#include <bit>

namespace flowsieve {
namespace {

// Toeplitz's hash of one word: each set bit adds the 32 bits of the key that start at its place.
std::uint32_t toeplitz(unsigned word) {
  constexpr std::uint32_t kKey = (kSymmetricRssKey[0] << 8U | kSymmetricRssKey[1]) * 0x1'0001U;
  std::uint32_t hash = 0;
  for (int place = 0; place < 16; ++place) {
    if (word & (0x8000U >> place)) hash ^= std::rotl(kKey, place);
  }
  return hash;
}

}  // namespace

Steering::Steering(unsigned workers) {
  for (unsigned byte = 0; byte < 256; ++byte) {
    buckets_[0][byte] = toeplitz(byte << 8) % kBuckets;
    buckets_[1][byte] = toeplitz(byte) % kBuckets;
  }
  for (unsigned bucket = 0; bucket < kBuckets; ++bucket) {
    owners_[bucket] = static_cast<std::uint8_t>(worker_at(bucket, workers));
  }
}

}  // namespace flowsieve
