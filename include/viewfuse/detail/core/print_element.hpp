// One element as text. Streams appear only in templates, so `<ostream>` is left for those who print to include.
#pragma once

#include <concepts>
#include <iosfwd>
#include <string>
#include <type_traits>

#include <viewfuse/detail/core/number_kinds.hpp>

namespace viewfuse::detail {

template <class Stream, class T>
void print_element(Stream& out, const T& value) {
  if constexpr (std::same_as<T, bool>) {
    out << (value ? "true" : "false");
  } else if constexpr (std::integral<T>) {
    out << +value;  // A byte is a number here, not a character.
  } else if constexpr (complex_number<T>) {
    print_element(out, value.real());
    const auto flags = out.setf(Stream::showpos);
    print_element(out, value.imag());
    out.flags(flags);
    out << 'j';
  } else if constexpr (requires { value.has_value(), *value; }) {
    if (value.has_value()) return print_element(out, *value);
    out << "missing";
  } else if constexpr (requires { out << value; }) {
    out << value;
  } else if constexpr (std::is_enum_v<T>) {
    out << +static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (std::convertible_to<T, float>) {
    out << static_cast<float>(value);  // Half and bfloat16.
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    visit([&](const auto& alternative) { print_element(out, alternative); }, value);
  } else {
    static_assert(std::is_empty_v<T>, "viewfuse: to print a view, define operator<< for its element type");
    out << "missing";  // A variant's empty alternative.
  }
}

/// Formats elements with the precision, flags and locale of another stream.
template <class Traits>
class element_formatter : std::basic_streambuf<char, Traits> {
 public:
  explicit element_formatter(const std::basic_ostream<char, Traits>& model) : stream_(this) {
    stream_.flags(model.flags());
    stream_.precision(model.precision());
    stream_.imbue(model.getloc());
  }

  std::string operator()(const auto& value) {
    text_.clear();
    print_element(stream_, value);
    return text_;
  }

 private:
  typename Traits::int_type overflow(typename Traits::int_type character) override {
    text_.push_back(Traits::to_char_type(character));
    return character;
  }

  std::string text_;
  std::basic_ostream<char, Traits> stream_;
};

}  // namespace viewfuse::detail
