#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "io/capture/replay.h"
#include "tests/support/captures.h"
#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

struct Replayed {
  std::vector<std::pair<Time, Bytes>> frames;
  std::vector<Instant> clocks;
  std::vector<Link> links;
  std::vector<std::string> warnings;
  std::string failure;
};

Replayed replay_paths(const std::vector<std::string>& paths) {
  Replayed result;
  const Warn warn = [&](const std::string& message) { result.warnings.push_back(message); };
  try {
    Replay replay(find_captures(paths, warn), warn);
    for (auto burst = replay.next_burst(); !burst.empty(); burst = replay.next_burst()) {
      for (const Frame& frame : burst) {
        result.frames.emplace_back(frame.time, Bytes(frame.bytes.begin(), frame.bytes.end()));
        result.clocks.push_back(frame.clock);
        result.links.push_back(frame.link);
      }
    }
    replay.throw_failures();
  } catch (const std::runtime_error& error) {
    result.failure = error.what();
  }
  return result;
}

Replayed replay_bytes(const std::string& content) {
  const TempDir folder;
  return replay_paths({folder.write("capture", content)});
}

auto contents_of(const Frames& frames) {
  std::vector<std::pair<Time, Bytes>> contents;
  for (const TestFrame& frame : frames) contents.emplace_back(frame.time, frame.bytes);
  return contents;
}

// Frames of 100 bytes.
Frames frames_at(const std::vector<Duration>& offsets) {
  auto conversation = Conversation::udp();
  for (const Duration offset : offsets) conversation.at(kEpoch + offset).client(58);
  return conversation.frames();
}

// Several times the reader's buffer, with frames that straddle its end.
Frames long_recording() {
  Frames frames;
  for (std::uint8_t i = 1; i < 90; ++i)
    frames.push_back({Bytes(std::size_t{i} * 131, i), kEpoch + 1234us * i});
  frames.push_back({Bytes(300'000, 7), kEpoch + 1s});
  return frames;
}

TEST(Capture, GivesTheSameFramesInEveryFileFormat) {
  const Frames frames = long_recording();
  for (const bool big_endian : {false, true}) {
    for (const bool nanoseconds : {false, true}) {
      const CaptureStyle style{1, big_endian, nanoseconds};
      EXPECT_TRUE(replay_bytes(pcap(frames, style)).frames == contents_of(frames));
      EXPECT_TRUE(replay_bytes(pcapng(frames, style)).frames == contents_of(frames));
    }
  }
  EXPECT_TRUE(replay_bytes(run({"gzip"}, pcap(frames)).out).frames == contents_of(frames));
}

TEST(Capture, MayHaveSeveralSectionsAndLinkTypes) {
  const Frames one = frames_at({0s});
  const CaptureStyle cooked{.link_type = 113, .big_endian = true};
  const auto read = replay_bytes(pcapng(one) + pcapng_interface({.link_type = 101}) +
                                 pcapng_packets(one, 1) + pcapng(one, cooked));
  EXPECT_THAT(read.links, ElementsAre(Link::kEthernet, Link::kRawIp, Link::kLinuxCooked));
  EXPECT_EQ(read.failure, "");
}

TEST(Capture, ThatEndsInsideARecordGivesAWarning) {
  for (const std::string& whole : {pcap(frames_at({0s, 1s})), pcapng(frames_at({0s, 1s}))}) {
    const auto read = replay_bytes(whole.substr(0, whole.size() - 9));
    EXPECT_THAT(read.frames, SizeIs(1));
    EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("ends inside its last record")));
    EXPECT_EQ(read.failure, "");
  }
}

TEST(Capture, ThatIsDamagedGivesWhatCameBeforeAndTheOffset) {
  for (const char garbage : {'\xff', '\0'}) {
    const auto read =
        replay_bytes(pcap(frames_at({0s, 1s, 2s, 3s})).replace(24 + 2 * 116, 16, 16, garbage));
    EXPECT_THAT(read.frames, SizeIs(2));
    EXPECT_THAT(read.failure, HasSubstr("capture: damaged at offset 256"));
  }
}

TEST(Capture, ThatCannotBeReadIsRefusedWithTheCause) {
  EXPECT_THAT(replay_bytes("").failure, HasSubstr("the file is empty"));
  EXPECT_THAT(replay_bytes("\x7f"
                           "ELF\x02\x01")
                  .failure,
              HasSubstr("not a capture"));
  EXPECT_THAT(replay_bytes("hello\n").failure, HasSubstr("not a capture"));
  EXPECT_THAT(replay_bytes(pcap({}).substr(0, 10)).failure, HasSubstr("ends inside its header"));
  EXPECT_THAT(replay_bytes(pcap({}, {.link_type = 189})).failure,
              HasSubstr("unknown link type 189"));
  EXPECT_THAT(replay_bytes(pcapng(frames_at({0s}), {.link_type = 189})).failure,
              HasSubstr("unknown link type 189"));
  EXPECT_THAT(replay_paths({"absent.pcap"}).failure, HasSubstr("absent.pcap: No such file"));
}

TEST(Capture, FolderIsReadInOrderOfTimeAndPastABadFile) {
  const TempDir folder;
  folder.write("a.pcap", pcap(frames_at({2s})));
  folder.write("b.pcap", pcap(frames_at({1s})) + std::string(40, '\xff'));
  folder.write("notes.txt", "three captures");
  folder.write(".hidden/c.pcap", pcap(frames_at({3s})));
  const auto read = replay_paths({folder.path()});
  EXPECT_TRUE(read.frames == contents_of({frames_at({1s})[0], frames_at({2s})[0]}));
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("notes.txt")));
  EXPECT_THAT(read.failure, HasSubstr("b.pcap: damaged"));
}

TEST(ReplayClock, RunsOnAcrossRotatedFilesAndJumpsBetweenUnrelatedOnes) {
  const TempDir folder;
  const auto read = replay_paths({folder.write("1", pcap(frames_at({0s}))),
                                  folder.write("2", pcap(frames_at({2s, 50s}))),
                                  folder.write("3", pcap(frames_at({20s})))});
  EXPECT_EQ(read.clocks[1] - read.clocks[0], 2s);
  EXPECT_GT(read.clocks[3] - read.clocks[2], kLongestTimeout);
}

TEST(ReplayClock, KeepsRunningAfterAStepBackAndIgnoresAStrayTimestamp) {
  const auto stepped = replay_bytes(pcap(frames_at({0s, -1h, -1h + 5s}))).clocks;
  EXPECT_EQ(stepped[2] - stepped[0], 5s);
  const auto strayed = replay_bytes(pcap(frames_at({0s, -9000h, 2s}))).clocks;
  EXPECT_EQ(strayed[2] - strayed[0], 2s);
}

RC_GTEST_PROP(Capture, SurvivesAnyDamage, (bool next_generation, const Bytes& noise)) {
  const Frames frames = frames_at({0s, 1s, 2s});
  std::string file = next_generation ? pcapng(frames, {.nanoseconds = true}) : pcap(frames);
  for (std::size_t i = 1; i < std::min<std::size_t>(noise.size(), 8); i += 2)
    file[noise[i - 1]] = static_cast<char>(noise[i]);
  const auto read = replay_bytes(file);
  RC_ASSERT(std::ranges::is_sorted(read.clocks));
  for (const auto& [time, bytes] : read.frames) RC_ASSERT(bytes.size() < file.size());
}

}  // namespace
}  // namespace flowsieve::test
