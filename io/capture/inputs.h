// Turns a command's INPUT arguments into files to read. Content, not the name, says what each is.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/system/input_file.h"

namespace flowsieve {

using Warn = std::function<void(const std::string& message)>;
using TextSink = std::function<void(std::string_view text)>;

struct Input {
  std::string path;
  std::uint64_t size = 0;             // as stored; 0 for a pipe
  std::shared_ptr<InputFile> stream;  // a pipe stays open, since looking at it took its first bytes

  // At most once for a pipe.
  InputFile open() const { return stream ? std::move(*stream) : InputFile(path); }

  // Up to `most` bytes. A pipe keeps them for `open`.
  std::string first_bytes(std::size_t most) const;

  // Hands the whole content to `sink`, a piece at a time.
  void read_text(const TextSink& sink) const;
};

struct Inputs {
  std::vector<Input> captures;  // folder by folder, and within one by their first packet's time
  std::vector<Input> tables;    // in the order given
};

// Whether it is a capture or may be one, in a format or compression that is not read here.
bool holds_binary_data(const std::string& path);

// A folder is searched at any depth, and stands for its captures or, with none, for its files with
// one of the `extensions`. Throws at an argument that is missing, empty, or neither kind.
Inputs find_inputs(std::span<const std::string> arguments, const Warn& warn,
                   const std::vector<std::string>& extensions = {".csv", ".tsv"});

// The same for a command that takes captures only.
std::vector<Input> find_captures(std::span<const std::string> arguments, const Warn& warn);

}  // namespace flowsieve
