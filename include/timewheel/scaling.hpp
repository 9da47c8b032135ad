// Exact changes of unit, in 64-bit integers: not every compiler has a wider integer or a wider float.
#ifndef TIMEWHEEL_SCALING_HPP
#define TIMEWHEEL_SCALING_HPP

#include <cstdint>

namespace tw::detail {

struct Scaled {
    std::int64_t whole;
    // What the division left over.
    std::uint64_t rest;
};

// count * times / over, for `times` and `over` from 1 to INT64_MAX. It saturates at INT64_MAX, with no rest.
constexpr Scaled scaled(std::uint64_t count, std::uint64_t times, std::uint64_t over) noexcept {
    const std::uint64_t most = INT64_MAX, wholes = count / over, part = count % over;
    if (times == 1) return wholes < most ? Scaled{static_cast<std::int64_t>(wholes), part} : Scaled{INT64_MAX, 0};
    if (wholes > most / times) return {INT64_MAX, 0};

    std::uint64_t whole = 0, rest = 0;
    if (part <= UINT64_MAX / times) {
        whole = part * times / over;
        rest = part * times % over;
    } else {
        // Long multiplication, carrying each multiple of `over` as it appears.
        for (int bit = 62; bit >= 0; bit--) {
            whole = whole * 2 + rest * 2 / over;
            rest = rest * 2 % over + (times >> bit & 1) * part;
            whole += rest / over;
            rest %= over;
        }
    }
    whole += wholes * times;
    return whole < most ? Scaled{static_cast<std::int64_t>(whole), rest} : Scaled{INT64_MAX, 0};
}

template <class Integer> constexpr std::uint64_t magnitude(Integer count) noexcept {
    return count > 0 ? static_cast<std::uint64_t>(count) : 0 - static_cast<std::uint64_t>(count);
}

} // namespace tw::detail

#endif
