// The text at the start of a .npy file, a Python literal:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <viewfuse/detail/core/error.hpp>
#include <viewfuse/detail/core/index.hpp>
#include <viewfuse/io/npy_dtype.hpp>

namespace viewfuse {

struct npy_header {
  npy_dtype dtype;
  std::vector<index_t> shape;
  bool column_major = false;
  std::endian byte_order = std::endian::native;
};

namespace detail {

template <class List>
std::string python_tuple(const List& values) {
  std::string text;
  for (const index_t value : values) text.append(text.empty() ? "" : ", ").append(std::to_string(value));
  return "(" + text + (values.size() == 1 ? ",)" : ")");
}

template <class = on_demand>
std::string format_npy_header(const npy_header& header) {
  const char order = header.dtype.bytes == 1 ? '|' : header.byte_order == std::endian::big ? '>' : '<';
  const std::string descr =
      std::string{order, static_cast<char>(header.dtype.kind)} + std::to_string(header.dtype.bytes);
  return "{'descr': '" + descr + "', 'fortran_order': " + (header.column_major ? "True" : "False") +
         ", 'shape': " + python_tuple(header.shape) + ", }";
}

template <class = on_demand>
class npy_header_parser {
 public:
  /// `context` starts each error message.
  npy_header_parser(std::string_view text, const std::string& context) : text_(text), context_(context) {}

  npy_header parse() {
    npy_header header;
    bool has_descr = false, has_order = false, has_shape = false;
    expect("{");
    parse_items_until("}", [&] {
      const std::string_view key = parse_string();
      expect(":");
      if (key == "descr" && !has_descr) {
        parse_descr(header);
        has_descr = true;
      } else if (key == "fortran_order" && !has_order) {
        header.column_major = parse_bool();
        has_order = true;
      } else if (key == "shape" && !has_shape) {
        expect("(");
        parse_items_until(")", [&] { header.shape.push_back(parse_extent()); });
        has_shape = true;
      } else {
        fail(context_, ": the header has an unknown or repeated key '", std::string(key), "'");
      }
    });
    skip_spaces();
    if (position_ != text_.size()) fail_expecting("the end");
    if (!has_descr) fail(context_, ": the header lacks 'descr'");
    if (!has_order) fail(context_, ": the header lacks 'fortran_order'");
    if (!has_shape) fail(context_, ": the header lacks 'shape'");
    return header;
  }

 private:
  void parse_descr(npy_header& header) {
    if (accept("[") || accept("(")) fail(context_, ": structured arrays are not supported; save each field on its own");
    const std::string_view descr = parse_string();
    const bool has_order = !descr.empty() && std::string_view("<>|=").find(descr[0]) != std::string_view::npos;
    if (descr.starts_with('<')) header.byte_order = std::endian::little;
    if (descr.starts_with('>')) header.byte_order = std::endian::big;
    header.dtype = dtype_named(descr.substr(has_order ? 1 : 0));
  }

  npy_dtype dtype_named(std::string_view code) const {
    for (const std::string_view known :
         {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"}) {
      if (code == known) return {static_cast<npy_dtype::kind_type>(code[0]), std::stoul(std::string(code.substr(1)))};
    }
    switch (code.empty() ? '\0' : code[0]) {
      case 'O': fail(context_, ": object arrays are not supported, as they hold pickled Python objects");
      case 'S':
      case 'U': fail(context_, ": string arrays are not supported");
      case 'V': fail(context_, ": structured and void arrays are not supported");
      default: fail(context_, ": the dtype '", std::string(code), "' is not supported");
    }
  }

  index_t parse_extent() {
    if (accept("-")) fail(context_, ": the shape has a negative extent");
    if (!is_digit(peek())) fail_expecting("an extent");
    index_t extent = 0;
    for (; is_digit(peek()); ++position_) {
      if (__builtin_mul_overflow(extent, 10, &extent) || __builtin_add_overflow(extent, peek() - '0', &extent)) {
        fail(context_, ": an extent of the shape overflows 64 bits");
      }
    }
    accept("L");  // Python 2 marked its long integers.
    return extent;
  }

  bool parse_bool() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    fail_expecting("True or False");
  }

  std::string_view parse_string() {
    if (!accept("'") && !accept("\"")) fail_expecting("a string");
    const std::size_t first = position_;
    const char quote = text_[first - 1];
    // Stopping at control characters keeps them out of error messages.
    while (peek() != quote && peek() >= ' ' && peek() <= '~') ++position_;
    if (peek() != quote) fail_expecting("a closing quote");
    return text_.substr(first, position_++ - first);
  }

  /// Items are separated by commas, and a comma may follow the last.
  template <class ParseItem>
  void parse_items_until(const char* closing, ParseItem parse_item) {
    while (!accept(closing)) {
      parse_item();
      if (!accept(",")) return expect(closing);
    }
  }

  bool accept(std::string_view token) {
    skip_spaces();
    const bool found = text_.substr(position_).starts_with(token);
    if (found) position_ += token.size();
    return found;
  }

  void expect(const char* token) {
    if (!accept(token)) fail_expecting(token);
  }

  void skip_spaces() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\r' || peek() == '\n') ++position_;
  }

  char peek() const { return position_ < text_.size() ? text_[position_] : '\0'; }
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

  [[noreturn]] void fail_expecting(const char* what) const {
    fail(context_, ": malformed header: expected ", what, " at character ", position_);
  }

  std::string_view text_;
  const std::string& context_;
  std::size_t position_ = 0;
};

}  // namespace detail
}  // namespace viewfuse
