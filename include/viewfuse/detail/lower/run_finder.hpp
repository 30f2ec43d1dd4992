// Locates positions in a layout on the host, whether or not its fold is exact, and whatever its job's type was.
#pragma once

#include <viewfuse/detail/lower/layout.hpp>

namespace viewfuse::detail {

/// The `Data` of a `line_evaluator`, with its type forgotten.
class erased_lookups {
 public:
  /// For a formula that looks nothing up.
  explicit erased_lookups(const formula& f) : guard_{f.checker} {}

  /// `data` must outlive this.
  template <class Data>
    requires requires { Data::looks_up; }
  explicit erased_lookups(const Data& data) : guard_(data.guard), data_(&data), look_up_(look_up_in<Data>) {}

  [[nodiscard]] VF_INLINE line look_up(index_t number, const line& flat) const { return look_up_(data_, number, flat); }
  VF_INLINE void report(index_t value, index_t extent) const { guard_(value, extent); }

 private:
  template <class Data>
  static line look_up_in(const void* data, index_t number, const line& flat) {
    return static_cast<const Data*>(data)->look_up(number, flat);
  }

  range_guard guard_;
  const void* data_ = nullptr;
  line (*look_up_)(const void*, index_t, const line&) = nullptr;
};

template <class = on_demand>
class run_finder {
 public:
  /// Only the given channels are followed. All three arguments must outlive this.
  run_finder(const layout& l, span_of<const int> channels, const erased_lookups& lookups)
      : layout_(l), channels_(channels), lookups_(lookups) {
    found_.lines.grow_to(channels.size());
    if (!l.folded.exact) variables_.grow_to(l.addresses.steps.variables());
  }

  /// The run that starts at position `flat` of some of the layout's axes, the first fastest, with all others at 0. Its
  /// lines are whole offsets, and its marks those that these axes alone decide. It holds until the next call.
  [[gnu::noinline]] const piece& locate(axis_list axes, index_t flat) {
    found_.length = axes.size() == 0 ? 1 : axes[0].extent - flat % axes[0].extent;
    layout_.folded.exact ? add_pieces(axes, flat) : evaluate_formula(axes, flat);
    return found_;
  }

 private:
  void add_pieces(axis_list axes, index_t flat) {
    found_.filled = layout_.folded.always_filled;
    for (index_t k = 0; k < channels_.size(); ++k) found_.lines[k] = {layout_.folded.start[channels_[k]], 0};
    for (const folded_axis& a : axes) {
      index_t position = flat % a.extent;
      flat /= a.extent;
      const piece* p = a.pieces.data();
      for (; position >= p->length; ++p) position -= p->length;
      found_.filled |= p->filled;
      for (index_t k = 0; k < channels_.size(); ++k) found_.lines[k].value += p->lines[channels_[k]].after(position);
      if (&a != axes.data()) continue;
      found_.length = p->length - position;
      for (index_t k = 0; k < channels_.size(); ++k) found_.lines[k].slope = p->lines[channels_[k]].slope;
    }
  }

  void evaluate_formula(axis_list axes, index_t flat) {
    const addressing& addresses = layout_.addresses;
    for (index_t k = 0; k < addresses.steps.rank(); ++k) variables_[k] = {};
    axis_set watched = 0;
    for (const folded_axis& a : axes) {
      variables_[a.id] = {flat % a.extent, &a == axes.data() ? 1 : 0};
      flat /= a.extent;
      watched |= only_axis(a.id);
    }
    const line_evaluator evaluated(ref_to(addresses.steps), variables_.data(), watched, lookups_);
    found_.length = lesser(found_.length, evaluated.run);
    found_.filled = evaluated.filled;
    for (index_t k = 0; k < channels_.size(); ++k) found_.lines[k] = evaluated(addresses.offsets[channels_[k]]);
  }

  const layout& layout_;
  span_of<const int> channels_;
  const erased_lookups& lookups_;
  list_of<line> variables_;
  piece found_;
};

}  // namespace viewfuse::detail
