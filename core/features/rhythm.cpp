#include "core/features/rhythm.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <boost/container/static_vector.hpp>

namespace flowsieve {
namespace {

constexpr int kShortestFrame = 8;  // in milliseconds
constexpr int kLongestFrame = 130;
constexpr int kFullDatagram = 1000;  // in bytes
constexpr int kTinyDatagram = 50;
constexpr int kCipherBlock = 16;

using Values = boost::container::static_vector<int, kStretch>;

int median_of(Values values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

int largest_of(const Values& values) { return values.empty() ? 0 : std::ranges::max(values); }

int sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0); }

float ratio(auto part, auto whole) {
  return whole == 0 ? 0 : static_cast<float>(part) / static_cast<float>(whole);
}

float share_of(const Values& values, auto holds) {
  return ratio(std::ranges::count_if(values, holds), values.size());
}

bool is_paced(int interval) { return interval >= kShortestFrame && interval <= kLongestFrame; }

struct SideRhythm {
  Values sizes;
  Values intervals;
  int last_time = 0;

  void add(int size, int time) {
    if (!sizes.empty()) intervals.push_back(time - last_time);
    sizes.push_back(size);
    last_time = time;
  }
};

}  // namespace

RhythmVector rhythm_of(std::span<const Datagram> stretch) {
  std::array<SideRhythm, 2> sides;
  Values sizes;
  int span = -stretch.front().gap;  // that gap lies before the stretch
  for (const Datagram& datagram : stretch) {
    span += datagram.gap;
    sides[(datagram.signed_size() < 0) != (stretch.front().signed_size() < 0)].add(datagram.size,
                                                                                   span);
    sizes.push_back(datagram.size);
  }
  const bool second_sends = sum_of(sides[1].sizes) > sum_of(sides[0].sizes);
  const SideRhythm& sender = sides[second_sends];
  const SideRhythm& receiver = sides[!second_sends];
  const int largest = largest_of(sizes);
  const int interval = median_of(sender.intervals);
  int paced_time = 0;
  for (const int one : sender.intervals) paced_time += is_paced(one) ? one : 0;

  RhythmVector rhythm{};
  rhythm[kMedianSize] = static_cast<float>(median_of(sizes));
  rhythm[kLargestSize] = static_cast<float>(largest);
  rhythm[kSenderSize] = static_cast<float>(median_of(sender.sizes));
  rhythm[kSenderInterval] = static_cast<float>(interval);
  rhythm[kMeanGap] = ratio(span, stretch.size() - 1);
  rhythm[kLongestInterval] = static_cast<float>(largest_of(sender.intervals));
  rhythm[kPacedShare] = ratio(std::ranges::count_if(sender.intervals, is_paced) +
                                  std::ranges::count_if(receiver.intervals, is_paced),
                              sender.intervals.size() + receiver.intervals.size());
  rhythm[kPacedTimeShare] = ratio(paced_time, span);
  rhythm[kSteadyShare] =
      share_of(sender.intervals, [&](int one) { return 4 * std::abs(one - interval) < interval; });
  rhythm[kFullShare] = share_of(sizes, [](int size) { return size >= kFullDatagram; });
  rhythm[kLargestShare] =
      share_of(sizes, [&](int size) { return size == largest && size >= kFullDatagram; });
  rhythm[kTinyShare] = share_of(sizes, [](int size) { return size <= kTinyDatagram; });
  rhythm[kAlignedShare] = share_of(sizes, [](int size) { return size % kCipherBlock == 0; });
  rhythm[kReceiverShare] = ratio(receiver.sizes.size(), sizes.size());
  return rhythm;
}

const std::vector<std::string>& rhythm_feature_names() {
  static const std::vector<std::string> names{
      "median_size",      "largest_size", "sender_size",      "sender_interval", "mean_gap",
      "longest_interval", "paced_share",  "paced_time_share", "steady_share",    "full_share",
      "largest_share",    "tiny_share",   "aligned_share",    "receiver_share"};
  return names;
}

}  // namespace flowsieve
