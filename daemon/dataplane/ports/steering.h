// Says which worker owns a packet's flow. It computes what a NIC does with `kSymmetricRssKey`, so
// that the packets of a device with RSS are already in the right place, and no verdict depends on
// how much of a packet a device understands.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/packet/datagram_table.h"
#include "core/pipeline/pipeline.h"

namespace flowsieve {

// Repeated to the length that a device asks for. It hashes both directions of a flow alike.
inline constexpr std::array<std::uint8_t, 2> kSymmetricRssKey{0x6d, 0x5a};

// For one thread: it remembers the fragments that it has seen.
class Steering {
 public:
  explicit Steering(unsigned workers) {
    for (unsigned byte = 0; byte < 256; ++byte) {
      buckets_[0][byte] = toeplitz(byte << 8) % kBuckets;
      buckets_[1][byte] = toeplitz(byte) % kBuckets;
    }
    for (unsigned bucket = 0; bucket < kBuckets; ++bucket) {
      owners_[bucket] = static_cast<std::uint8_t>(worker_at(bucket, workers));
    }
  }

  // For a hash, or for an entry of a device's redirection table.
  static unsigned worker_at(std::uint32_t hash, unsigned workers) {
    return hash % kBuckets % workers;
  }

  // A frame of no flow stays with `receiver`. Later fragments follow their first one.
  unsigned owner_of(const Outcome& parsed, unsigned receiver) {
    const std::uint32_t datagram = parsed.packet.datagram;
    if (parsed.skip) [[unlikely]] {
      const std::uint8_t* owner = datagram != 0 ? owners_of_datagrams_.find(datagram) : nullptr;
      return owner != nullptr ? *owner : receiver;
    }
    const unsigned owner = owner_of(parsed.packet.key);
    if (datagram != 0) [[unlikely]] {
      owners_of_datagrams_.put(datagram, static_cast<std::uint8_t>(owner));
    }
    return owner;
  }

  // With a key that repeats every two bytes, the hash depends only on the XOR of the input's words.
  unsigned owner_of(const FlowKey& key) const {
    std::array<std::uint64_t, 4> words;
    std::memcpy(words.data(), key.addresses.data(), sizeof words);
    std::uint64_t sum = words[0] ^ words[1] ^ words[2] ^ words[3];
    sum ^= sum >> 32;
    sum ^= sum >> 16;
    const auto bytes = std::bit_cast<std::array<std::uint8_t, 2>>(static_cast<std::uint16_t>(sum));
    const unsigned ports = key.ports[0] ^ key.ports[1];
    return owners_[buckets_[0][bytes[0] ^ (ports >> 8)] ^ buckets_[1][bytes[1] ^ (ports & 0xff)]];
  }

 private:
  static constexpr unsigned kBuckets = 128;  // most devices' tables have at least as many entries

  // Toeplitz's hash of one word: each set bit adds the 32 bits of the key that start at its place.
  static std::uint32_t toeplitz(unsigned word) {
    constexpr std::uint32_t kKey = (kSymmetricRssKey[0] << 8U | kSymmetricRssKey[1]) * 0x1'0001U;
    std::uint32_t hash = 0;
    for (int place = 0; place < 16; ++place) {
      if (word & (0x8000U >> place)) hash ^= std::rotl(kKey, place);
    }
    return hash;
  }

  std::array<std::array<std::uint8_t, 256>, 2> buckets_{};  // by a word's first and second byte
  std::array<std::uint8_t, kBuckets> owners_{};
  DatagramTable<std::uint8_t> owners_of_datagrams_;
};

}  // namespace flowsieve
