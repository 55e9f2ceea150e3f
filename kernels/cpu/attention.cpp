// paged_attention in three steps: check and scale the queries; attend to each part of each sequence; join the parts.
#include "functions.h"

constexpr long kMostParts = MOST_PARTS;
constexpr long kPartChunk = PART_CHUNK;
// Tokens whose keys, for all heads, stay in the cache while each head takes its turn.
constexpr int kChunk = 16;

// What is known of one head's softmax over a part. Scores are in units of log 2.
struct Softmax {
  float most;
  float sum;
};

template <class T>
int prepare_queries(float* scaled, const T* query, long query_stride, long head_stride, const int* tables,
                    long table_stride, long entry_stride, const int* lengths, long length_stride, float scale,
                    long heads, long head, long blocks, long block, long begin, long end) {
  constexpr int kBadTable = -4;
  for (long seq = begin; seq < end; ++seq) {
    for (long i = 0; i * block < lengths[seq * length_stride]; ++i) {
      if (const int entry = tables[seq * table_stride + i * entry_stride]; entry < 0 || entry >= blocks)
        return kBadTable;
    }
    for (long h = 0; h < heads; ++h) {
      for_each_vector(head, [&](long i, auto count) {
        store(scaled + (seq * heads + h) * head + i,
              load(query + seq * query_stride + h * head_stride + i, count) * (scale * kLog2E), count);
      });
    }
  }
  return 0;
}

template <int Distance, int Upper>
constexpr int folded_lane(int lane) {
  return (lane & Distance ? kLanes : 0) + (Upper ? lane | Distance : lane & ~Distance);
}

// Lane k of the result is the sum of sums[k]. That takes a third of the work of summing each alone.
template <int Distance = kLanes / 2>
INLINE Floats sum_each(Floats* sums) {
  if constexpr (Distance == 0) {
    return sums[0];
  } else {
    for (int k = 0; k < Distance; ++k) {
      sums[k] = shuffle<folded_lane<Distance, 0>>(sums[k], sums[k + Distance]) +
                shuffle<folded_lane<Distance, 1>>(sums[k], sums[k + Distance]);
    }
    return sum_each<Distance / 2>(sums);
  }
}

// A chunk of tokens of one key-value head, for TILE of the query heads that share it. Lane t * TILE + g of a vector of
// scores is token t's for head g. Heads past `count` and tokens past `tokens` repeat the last.
template <class T, int TILE>
struct Tile {
  static constexpr int kTokens = kLanes / TILE;
  static constexpr int kVectors = kChunk / kTokens;
  static constexpr int kTogether = kLanes == 16 || TILE == 1 ? 4 : 2;  // as many as there are registers for

  const float* queries;
  float* totals;
  Softmax* softmax;
  long count;
  long head;
  int tokens;
  Floats scores[kVectors];

  long nth(int g) const { return g < count ? g : count - 1; }

  INLINE void score(const T* const* keys, const T* const* upcoming) {
    for (int v = 0; v * kTokens < tokens; ++v, keys += kTokens, upcoming += kTokens) {
      Floats sums[kLanes] = {};
      for_each_vector(
          head, [&](long i, auto lanes) __attribute__((always_inline)) {
            Floats query[TILE];
            for (int g = 0; g < TILE; ++g) query[g] = load(queries + nth(g) * head + i, lanes);
#pragma GCC unroll 16
            for (int t = 0; t < kTokens; ++t) {
              prefetch(upcoming[t] + i);
              const Floats key = load(keys[t] + i, lanes);
              for (int g = 0; g < TILE; ++g) sums[t * TILE + g] += query[g] * key;
            }
          });
      scores[v] = lane_numbers() < (tokens - v * kTokens) * TILE ? sum_each(sums) : -kInfinity + Floats{};
    }
  }

  // Turns the scores into weights, and returns the factor by which the earlier ones shrink.
  INLINE Floats weigh() {
    Floats before;
    for (int k = 0; k < kLanes; ++k) before[k] = softmax[nth(k % TILE)].most;
    Floats most = before;
    for (int v = 0; v * kTokens < tokens; ++v) most = larger(scores[v], most);
    most = across_lanes<TILE>(most, larger);
    Floats sum = {};
    for (int v = 0; v * kTokens < tokens; ++v) sum += scores[v] = power_of_two(scores[v] - most);
    sum = across_lanes<TILE>(sum, plus);
    const Floats shrink = power_of_two(before - most);
    for (int g = 0; g < count; ++g) softmax[g] = {most[g], softmax[g].sum * shrink[g] + sum[g]};
    return shrink;
  }

