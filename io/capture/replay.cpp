#include "io/capture/replay.h"

#include <random>

#include <fmt/format.h>

namespace flowsieve {

PipelineOptions replay_options() {
  std::random_device random;
  return {.flows = 262'144,
          .openings = 8192,
          .grow = true,
          .hash_seed = std::uint64_t{random()} << 32 | random(),
          .sweep_period = std::chrono::seconds{20}};
}

std::shared_ptr<VerdictMemory> replay_memory() {
  return std::make_shared<VerdictMemory>(VerdictMemory::kDefaultCapacity, 0, false);
}

Replay::Replay(std::vector<Input> captures, Warn warn)
    : captures_(std::move(captures)), warn_(std::move(warn)) {
  for (const Input& capture : captures_) total_size_ += capture.size;
}

std::span<const Frame> Replay::next_burst(std::size_t limit) {
  std::span<Frame> frames;
  while (frames.empty() && (reader_ || next_ < captures_.size())) {
    try {
      frames = std::span(frames_).first(read(std::span(frames_).first(limit)));
    } catch (const std::runtime_error& failure) {
      failures_.emplace_back(failure.what());
    }
    if (frames.empty()) close_file();
  }
  ReplayClock clock = clock_;  // a local stays in registers
  for (Frame& frame : frames) frame.clock = clock.advance(frame.time);
  clock_ = clock;
  return frames;
}

std::size_t Replay::read(std::span<Frame> frames) {
  const bool new_file = !reader_;
  if (new_file) reader_.emplace(captures_[next_++].open());
  const std::size_t count = reader_->read(frames);
  if (new_file && count > 0) clock_.begin_file(frames.front().time);
  if (count == 0 && reader_->cut_short()) {
    warn_(fmt::format("{}: the file ends inside its last record, at offset {}",
                      reader_->file().name(), reader_->file().offset()));
  }
  return count;
}

void Replay::close_file() {
  reader_.reset();
  size_done_ += current().size;
}

void Replay::throw_failures() const {
  if (!failures_.empty()) throw std::runtime_error(fmt::to_string(fmt::join(failures_, "; ")));
}

std::optional<double> Replay::share_done() const {
  if (total_size_ == 0) return std::nullopt;
  const std::uint64_t done = size_done_ + (reader_ ? reader_->file().bytes_read() : 0);
  return std::min(1.0, static_cast<double>(done) / static_cast<double>(total_size_));
}

}  // namespace flowsieve
