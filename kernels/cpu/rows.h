#pragma once

#include "vector.h"

// Walks the rows of a tensor whose leading dimensions take up to two strides, such as q[tokens, heads] cut from qkv.
template <class T>
class Rows {
 public:
  Rows(T* data, long stride, long outer_stride, long inner_rows, long first)
      : inner_(first % inner_rows),
        outer_(data + first / inner_rows * outer_stride),
        stride_(stride),
        outer_stride_(outer_stride),
        inner_rows_(inner_rows) {}

  // Where the row after the last one is likely to be, for prefetching.
  T* upcoming() const { return outer_ + inner_ * stride_; }

  T* next() {
    if (inner_ == inner_rows_) {
      inner_ = 0;
      outer_ += outer_stride_;
    }
    return outer_ + inner_++ * stride_;
  }

 private:
  long inner_;
  T* outer_;
  long stride_;
  long outer_stride_;
  long inner_rows_;
};
