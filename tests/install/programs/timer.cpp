#include <cstdio>
#include <timewheel.hpp>

int main() {
    tw::Wheel wheel;
    const tw::Timer timer = wheel.after(5, [] { std::puts("fired"); });
    wheel.advance(5);
}
