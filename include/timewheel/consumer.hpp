// tw::Consumer.
#ifndef TIMEWHEEL_CONSUMER_HPP
#define TIMEWHEEL_CONSUMER_HPP

#include <optional>

#include "delay_queue.hpp"
#include "retry.hpp"

namespace tw {

// As tw_queue_consumer_options.
struct ConsumerOptions {
    std::optional<Backoff> backoff{};
    Delay lease = std::chrono::seconds(30);
};

// Claims messages one at a time, extends their leases, and acknowledges, retries or dead-letters each.
// Several threads may share one. It may outlive its queue.
class Consumer {
public:
    explicit Consumer(DelayQueue &queue, const ConsumerOptions &options = {}) {
        auto native = detail::sized<tw_queue_consumer_options>();
        const tw_backoff backoff = options.backoff ? options.backoff->native() : tw_backoff{};
        native.backoff = options.backoff ? &backoff : nullptr;
        // A 0 would mean the default to C, and must be refused instead.
        native.lease = options.lease.count() == 0 ? -1 : options.lease.count();
        tw_queue_consumer *made = nullptr;
        detail::check_queue(tw_queue_consumer_new(queue.native_handle(), &native, &made));
        handle_.reset(made);
    }

    // Calls handler(const Message &) on this thread until the consumer or its queue stops. The handler returns
    // a tw::Outcome, or nothing for success. An exception counts as Outcome::again.
    template <class Handler> Status run(Handler handler) {
        return detail::check_queue(tw_queue_consumer_run(native_handle(), handle<Handler>, &handler));
    }

    // For a loop of your own. The lease is extended until the message is reported.
    [[nodiscard]] std::optional<Message> next(Delay max_wait) {
        auto messages = detail::fetch(
            [&](tw_queue_batch **out) { return tw_queue_consumer_next(native_handle(), max_wait.count(), out); });
        return messages.empty() ? std::nullopt : std::optional(std::move(messages.front()));
    }

    Status report(const Message &message, Outcome outcome) {
        const tw_queue_message native = message.native();
        return detail::check_queue(tw_queue_consumer_report(native_handle(), &native, std::int32_t(outcome)));
    }

    // Ends every run after its current message. Do this, and join their threads, before the destructor runs.
    Status stop() { return detail::check_queue(tw_queue_consumer_stop(native_handle())); }

    // For the C API. Never free it.
    tw_queue_consumer *native_handle() const noexcept { return handle_.get(); }
    explicit operator bool() const noexcept { return native_handle() != nullptr; }

private:
    template <class Handler> static Outcome outcome_of(Handler &handler, const Message &message) {
        if constexpr (std::is_void_v<decltype(handler(message))>) return handler(message), Outcome::success;
        else return handler(message);
    }

    template <class Handler> static std::int32_t handle(void *handler, const tw_queue_message *native) noexcept {
#ifdef __cpp_exceptions
        try {
#endif
            return std::int32_t(outcome_of(*static_cast<Handler *>(handler), Message(*native)));
#ifdef __cpp_exceptions
        } catch (...) {
            return TW_OUTCOME_AGAIN;
        }
#endif
    }

    std::unique_ptr<tw_queue_consumer, void (*)(tw_queue_consumer *)> handle_{nullptr, tw_queue_consumer_free};
};

} // namespace tw

#endif
