#pragma once

#include <atomic>
#include <utility>

namespace opl {

// A list that is read without a lock while other threads add to it. Items never move.
template <class Item>
class AppendList {
 public:
  AppendList() = default;
  AppendList(const AppendList&) = delete;
  ~AppendList() {
    for (Node* node = head_.load(); node;) delete std::exchange(node, node->next);
  }

  template <class Matches>
  const Item* find(Matches&& matches) const {
    for (const Node* node = head_.load(std::memory_order_acquire); node; node = node->next) {
      if (matches(node->item)) return &node->item;
    }
    return nullptr;
  }

  const Item& add(Item item) {
    auto* node = new Node{std::move(item), head_.load()};
    while (!head_.compare_exchange_weak(node->next, node)) {
    }
    return node->item;
  }

 private:
  struct Node {
    Item item;
    Node* next;
  };
  std::atomic<Node*> head_{nullptr};
};

}  // namespace opl
