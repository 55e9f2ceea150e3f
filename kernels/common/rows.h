#pragma once

// Where a row starts, in a tensor whose leading dimensions have two strides. A macro, since each vendor marks device
// functions in its own way.
#define ROW_START(row, stride, outer_stride, inner_rows) \
  ((row) / (inner_rows) * (outer_stride) + (row) % (inner_rows) * (stride))
