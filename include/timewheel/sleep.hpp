// What a C++20 coroutine awaits. It needs nothing of C++20 itself.
#ifndef TIMEWHEEL_SLEEP_HPP
#define TIMEWHEEL_SLEEP_HPP

#include <atomic>
#include <memory>

#include "calls.hpp"

namespace tw {
namespace detail {

// `Shared` is that of a wheel or a scheduler.
template <class Shared> class [[nodiscard]] Sleep {
public:
    Sleep(const std::shared_ptr<Shared> &owner, std::uint32_t flags, Time first) noexcept
        : owner_(owner), view_(owner.get()), flags_(flags), first_(first) {}
    Sleep(const Sleep &) = delete;
    Sleep &operator=(const Sleep &) = delete;

    ~Sleep() {
        if (is_settled_.load(std::memory_order_acquire)) return;
        // An owner that is being destroyed cannot be held, but lasts until it has settled every sleep.
        const auto held = owner_.lock();
        if (!is_settled_.exchange(true)) view_->cancel_wait(id_);
    }

    bool await_ready() const noexcept { return false; }

    template <class Handle> bool await_suspend(Handle coroutine) noexcept {
        const auto owner = owner_.lock();
        status_ = TW_ERR_STOPPED, cause_ = "the owner stopped before the sleep ended";
        if (!owner) return false;
        if (const char *const cause = owner->timebase.objection(first_)) return status_ = TW_ERR_ARGUMENT, cause_ = cause, false;
        auto spec = sized<tw_timer_spec>();
        spec.flags = flags_;
        spec.first = owner->timebase.rounded_up(first_);
        spec.callback = on_due<Handle>;
        spec.release = on_end<Handle>;
        spec.user_data = this;
        coroutine_ = coroutine.address();
        is_settled_.store(false, std::memory_order_relaxed);
        const tw_status status = owner->add(spec, &id_);
        // Another thread may have resumed the coroutine by now, and destroyed this object.
        if (status == TW_OK) return true;
        is_settled_ = true, status_ = status, cause_ = tw_last_error();
        return false;
    }

    Status await_resume() const {
#ifdef __cpp_exceptions
        if (status_ != TW_OK) throw Error(Status{status_}, cause_);
#endif
        return Status{status_};
    }

private:
    template <class Handle> static void on_due(void *sleep, const Event *event) noexcept {
        auto &self = *static_cast<Sleep *>(sleep);
        if (self.is_settled_.exchange(true)) return;
        self.status_ = TW_OK;
        auto resume = [coroutine = Handle::from_address(self.coroutine_)] { coroutine.resume(); };
        detail::invoke(resume, *event);
    }

    template <class Handle> static void on_end(void *sleep, void *context, Id, std::int32_t why) noexcept {
        auto *const self = static_cast<Sleep *>(sleep);
        // Once it has fired, the object may be gone.
        if (why == TW_END_FIRED || self->is_settled_.exchange(true)) return;
        guarded(context, [coroutine = Handle::from_address(self->coroutine_)] { coroutine.resume(); });
    }

    std::weak_ptr<Shared> owner_;
    Shared *view_;
    std::uint32_t flags_;
    Time first_;
    Id id_ = 0;
    void *coroutine_ = nullptr;
    // No timer will resume the coroutine.
    std::atomic<bool> is_settled_{true};
    tw_status status_ = TW_OK;
    const char *cause_ = nullptr;
};

} // namespace detail
} // namespace tw

#endif
