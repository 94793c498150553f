#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace flowsieve {

// What was decided at the first fragments of the latest datagrams, by `Packet::datagram`.
template <typename Value>
class DatagramTable {
 public:
  void put(std::uint32_t datagram, const Value& value) {
    if (Value* known = find(datagram)) {
      *known = value;
      return;
    }
    Bucket& bucket = bucket_of(datagram);
    const std::size_t oldest = bucket.additions++ % kWays;
    bucket.datagrams[oldest] = datagram;
    bucket.values[oldest] = value;
  }

  Value* find(std::uint32_t datagram) {
    Bucket& bucket = bucket_of(datagram);
    const auto way = std::ranges::find(bucket.datagrams, datagram);
    return way == bucket.datagrams.end() ? nullptr : &bucket.values[way - bucket.datagrams.begin()];
  }

 private:
  static constexpr std::size_t kWays = 8;
  static constexpr std::size_t kBuckets = 1024;

  struct Bucket {
    std::array<std::uint32_t, kWays> datagrams;
    std::array<Value, kWays> values;
    std::uint8_t additions;
  };

  Bucket& bucket_of(std::uint32_t datagram) { return buckets_[datagram % kBuckets]; }

  std::vector<Bucket> buckets_ = std::vector<Bucket>(kBuckets);
};

}  // namespace flowsieve
