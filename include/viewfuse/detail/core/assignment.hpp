// `=` between views would replace a handle, where NumPy's writes elements. It is refused wherever it could be mistaken
// for a write.
#pragma once

#include <viewfuse/detail/core/concepts.hpp>

namespace viewfuse::detail {

template <class Source>
void refuse_assignment() {
  static_assert(never<Source>,
                "viewfuse: `=` does not write elements: use vf::collect_into(destination, source), or "
                "`x = vf::collect(source)` for a new array");
}

/// A base that supplies the refusals. `View` names them in a using-declaration, and gives its own assignments the
/// qualifier `&`, as VF_COPYABLE_VIEW does.
template <class View>
struct assigned_only_as_handle {
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): it never casts itself to `View`
  assigned_only_as_handle() = default;
  assigned_only_as_handle(const assigned_only_as_handle&) = default;
  // NOLINTEND(bugprone-crtp-constructor-accessibility)
  // Were this assignment implicit, it would take temporaries too, and be a rival of the refusal.
  assigned_only_as_handle& operator=(const assigned_only_as_handle&) & = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  /// A temporary, as in `sliced(u, 0) = sliced(u, 2)`.
  template <class Source>
  void operator=(const Source& /*source*/) const&& {
    refuse_assignment<Source>();
  }
  /// Elements of another kind of view, or a number, as in `x = x + y`.
  template <class Source>
    requires(view<Source> || std::is_arithmetic_v<Source>) && (!std::is_convertible_v<const Source&, View>)
  void operator=(const Source& /*source*/) const& {
    refuse_assignment<Source>();
  }
  // NOLINTEND(misc-unconventional-assign-operator)
};

}  // namespace viewfuse::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
/// The usual copies and moves of a view, of which only a named one can be assigned to. Those that are not trivial stay
/// out of line, or else each node of a tree would compile the code for all below it again.
#define VF_COPYABLE_VIEW(name)                   \
  [[gnu::noinline]] name(const name&) = default; \
  [[gnu::noinline]] name(name&&) = default;      \
  name& operator=(const name&) & = default;      \
  name& operator=(name&&) & = default;           \
  [[gnu::noinline]] ~name() = default;           \
  using viewfuse::detail::assigned_only_as_handle<name>::operator=
// NOLINTEND(bugprone-macro-parentheses)
