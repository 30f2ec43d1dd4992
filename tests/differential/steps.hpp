// Each step draws arguments, and applies them to a view and to its model. Types are costly and values are free, so a
// step is often drawn to change nothing: one chain type then stands for all of its sub-chains.
#pragma once

#include "trial.hpp"

namespace differential {

using reference::border;

/// One value an axis: `draw(extent)` where the step acts, and else `idle`.
inline integers per_axis(trial& t, const integers& shape, int64_t idle, const std::function<int64_t(int64_t)>& draw) {
  integers values;
  for (const int64_t extent : shape) values.push_back(t.acts() ? draw(extent) : idle);
  return values;
}

inline integers draw_shifts(trial& t, const integers& shape) {
  return per_axis(t, shape, 0, [&](int64_t n) {
    const int64_t reach = t.one_in(20) ? 3 * n : t.one_in(2) ? n / 2 : std::min<int64_t>(n / 2, 3);
    return t.between(-reach, reach);
  });
}

/// Amounts by which `grow(extent, amount)` may enlarge each axis without the view outgrowing the case.
inline integers draw_growth(trial& t, integers shape, int64_t idle, const std::function<int64_t(int64_t)>& draw,
                            const std::function<int64_t(int64_t, int64_t)>& grow) {
  integers amounts = per_axis(t, shape, idle, draw);
  for (const int64_t k : t.permutation(std::ssize(shape))) {
    const int64_t extent = std::exchange(shape[k], grow(shape[k], amounts[k]));
    if (extent > 0 && reference::product(shape) <= 3 * t.size + 20) continue;
    shape[k] = extent;
    amounts[k] = idle;
  }
  return amounts;
}

inline integers draw_widths(trial& t, const integers& shape) {
  return draw_growth(t, shape, 0, [&](int64_t n) { return t.between(0, t.one_in(4) ? 3 * n : 4); }, std::plus{});
}

inline integers draw_counts(trial& t, const integers& shape) {
  return draw_growth(t, shape, 1, [&](int64_t) { return t.between(2, 5); }, std::multiplies{});
}

inline reference::slice draw_slice(trial& t, int64_t n) {
  if (!t.acts()) return {};
  const int64_t trim = t.one_in(20) ? n + 2 : n / 4;
  reference::slice s{t.spelled(t.between(0, trim), n), t.spelled(n - t.between(0, trim), n + 1),
                     t.one_of({1, 1, 2, 3})};
  if (t.one_in(3)) s = {s.stop, s.start, -s.step};
  if (t.one_in(3) || n < 4) s.start.reset();
  if (t.one_in(3) || n < 4) s.stop.reset();
  return s;
}

inline vf::range as_range(const reference::slice& s) {
  const auto bound = [](std::optional<int64_t> b) { return b ? vf::range::bound(*b) : vf::end; };
  return {bound(s.start), bound(s.stop), s.step};
}

inline integers plus(integers a, const integers& b) {
  std::ranges::transform(a, b, a.begin(), std::plus{});
  return a;
}

/// The library's spelling of a border.
template <border Mode, class V>
auto border_of(const twin<V>& x, cell fill) {
  const std::tuple all{x.t.template read<vf::element_t<V>>(fill), vf::pad::edge, vf::pad::wrap, vf::pad::reflect,
                       vf::pad::symmetric};
  return std::get<static_cast<int>(Mode)>(all);
}

/// A fill that differs from every other, so that one showing in the wrong place is seen.
template <class V>
cell draw_fill(const twin<V>& x) {
  return x.t.random_value(sizeof(vf::element_t<V>));
}

template <class T, std::size_t R, class Space>
twin<vf::ref<T, R, Space>> leaf_at(trial& t, const placement& p) {
  return {t, t.borrow<T, R, Space>(p), p.cells()};
}

template <class T, std::size_t R, class Space>
auto leaf(trial& t, const integers& shape) {
  return leaf_at<T, R, Space>(t, t.place(shape, sizeof(T), alignof(T)));
}

template <class T, std::size_t R, class Space>
auto leaf(trial& t) {
  return leaf<T, R, Space>(t, t.shape(R, t.size));
}

template <std::size_t R, class Space>
auto indices(trial& t, const integers& shape, int64_t low, int64_t high) {
  auto list = leaf<std::int32_t, R, Space>(t, shape);
  for (const cell c : list.model.cells) t.preset(c, static_cast<std::int32_t>(t.between(low, high)));
  return list;
}

/// `shape` with some axes at 1.
inline integers broadcastable(trial& t, integers shape) {
  for (int64_t& extent : shape) extent = t.one_in(3) ? 1 : extent;
  return shape;
}

template <border Mode = border::fill>
inline constexpr auto shift = []<class V>(const twin<V>& x) {
  const integers amounts = draw_shifts(x.t, x.model.shape);
  const cell fill = draw_fill(x);
  return x.then(text("shifted", amounts), vf::shifted(x.view, fixed<V::rank>(amounts), border_of<Mode>(x, fill)),
                reference::shift(x.model, amounts, Mode, fill));
};

inline constexpr auto roll = []<class V>(const twin<V>& x) {
  const integers amounts = draw_shifts(x.t, x.model.shape);
  return x.then(text("circshifted", amounts), vf::circshifted(x.view, fixed<V::rank>(amounts)),
                reference::shift(x.model, amounts, border::wrap));
};

template <border Mode = border::fill>
inline constexpr auto pad = []<class V>(const twin<V>& x) {
  const integers before = draw_widths(x.t, x.model.shape);
  const integers after = draw_widths(x.t, plus(x.model.shape, before));
  const cell fill = draw_fill(x);
  integers first = before;
  for (int64_t& position : first) position = -position;
  return x.then(text("padded", before, after),
                vf::padded(x.view, fixed<V::rank>(before), fixed<V::rank>(after), border_of<Mode>(x, fill)),
                reference::window(x.model, first, plus(plus(x.model.shape, before), after), Mode, fill));
};

inline constexpr auto crop_or_pad = []<class V>(const twin<V>& x) {
  const integers shape =
      plus(x.model.shape,
           per_axis(x.t, x.model.shape, 0, [&](int64_t n) { return x.t.between(-n / 2, std::min<int64_t>(n, 3)); }));
  integers first;
  for (int64_t k = 0; k < x.model.rank(); ++k) first.push_back(x.model.shape[k] / 2 - shape[k] / 2);
  const cell fill = draw_fill(x);
  return x.then(text("region", shape), vf::region(x.view, fixed<V::rank>(shape), border_of<border::fill>(x, fill)),
                reference::window(x.model, first, shape, border::fill, fill));
};

/// Reverses one axis.
inline constexpr auto flip = []<class V>(const twin<V>& x) {
  if constexpr (V::rank == 0) {
    return x.then("reversed", vf::reversed(x.view), x.model);
  } else {
    const int64_t axis = x.t.below(V::rank);
    return x.then(text("reversed ", axis), vf::reversed(x.view, {x.t.spelled(axis, V::rank)}),
                  reference::sliced(x.model, axis, {{}, {}, -1}));
  }
};

inline constexpr auto stride = []<class V>(const twin<V>& x) {
  const integers steps = per_axis(x.t, x.model.shape, 1, [&](int64_t) { return x.t.one_of({-1, -1, 2, -2, 3}); });
  reference::array model = x.model;
  for (int64_t k = 0; k < model.rank(); ++k) model = reference::sliced(model, k, {{}, {}, steps[k]});
  return x.then(text("strided", steps), vf::strided(x.view, fixed<V::rank>(steps)), model);
};

inline constexpr auto slice = []<class V>(const twin<V>& x) {
  reference::array model = x.model;
  std::vector<vf::range> ranges;
  std::string step = "sliced";
  for (int64_t k = 0; k < model.rank(); ++k) {
    const reference::slice s = draw_slice(x.t, model.shape[k]);
    model = reference::sliced(model, k, s);
    ranges.push_back(as_range(s));
    step += text(" ", s.start ? text(*s.start) : "", ":", s.stop ? text(*s.stop) : "", ":", s.step);
  }
  return [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
    return x.then(step, vf::sliced(x.view, ranges[Ks]...), model);
  }(std::make_index_sequence<V::rank>{});
};

inline constexpr auto permute = []<class V>(const twin<V>& x) {
  const integers order = x.t.one_in(3) ? reference::count_to(V::rank) : x.t.permutation(V::rank);
  integers spelled = order;
  for (int64_t& axis : spelled) axis = x.t.spelled(axis, V::rank);
  return x.then(text("permuted", order), vf::permuted(x.view, fixed<V::rank>(spelled)),
                reference::transpose(x.model, order));
};

/// Splits and joins neighbouring axes, as programs do, or else redraws the whole shape.
inline integers draw_reshape(trial& t, integers shape, int64_t rank) {
  if (t.one_in(3)) return t.factors(rank, reference::product(shape));
  for (int64_t splits = rank - std::ssize(shape) + t.below(2); splits > 0; --splits) {
    const auto axis = shape.begin() + t.below(std::ssize(shape));
    const integers parts = t.factors(2, *axis);
    *axis = parts[1];
    shape.insert(axis, parts[0]);
  }
  while (std::ssize(shape) > rank) {
    const auto axis = shape.begin() + t.below(std::ssize(shape) - 1);
    axis[1] *= axis[0];
    shape.erase(axis);
  }
  return shape;
}

template <std::size_t R>
inline constexpr auto reshape = []<class V>(const twin<V>& x) {
  const integers shape = draw_reshape(x.t, x.model.shape, R);
  integers spelled = shape;
  if (!x.model.cells.empty() && x.t.one_in(2)) spelled[x.t.below(R)] = -1;
  return x.then(text("reshaped", shape), vf::reshaped(x.view, fixed<R>(spelled)), {shape, x.model.cells});
};

/// Adds an axis, and repeats the view along it.
inline constexpr auto spread = []<class V>(const twin<V>& x) {
  const int64_t axis = x.t.below(V::rank + 1);
  reference::array model = x.model;
  model.shape.insert(model.shape.begin() + axis, 1);
  integers shape = model.shape;
  shape[axis] = x.t.between(1, 4);
  return x.then(text("expanded ", axis, " | broadcast", shape),
                vf::expanded(x.view, x.t.spelled(axis, V::rank + 1)) | vf::broadcast(fixed<V::rank + 1>(shape)),
                reference::broadcast(model, shape));
};

/// Adds an axis in front, and removes it.
inline constexpr auto squeeze = []<class V>(const twin<V>& x) {
  return x.then("newaxis | squeezed", vf::sliced(x.view, vf::newaxis) | vf::squeezed(0), x.model);
};

inline constexpr auto tile = []<class V>(const twin<V>& x) {
  const integers counts = draw_counts(x.t, x.model.shape);
  integers shape = x.model.shape;
  std::ranges::transform(shape, counts, shape.begin(), std::multiplies{});
  return x.then(text("tiled", counts), vf::tiled(x.view, fixed<V::rank>(counts)),
                reference::window(x.model, integers(V::rank), shape, border::wrap));
};

inline constexpr auto repeat = []<class V>(const twin<V>& x) {
  const integers counts = draw_counts(x.t, x.model.shape);
  return x.then(text("repeated", counts), vf::repeated(x.view, fixed<V::rank>(counts)),
                reference::repeat(x.model, counts));
};

inline constexpr auto diagonal = []<class V>(const twin<V>& x) {
  const integers axes = x.t.permutation(V::rank);
  const int64_t offset = x.t.between(-x.model.shape[axes[0]] / 2, x.model.shape[axes[1]] / 2);
  return x.then(text("diagonal", integers{offset, axes[0], axes[1]}), vf::diagonal(x.view, offset, axes[0], axes[1]),
                reference::diagonal(x.model, offset, axes[0], axes[1]));
};

inline constexpr auto slide = []<class V>(const twin<V>& x) {
  const int64_t axis = x.t.below(V::rank);
  const int64_t length = std::min(x.model.shape[axis], x.t.between(1, 4));
  return x.then(text("windowed ", length, " along ", axis), vf::windowed(x.view, {length}, {axis}),
                reference::sliding_windows(x.model, axis, length));
};

/// With a fill, indices may lie outside the axis; without one they stay within what NumPy accepts.
template <bool Fill, class V>
auto take_some(const twin<V>& x, int64_t axis, int64_t count) {
  const int64_t n = x.model.shape[axis];
  const int64_t beyond = Fill ? 2 : 0;
  const auto list = indices<1, vf::space_t<V>>(x.t, {count}, -n - beyond, n - 1 + beyond);
  integers positions;
  for (const cell c : list.model.cells) positions.push_back(x.t.template read<std::int32_t>(c));
  for (int64_t& position : positions) position += position < 0 ? n : 0;
  const cell fill = draw_fill(x);
  const reference::array model = reference::take(x.model, axis, positions, fill);
  if constexpr (Fill) {
    return x.then(text("take along ", axis), vf::take(x.view, list.view, axis, border_of<border::fill>(x, fill)),
                  model);
  } else {
    return x.then(text("take along ", axis), vf::take(x.view, list.view, axis), model);
  }
}

template <bool Fill>
inline constexpr auto take = []<class V>(const twin<V>& x) {
  const int64_t axis = x.t.below(V::rank);
  return take_some<Fill>(x, axis, x.t.between(x.model.shape[axis] / 2, 2 * x.model.shape[axis]));
};

template <border Mode>
inline constexpr auto shift_by_array = []<class V>(const twin<V>& x) {
  const int64_t axis = x.t.below(V::rank);
  const int64_t n = x.model.shape[axis];
  integers shape = broadcastable(x.t, x.model.shape);
  if (!x.t.one_in(5)) shape[axis] = 1;
  const auto amounts = indices<V::rank, vf::space_t<V>>(x.t, shape, -n - 1, n + 1);
  const cell fill = draw_fill(x);
  const auto move = [&](integers& i) {
    i[axis] = reference::unpad(i[axis] - x.t.template read<std::int32_t>(amounts.model.at(i)), n, Mode);
    return i[axis] >= 0 && i[axis] < n;
  };
  return x.then(text("shifted along ", axis),
                vf::shifted(x.view, amounts.view, vf::along{axis}, border_of<Mode>(x, fill)),
                reference::gather(x.model, x.model.shape, move, fill));
};

/// A user's rule, whose remainders and quotients may be of negative numbers.
struct shear {
  int64_t target;
  int64_t driver;
  int64_t factor;
  int64_t divisor;
  int64_t extent;

