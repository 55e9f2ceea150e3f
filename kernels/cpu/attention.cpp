// paged_attention in three steps: check and scale the queries; attend to each part of each sequence; join the parts.
#include "functions.h"

constexpr long kMostParts = MOST_PARTS;
constexpr long kPartChunk = PART_CHUNK;
// Tokens that are scored before their values are added.
constexpr int kChunk = 32;
constexpr int kMostTiles = 32;
// How many tokens ahead to prefetch.
constexpr int kAhead = 16;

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

// TILE of the query heads that share a key-value head. Lane t * TILE + g of a vector of scores is token t's for head g.
// Heads past `count` repeat the last.
template <class T, int TILE>
struct Tile {
  static constexpr int kTokens = kLanes / TILE;

  Floats scores[kChunk / kTokens];
  const float* queries;
  float* totals;
  Softmax* softmax;
  long count;
  long key_offset;
  long value_offset;

  long nth(int g) const { return g < count ? g : count - 1; }

  // Of kTokens tokens, of which those past `tokens` repeat the last.
  INLINE Floats score(const T* const* keys, int tokens, long head) const {
    Floats sums[kLanes] = {};
    for_each_vector(
        head, [&](long i, auto lanes) __attribute__((always_inline)) {
          Floats query[TILE];
          for (int g = 0; g < TILE; ++g) query[g] = load(queries + nth(g) * head + i, lanes);
#pragma GCC unroll 16
          for (int t = 0; t < kTokens; ++t) {
            prefetch(keys[t + kAhead] + key_offset + i);
            const Floats key = load(keys[t] + key_offset + i, lanes);
            for (int g = 0; g < TILE; ++g) sums[t * TILE + g] += query[g] * key;
          }
        });
    return lane_numbers() < tokens * TILE ? sum_each(sums) : -kInfinity + Floats{};
  }

  // Turns the scores into weights. If one is the largest yet, the totals so far shrink.
  INLINE void weigh(int tokens, long head) {
    Floats before;
    for (int k = 0; k < kLanes; ++k) before[k] = softmax[nth(k % TILE)].most;
    Floats most = before;
    for (int v = 0; v * kTokens < tokens; ++v) most = larger(scores[v], most);
    most = across_lanes<TILE>(most, larger);
    Floats sum = {};
    for (int v = 0; v * kTokens < tokens; ++v) sum += scores[v] = power_of_two(scores[v] - most);
    sum = across_lanes<TILE>(sum, plus);
    const Floats shrink = power_of_two(before - most);
    for (int g = 0; g < count; ++g) {
      softmax[g] = {most[g], softmax[g].sum * shrink[g] + sum[g]};
      float* own = totals + g * head;
      for_each_vector(head, [&](long i, auto lanes) { store(own + i, load(own + i, lanes) * shrink[g], lanes); });
    }
  }

  template <int kCount>
  INLINE void add_values(const T* const* values, int first, long head) const {
    const float* own_weights = reinterpret_cast<const float*>(scores) + first * TILE;
    Floats weights[kCount * TILE];
    for (int k = 0; k < kCount * TILE; ++k) weights[k] = own_weights[k] - Floats{};
    const T* rows[kCount];
    for (int t = 0; t < kCount; ++t) rows[t] = values[first + t] + value_offset;
    float* own[TILE];
    for (int g = 0; g < TILE; ++g) own[g] = totals + nth(g) * head;
    for_each_vector(
        head, [&](long i, auto lanes) __attribute__((always_inline)) {
          Floats sums[TILE];
          for (int g = 0; g < TILE; ++g) sums[g] = load(own[g] + i, lanes);
          for (int t = 0; t < kCount; ++t) {
            prefetch(values[first + t + kAhead] + value_offset + i);
            const Floats value = load(rows[t] + i, lanes);
            for (int g = 0; g < TILE; ++g) sums[g] += value * weights[t * TILE + g];
          }
          for (int g = TILE - 1; g >= 0; --g) store(own[g] + i, sums[g], lanes);
        });
  }
};

// A few tokens' keys are read through all their heads before the next few, and so are the values. Memory is read
// faster in such runs than a head at a time.
template <class T, int TILE>
INLINE void attend_chunk(Tile<T, TILE>* tiles, Tile<T, TILE>* end, const T* const* keys, const T* const* values,
                         int tokens, long head) {
  constexpr int kTokens = Tile<T, TILE>::kTokens;
  constexpr int kTogether = kLanes == 16 || TILE == 1 ? 4 : 2;  // as many as there are registers for
  for (int t = 0; t < tokens; t += kTokens) {
    for (auto* tile = tiles; tile != end; ++tile) tile->scores[t / kTokens] = tile->score(keys + t, tokens - t, head);
  }
  for (auto* tile = tiles; tile != end; ++tile) tile->weigh(tokens, head);
  int t = 0;
  for (; t + kTogether <= tokens; t += kTogether) {
    for (auto* tile = tiles; tile != end; ++tile) tile->template add_values<kTogether>(values, t, head);
  }
  for (; t < tokens; ++t) {
    for (auto* tile = tiles; tile != end; ++tile) tile->template add_values<1>(values, t, head);
  }
}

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
    for (long h = 0; h < heads;) {
      Tile<T, TILE> tiles[kMostTiles];
      Tile<T, TILE>* tile = tiles;
      for (; h < heads && tile != tiles + kMostTiles; h += tile++->count) {
        tile->queries = queries + (seq * heads + h) * head;
        tile->totals = totals + (item * heads + h) * head;
        tile->softmax = softmax + h;
        tile->count = smaller(long{TILE}, group - h % group);
        tile->key_offset = h / group * k2;
        tile->value_offset = h / group * v2;
      }
      // Each row is followed by the one that is read after it: a chunk's keys, its values, and the next keys.
      const T* rows[3 * kChunk];
      locate(rows + 2 * kChunk, key_cache, k0, k1, first);
      for (long from = first; from < last; from += kChunk) {
        __builtin_memcpy(rows, rows + 2 * kChunk, kChunk * sizeof *rows);
        locate(rows + kChunk, value_cache, v0, v1, from);
        locate(rows + 2 * kChunk, key_cache, k0, k1, from + kChunk);
        attend_chunk(tiles, tile, rows, rows + kChunk, int(smaller(long{kChunk}, last - from)), head);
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
