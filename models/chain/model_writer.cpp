#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include "models/chain/model_fields.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

// The oldest that can hold the model. The format is part of what its id is a hash of.
int format_of(const Model& model) {
  const bool any = std::ranges::any_of(model.stages, &Stage::has_own_axes) ||
                   (model.large_flows && model.large_flows->stage.has_own_axes());
  return any ? 2 : 1;
}

// Indents records and keeps each list of numbers on one line, so that people can read the file.
class ModelWriter {
 public:
  std::string document(const Model& model) {
    open('{');
    (*this)("format", format_of(model));
    fields(*this, model);
    close('}');
    return std::move(text_) + '\n';
  }

  template <typename T>
  void operator()(std::string_view key, const T& member) {
    next_line();
    text_ += fmt::format("\"{}\": ", key);
    write(member);
  }

  template <typename T>
  void operator()(std::string_view key, const std::optional<T>& member) {
    if (member) (*this)(key, *member);
  }

 private:
  void write(const std::string& text) { text_ += nlohmann::json(text).dump(); }

  template <typename T>
  void write(const std::vector<T>& list) {
    if (list.empty()) {
      text_ += "[]";
    } else if constexpr (std::is_arithmetic_v<T>) {
      text_ += fmt::format("[{}]", fmt::join(list, ","));
    } else {
      open('[');
      for (const T& item : list) {
        next_line();
        write(item);
      }
      close(']');
    }
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      text_ += fmt::to_string(value);
    } else if constexpr (std::is_enum_v<T>) {
      write(std::string(std::ranges::find(names_for(value), value, &Named<T>::value)->name));
    } else {
      open('{');
      fields(*this, value);
      close('}');
    }
  }

  void open(char bracket) {
    text_ += bracket;
    ++depth_;
  }

  void close(char bracket) { text_.append("\n").append(--depth_, ' ') += bracket; }

  void next_line() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
    text_.append("\n").append(depth_, ' ');
  }

  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string write_model(const Model& model) { return ModelWriter().document(model); }

std::string model_id(const Model& model) {
  const std::string text = write_model(model);
  return fmt::format("{:012x}", XXH3_64bits(text.data(), text.size()) >> 16);
}

}  // namespace flowsieve
