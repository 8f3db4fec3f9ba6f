// What validation needs from the call that it serves, and the checks that all operations share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/error_word.h"
#include "common/shape.h"
#include "ops/rows.h"

namespace hipsort {

struct Allocation;

// The resident elements that a view stands for, even once it is a converted or transposed copy of
// them. Their validity is kept there.
struct Origin {
  Allocation* allocation = nullptr;
  size_t offset = 0;  // In bytes.
  size_t elementBytes = 0;
  // If given, they lie there as [batches, rows, columns], and in the view with those two swapped.
  size_t rows = 0;
  size_t columns = 0;
};

// An array on the host or on a device, under the name that messages call it by.
struct View {
  std::string_view name;
  void* data;
  DType dtype;
  Shape shape;
  bool resident = false;      // If so, its elements can't be read before the call returns.
  bool dtypeIsGiven = false;  // By an option, and not only by a typed array's class.
  Origin origin{};

  size_t bytes() const { return shape.length() * bytesOf(dtype); }
  bool empty() const { return shape.length() == 0; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// One of the results that a call has declared.
struct Output {
  std::string_view name;
  size_t slot;
};

class CallSite {
 public:
  virtual ~CallSite() = default;
  // The caller's own `out` array, checked, or a new one. It overlaps none of the call's other
  // arrays, unless it is exactly `inPlace`.
  virtual View make(Output output, DType dtype, const Shape& shape,
                    const View* inPlace = nullptr) = 0;
  // Where the operation can read these host bytes. A queued one gets a copy, taken now.
  virtual const void* snapshot(const void* data, size_t bytes) = 0;
  // Where a kernel reports a bad value. All the call's outputs then fail with `message`.
  virtual ErrorWord* errorWord(ErrorMessage message) = 0;

  template <class T>
  const T* addressOf(const View& view) {
    return static_cast<const T*>(view.resident ? view.data : snapshot(view.data, view.bytes()));
  }
};

// A number as JavaScript prints it.
std::string numberText(double value);

// `value` as an integer from 0 to `most`. `mostIs` says where that limit comes from.
size_t checkedCount(std::string_view name, double value, size_t most, std::string_view mostIs);

// The k of a top-k that pads short rows with index -1, and so may exceed their width.
size_t checkedFilledK(double k, size_t rows);

Rows rowsOf(const View& x);
// The same, but only the first `width` elements of each row, if that option is given.
Rows leadingOf(const View& x, std::optional<double> width);
void requireFlat(const View& view, std::string_view because);
void requireOneARow(const View& view, size_t rows);
void requireDType(const View& view, DType dtype, std::string_view advice = "");
void requireShape(const View& view, const Shape& shape, std::string_view because);

}  // namespace hipsort