  template <std::size_t R, class C>
  VF_HOST_DEVICE vf::index<R, C> operator()(vf::index<R, C> i) const {
    const C moved = (vf::pick(i, target) + vf::pick(i, driver) * factor / divisor) % extent;
    for (int64_t k = 0; k < int64_t{R}; ++k) i[k] = k == target ? moved : i[k];
    return i;
  }
};

/// The same on plain integers, which the planner cannot follow.
template <std::size_t R>
struct opaque_shear {
  shear rule;
  VF_HOST_DEVICE vf::index<R> operator()(const vf::index<R>& i) const { return rule(i); }
};

template <class Rule>
inline constexpr auto apply_rule = []<class V>(const twin<V>& x) {
  const int64_t target = x.t.below(V::rank);
  const shear s{target, x.t.below(V::rank), x.t.between(-3, 3), x.t.one_of({1, 1, 2, -5, 16}),
                std::max<int64_t>(x.model.shape[target], 1)};
  const cell fill = draw_fill(x);
  const auto move = [&](integers& i) {
    i[target] = (i[target] + i[s.driver] * s.factor / s.divisor) % s.extent;
    return i[target] >= 0;
  };
  return x.then(text("sheared", integers{s.target, s.driver, s.factor, s.divisor}),
                vf::remapped(x.view, x.view.shape(), Rule{s}, border_of<border::fill>(x, fill)),
                reference::gather(x.model, x.model.shape, move, fill));
};

/// The same as a wrapper type.
template <class Parent>
struct sheared {
  Parent inner;
  shear rule;
  vf::element_t<Parent> fill;

