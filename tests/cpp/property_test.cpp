// Seeded comparisons of the host's rules with brute force.
#include <algorithm>
#include <random>
#include <set>

#include "fixtures.h"

namespace {

class Property : public testing::Test {
 protected:
  int64_t between(int64_t least, int64_t most) { return std::uniform_int_distribution(least, most)(random_); }

  // Mostly a permutation of a dense tensor with gaps, as slicing gives, and sometimes any strides at all.
  View some_view(char* middle, OplDType dtype, int rank) {
    View view{middle + between(-20, 20) * dtype.bits / 8, dtype, std::vector<int64_t>(rank),
              std::vector<int64_t>(rank)};
    int64_t stride = 1;
    const bool wild = between(0, 3) == 0;
    for (int k = rank - 1; k >= 0; --k) {
      view.shape[k] = between(1, 3);
      view.strides[k] = wild ? between(-9, 9) : stride * (between(0, 4) == 0 ? 2 : 1);
      stride = view.strides[k] * view.shape[k];
    }
    return view;
  }

  // In the order of the indices.
  static std::vector<int64_t> offsets(const View& view) {
    std::vector<int64_t> all{0};
    for (size_t k = 0; k < view.shape.size(); ++k) {
      std::vector<int64_t> longer;
      for (const int64_t offset : all) {
        for (int64_t i = 0; i < view.shape[k]; ++i) longer.push_back(offset + i * view.strides[k]);
      }
      all = longer;
    }
    return all;
  }

  static std::multiset<char*> bytes(const View& view) {
    std::multiset<char*> all;
    const int size = view.dtype.bits / 8;
    for (const int64_t offset : offsets(view)) {
      for (int byte = 0; byte < size; ++byte) all.insert(static_cast<char*>(view.data) + offset * size + byte);
    }
    return all;
  }

  std::mt19937_64 random_{7};  // NOLINT(cert-msc51-cpp)
  std::vector<int64_t> memory_ = std::vector<int64_t>(8192);
  char* middle_ = reinterpret_cast<char*>(memory_.data() + 4096);
};

TEST_F(Property, ACallIsRefusedExactlyWhenAWrittenByteIsShared) {
  const oploader::OpSet ops =
      one_op(R"("types": {"T": ["i16", "i64"], "U": ["i16", "i64"]}, "args": ["mut a: T[i, j, k]", "b: U[l, m, n]"],
      "impls": [{"backend": "cpu", "entry": "f", "code": "void f() {}", "params": []}])");
  int refused = 0;
  constexpr int kRounds = 20000;
  for (int round = 0; round < kRounds; ++round) {
    const auto some_type = [&] { return OplDType{OPL_INT, static_cast<uint8_t>(between(0, 1) == 0 ? 16 : 64), 1}; };
    View a = some_view(middle_, some_type(), 3);
    View b = some_view(middle_, some_type(), 3);
    const std::multiset<char*> written = bytes(a);
    const std::multiset<char*> read = bytes(b);
    const bool shared = std::any_of(written.begin(), written.end(),
                                    [&](char* byte) { return written.count(byte) + read.count(byte) > 1; });
    ASSERT_EQ(status_of([&] { ops["op"](a.tensor(), b.tensor()); }), shared ? OPL_ARGUMENT_ERROR : OPL_OK) << round;
    refused += shared ? 1 : 0;
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

TEST_F(Property, AKernelSeesAViewRightlyOrNotAtAll) {
  const std::string code =
      R"("code": "void f(long* out, const long* x, long s, long outer, long inner, long t, long rows, long n) { for (long r = 0; r < rows; ++r) for (long i = 0; i < n; ++i) *out++ = x[r / inner * outer + r % inner * s + i * t]; }")";
  const char* const taken[] = {R"*("n", "0", "rows", "1")*", R"*("x.stride(0)", "0", "rows", "1")*",
                               R"*("x.stride(0)", "0", "rows", "x.stride(1)")*",
                               R"*("x.stride(0)", "x.outer_stride", "x.inner_rows", "x.stride(1)")*"};
  for (size_t i = 0; i < memory_.size(); ++i) memory_[i] = static_cast<int64_t>(i);
  for (int level = 0; level < 4; ++level) {
    const oploader::OpSet ops = one_op(
        R"("args": ["x: i64[*rows, n]"], "outputs": ["out: i64[*rows, n]"], "impls": [{"backend": "cpu", "entry": "f", )" +
        code + R"(, "params": ["out", "x", )" + taken[level] + R"(, "rows", "n"]}])");
    for (int round = 0; round < 5000; ++round) {
      View x = some_view(middle_, kI64, static_cast<int>(between(1, 4)));
      const std::vector<int64_t> expected = offsets(x);
      const int64_t n = x.shape.back();
      const int64_t rows = std::ssize(expected) / n;
      const auto follows = [&](int64_t inner) {
        const int64_t step = level < 2 || n == 1 ? 1 : expected[1];
        const int64_t stride = level == 0 || rows == 1 ? n : expected[n];
        const int64_t outer = inner < rows ? expected[inner * n] : 0;
        for (int64_t k = 0; k < rows * n; ++k) {
          if (expected[k] != k / n / inner * outer + k / n % inner * stride + k % n * step) return false;
        }
        return true;
      };
      bool possible = follows(rows);
      for (int64_t inner = 2; level == 3 && inner < rows; ++inner)
        possible = possible || (rows % inner == 0 && follows(inner));

      std::vector<int64_t> out(expected.size());
      const OplStatus status = status_of([&] { ops["op"](x.tensor(), View{out.data(), kI64, x.shape}.tensor()); });
      ASSERT_EQ(status, possible ? OPL_OK : OPL_ARGUMENT_ERROR) << level << ' ' << round;
      for (size_t k = 0; possible && k < out.size(); ++k)
        ASSERT_EQ(out[k], static_cast<int64_t*>(x.data)[expected[k]]) << level << ' ' << round;
    }
  }
}

TEST_F(Property, ShapesBindExactlyWhenSomeSizesExplainThem) {
  const oploader::OpSet ops = one_op(R"("args": ["x: i64[2*a + b, c]", "y: i64[b, c - 1]", "z: i64[a * b]"],
      "impls": [{"backend": "cpu", "entry": "f", "code": "void f() {}", "params": []}])");
  int bound = 0;
  for (int round = 0; round < 20000; ++round) {
    View x{middle_, kI64, {between(0, 7), between(0, 2)}};
    View y{middle_, kI64, {between(0, 3), between(0, 1)}};
    View z{middle_, kI64, {between(0, 4)}};
    bool explained = false;
    for (int64_t a = 0; a < 8; ++a)
      explained = explained ||
                  (x.shape[0] == 2 * a + y.shape[0] && x.shape[1] - 1 == y.shape[1] && z.shape[0] == a * y.shape[0]);
    ASSERT_EQ(status_of([&] { ops["op"](x.tensor(), y.tensor(), z.tensor()); }),
              explained ? OPL_OK : OPL_ARGUMENT_ERROR)
        << opl_last_error();
    bound += explained ? 1 : 0;
  }
  EXPECT_GT(bound, 100);
}

}  // namespace
