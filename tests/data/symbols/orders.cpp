// A workload in which an optimiser inlines deeply: templates, lambdas and the standard library.
// Usage: orders ROUNDS
#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>
#include <vector>

namespace shop {

struct Order {
    unsigned customer, price;
    unsigned taxed() const { return price + price / 5; }
};

inline unsigned next_random(unsigned &state) {
    return (state = state * 1664525 + 1013904223) >> 16;
}

__attribute__((noinline)) void fill(std::vector<Order> &orders, unsigned seed) {
    for (Order &order : orders)
        order = {next_random(seed) % 200, next_random(seed)};
}

__attribute__((noinline)) void rank(std::vector<Order> &orders) {
    std::sort(orders.begin(), orders.end(),
              [](const Order &a, const Order &b) { return a.taxed() < b.taxed(); });
}

__attribute__((noinline)) unsigned best_spend(const std::vector<Order> &orders) {
    std::map<unsigned, unsigned> spent;
    unsigned best = 0;
    for (const Order &order : orders)
        best = std::max(best, spent[order.customer] += order.taxed());
    return best;
}

volatile unsigned result;

__attribute__((noinline)) void trade(int rounds) {
    std::vector<Order> orders(5000);
    for (int round = 0; round < rounds; round++) {
        fill(orders, round);
        rank(orders);
        result = best_spend(orders);
    }
}

} // namespace shop

int main(int, char **argv) {
    std::thread other(shop::trade, std::atoi(argv[1]));
    shop::trade(std::atoi(argv[1]));
    other.join();
}