  [[nodiscard]] const Parent& parent() const { return inner; }
  [[nodiscard]] auto shape() const { return inner.shape(); }
  [[nodiscard]] VF_HOST_DEVICE auto parent_index(auto i) const { return rule(i); }
};

inline constexpr auto wrap_in_shear = []<class V>(const twin<V>& x) {
  const auto by_rule = x | apply_rule<shear>;
  const sheared<V> wrapper{x.view, by_rule.view.rule().rule, by_rule.view.rule().fill};
  return x.then("as a wrapper", vf::strided(wrapper, vf::detail::repeat<V::rank>(1)), by_rule.model);
};

/// One term of a filter of 5 along each axis.
template <border Mode>
inline constexpr auto tap = []<class V>(const twin<V>& x) {
  integers amounts(V::rank);
  for (int64_t& amount : amounts) amount = x.t.between(-2, 2);
  const cell fill = draw_fill(x);
  return x.then(text("tap", amounts), vf::shifted(x.view, fixed<V::rank>(amounts), border_of<Mode>(x, fill)),
                reference::shift(x.model, amounts, Mode, fill));
};

/// Joins a fresh buffer to the view.
inline constexpr auto join = []<class V>(const twin<V>& x) {
  const int64_t axis = x.t.below(V::rank);
  integers shape = x.model.shape;
  shape[axis] = x.t.between(x.t.one_in(10) ? 0 : 1, shape[axis] + 1);
  const auto y = leaf<vf::element_t<V>, V::rank, vf::space_t<V>>(x.t, shape);
  return x.then(text("joined along ", axis), vf::concatenated(x.t.spelled(axis, V::rank), x.view, y.view),
                reference::concatenate(axis, x.model, y.model));
};

/// Depends on every argument, and on their order.
template <class Result>
struct mix {
  template <class... Ts>
  VF_HOST_DEVICE Result operator()(const Ts&... values) const {
    std::uint32_t sum = 1;
    ((sum = sum * 31 + static_cast<std::uint32_t>(values)), ...);
    return static_cast<Result>(sum);
  }
};

/// The others must broadcast to the first.
template <class Result, class V, class... Vs>
auto mixed(const twin<V>& x, const twin<Vs>&... others) {
  trial& t = x.t;
  const auto value = [&](const integers& i) {
    return t.keep(
        mix<Result>{}(t.read<vf::element_t<V>>(x.model.at(i)), t.read<vf::element_t<Vs>>(others.model.at(i))...));
  };
  return x.then("mapped", vf::mapped(x.view, others.view..., mix<Result>{}), reference::tabulate(x.model.shape, value));
}

inline auto counting(trial& t, int64_t count) {
  return twin<decltype(vf::iota(count))>{t, vf::iota(count),
                                         reference::tabulate({count}, [&](const integers& i) { return t.keep(i[0]); })};
}

}  // namespace differential
