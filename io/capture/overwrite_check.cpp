#include "io/capture/overwrite_check.h"

#include <filesystem>

#include <fmt/core.h>

#include "io/system/errors.h"
#include "io/system/output_file.h"

namespace flowsieve {

void refuse_overwrite(const std::string& output, std::vector<std::string> files_read,
                      std::initializer_list<const Inputs*> inputs, Writing writing) {
  const bool unnamed = output.empty() || output == "-";
  const std::string path = unnamed ? "/dev/stdout" : output;
  std::error_code left_to_opening;
  if (!std::filesystem::is_regular_file(path, left_to_opening)) return;
  const auto refuse = [&](const std::string& reason) {
    throw ExitError(kWrongUsage, fmt::format("will not write to {}: {}; choose another file",
                                             unnamed ? "standard output" : output, reason));
  };

  for (const Inputs* found : inputs) {
    for (const Input& capture : found->captures) files_read.push_back(capture.path);
    for (const Input& table : found->tables) files_read.push_back(table.path);
  }
  for (const std::string& file : files_read) {
    if (std::filesystem::equivalent(path, file == "-" ? "/dev/stdin" : file, left_to_opening))
      refuse(file == "-" ? "it is standard input" : "it is the input " + file);
  }

  bool is_capture = false;
  try {
    is_capture = std::filesystem::file_size(path) > 0 && holds_binary_data(path);
  } catch (const std::runtime_error& failure) {
    // Standard output may have been opened for us by another user.
    if (writing == Writing::kReplace && !is_standard_output(output))
      refuse(fmt::format("it cannot be read, and may be a capture ({})", failure.what()));
  }
  if (is_capture) refuse("it is a capture, or other binary data");
}

}  // namespace flowsieve
