/* The example of docs/diagnostics.md: a service with two bugs, which knows nothing of MineSweeper.
 * It takes one command a line. The tests look for the comments that start with "at:". */
#include <cstdio>
#include <iostream>
#include <string>

/* NOLINTBEGIN(clang-analyzer-cplusplus.NewDelete): the bugs are planted. */
namespace shop {

struct Cart {
    int items[100000];
};

struct Order {
    char address[200];
};

Cart *current_cart;           /* at: cart variable */
Order *order_history[400000]; /* at: history variable */
size_t orders;

void log_in() {
    current_cart = new Cart(); /* at: cart allocation */
}

void log_out() {
    delete current_cart; /* at: cart free */
}

int count_items() {
    return current_cart->items[2]; /* at: cart use */
}

void serve_order() {
    Order *order = new Order(); /* at: order allocation */
    order_history[orders++ % 400000] = order;
    delete order; /* at: order free */
}

} // namespace shop
/* NOLINTEND(clang-analyzer-cplusplus.NewDelete) */

int main() {
    std::cout << "ready" << std::endl;
    for (std::string command; std::getline(std::cin, command);) {
        if (command == "login") shop::log_in();
        if (command == "logout") shop::log_out();
        if (command == "count") std::cout << shop::count_items() << '\n';
        for (int i = 0; command == "orders" && i < 400000; i++) shop::serve_order();
        std::cout << "done" << std::endl;
    }
}