  template <int kWidth, class Count>
  INLINE void add_values(const T* const* values, const T* const* upcoming, long i, Count lanes, Floats shrink) {
    Floats sums[TILE][kWidth];
    for (int g = 0; g < TILE; ++g) {
      for (int k = 0; k < kWidth; ++k) sums[g][k] = load(totals + nth(g) * head + i + k * kLanes, lanes) * shrink[g];
    }
    const auto* weights = reinterpret_cast<const float*>(scores);
    for (int t = 0; t < tokens; ++t) {
      for (int k = 0; k < kWidth; ++k) {
        if (k * kLanes * sizeof(T) % 64 == 0) prefetch(upcoming[t] + i + k * kLanes);
        const Floats value = load(values[t] + i + k * kLanes, lanes);
        for (int g = 0; g < TILE; ++g) sums[g][k] += value * weights[t * TILE + g];
      }
    }
    for (int g = TILE - 1; g >= 0; --g) {
      for (int k = 0; k < kWidth; ++k) store(totals + nth(g) * head + i + k * kLanes, sums[g][k], lanes);
    }
  }

  // While it reads the keys it prefetches the values, and while it reads those, the next keys.
  void attend(const T* const* keys, const T* const* values, const T* const* next_keys) {
    score(keys, values);
    const Floats shrink = weigh();
    long i = 0;
    for (; i + kTogether * kLanes <= head; i += kTogether * kLanes)
      add_values<kTogether>(values, next_keys, i, Whole(), shrink);
    for_each_vector(head - i, [&](long j, auto lanes) { add_values<1>(values, next_keys, i + j, lanes, shrink); });
  }
};

template <class T, int TILE>
void attend_parts(float* totals, float* softmaxes, const float* queries, const T* key_cache, long k0, long k1, long k2,
                  const T* value_cache, long v0, long v1, long v2, const int* tables, long table_stride,
                  long entry_stride, const int* lengths, long length_stride, long parts, long heads, long kv_heads,
                  long head, long block, long begin, long end) {
  const long group = heads / kv_heads;
  for (long item = begin; item < end; ++item) {
    const long seq = item / parts;
    const long length = lengths[seq * length_stride];
    const long first = item % parts * part_length(length, kPartChunk, kMostParts);
    const long last = smaller(length, first + part_length(length, kPartChunk, kMostParts));
    if (first >= last) continue;
    Softmax* softmax = reinterpret_cast<Softmax*>(softmaxes) + item * heads;
    for (long h = 0; h < heads; ++h) softmax[h] = {-__FLT_MAX__, 0};
    __builtin_memset(totals + item * heads * head, 0, heads * head * sizeof(float));

    const auto locate = [&](const T** places, const T* cache, long block_stride, long slot_stride, long from) {
      long entry = smaller(from, last - 1) / block;
      long slot = smaller(from, last - 1) % block;
      for (int t = 0; t < kChunk; ++t) {
        places[t] = cache + tables[seq * table_stride + entry * entry_stride] * block_stride + slot * slot_stride;
        if (from + t + 1 < last && ++slot == block) slot = 0, ++entry;
      }
    };
    const T* keys[kChunk];
    const T* next_keys[kChunk];
    const T* values[kChunk];
    locate(next_keys, key_cache, k0, k1, first);
    for (long from = first; from < last; from += kChunk) {
      locate(values, value_cache, v0, v1, from);
      for (long kv = 0; kv < kv_heads; ++kv) {
        for (int t = 0; t < kChunk; ++t) keys[t] = next_keys[t], next_keys[t] += k2;
        if (kv + 1 == kv_heads) locate(next_keys, key_cache, k0, k1, from + kChunk);
        for (long g = 0; g < group; g += TILE) {
          const long h = kv * group + g;
          Tile<T, TILE> tile;
          tile.queries = queries + (seq * heads + h) * head;
          tile.totals = totals + (item * heads + h) * head;
          tile.softmax = softmax + h;
          tile.count = smaller(long{TILE}, group - g);
          tile.head = head;
          tile.tokens = int(smaller(long{kChunk}, last - from));
          tile.attend(keys, values, next_keys);
        }
        for (const T*& value : values) value += v2;
      }
    }
  }
}

template <class T>
void join_parts(T* out, const float* totals, const float* softmaxes, const int* lengths, long length_stride, long parts,
                long heads, long head, long begin, long end) {
  for (long row = begin; row < end; ++row) {
    const long length = lengths[row / heads * length_stride];
    const long used =
        (length + part_length(length, kPartChunk, kMostParts) - 1) / part_length(length, kPartChunk, kMostParts);
    const long first = row / heads * parts * heads + row % heads;
    const Softmax* softmax = reinterpret_cast<const Softmax*>(softmaxes) + first;
    float most = -__FLT_MAX__;
    for (long part = 0; part < used; ++part) most = larger(softmax[part * heads].most, most);
    float shares[kMostParts];
    float sum = 0;
    for (long part = 0; part < used; ++part) {
      shares[part] = power_of_two(softmax[part * heads].most - most + Floats{})[0];
      sum += shares[part] * softmax[part * heads].sum;
    }
    for_each_vector(head, [&](long i, auto count) {
      Floats total = {};
      for (long part = 0; part < used; ++part)
        total += load(totals + (first + part * heads) * head + i, count) * shares[part];
      store(out + row * head + i, used == 0 ? total : total / sum, count);
    });
  }
}
