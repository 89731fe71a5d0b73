/* The linter reads this file even where Relacy is not installed. */
#if __has_include(<relacy/relacy.hpp>)
#include <relacy/relacy.hpp>

extern "C" {
#include "search.h"
}

static_assert(STORES_REMEMBERED == rl::atomic_history_size, "hooks.c has a value for each");

namespace {

template <rl::thread_id_t threads> struct execution : rl::test_suite<execution<threads>, threads> {
    void before() {
        execution_begin();
    }
    void thread(unsigned index) {
        execution_run_thread(index);
    }
    void after() {
        execution_end();
    }
};

template <rl::thread_id_t threads> rl::test_result_e explore(rl::test_params &parameters) {
    std::ostream nowhere(nullptr);
    parameters.output_stream = parameters.progress_stream = &nowhere;
    return rl::run_test<execution<threads>, rl::context_bound_scheduler<threads>>(parameters,
                                                                                  nowhere, false);
}

/* Relacy leaves this unset for a first store, and would then seldom let a load return it. */
template <rl::thread_id_t threads> void mark_unread(rl::atomic_data *data, unsigned store) {
    auto &record = static_cast<rl::atomic_data_impl<threads> *>(data)->history_[store];
    for (rl::timestamp_t &time : record.first_seen_order_) time = rl::timestamp_t(-1);
}

rl::thread_info_base &running() {
    return *rl::ctx().threadx_;
}

rl::atomic_data *data_of(atomic_location *location) {
    return reinterpret_cast<rl::atomic_data *>(location);
}

} // namespace

const char *search_run(unsigned threads, unsigned preemptions, uint64_t *executions) {
    rl::test_params parameters;
    parameters.search_type = rl::sched_bound;
    parameters.context_bound = preemptions;
    rl::test_result_e result = threads == 2 ? explore<2>(parameters) : explore<3>(parameters);
    *executions = parameters.stop_iteration;
    if (result == rl::test_result_success) return nullptr;
    if (result == rl::test_result_deadlock) return "deadlock";
    return rl::test_result_str(result);
}

void search_offer_switch() {
    rl::ctx().sched();
}

void search_sleep() {
    rl::ctx().park_current_thread(false, false, false, RL_INFO);
}

void search_fence(int order) {
    if (order == __ATOMIC_SEQ_CST) rl::ctx().atomic_thread_fence_seq_cst();
    if (order == __ATOMIC_ACQ_REL) rl::ctx().atomic_thread_fence_acq_rel();
    if (order == __ATOMIC_ACQUIRE) rl::ctx().atomic_thread_fence_acquire();
    if (order == __ATOMIC_RELEASE) rl::ctx().atomic_thread_fence_release();
}

void search_expire_old_values() {
    running().last_yield_ = running().own_acq_rel_order_;
}

void search_wake(unsigned thread) {
    rl::ctx().unpark_thread(thread, false, RL_INFO);
}

atomic_location *search_new_atomic(unsigned *store) {
    rl::atomic_data *data = rl::ctx().atomic_ctor(nullptr);
    *store = running().atomic_init(data);
    (rl::ctx().get_thread_count() == 2 ? mark_unread<2> : mark_unread<3>)(data, *store);
    return reinterpret_cast<atomic_location *>(data);
}

unsigned search_load(atomic_location *location, int order) {
    if (order == __ATOMIC_SEQ_CST) return running().atomic_load_seq_cst(data_of(location));
    if (order == __ATOMIC_ACQUIRE) return running().atomic_load_acquire(data_of(location));
    return running().atomic_load_relaxed(data_of(location));
}

unsigned search_store(atomic_location *location, int order) {
    if (order == __ATOMIC_SEQ_CST) return running().atomic_store_seq_cst(data_of(location));
    if (order == __ATOMIC_RELEASE) return running().atomic_store_release(data_of(location));
    return running().atomic_store_relaxed(data_of(location));
}

unsigned search_update(atomic_location *location, int order) {
    bool unused;
    if (order == __ATOMIC_SEQ_CST) return running().atomic_rmw_seq_cst(data_of(location), unused);
    if (order == __ATOMIC_ACQ_REL) return running().atomic_rmw_acq_rel(data_of(location), unused);
    if (order == __ATOMIC_ACQUIRE) return running().atomic_rmw_acquire(data_of(location), unused);
    if (order == __ATOMIC_RELEASE) return running().atomic_rmw_release(data_of(location), unused);
    return running().atomic_rmw_relaxed(data_of(location), unused);
}

void search_failed_update(atomic_location *location, int order) {
    if (order == __ATOMIC_RELAXED || order == __ATOMIC_RELEASE)
        running().atomic_load_relaxed_rmw(data_of(location));
    else
        running().atomic_load_acquire_rmw(data_of(location));
}

void search_delete_atomic(atomic_location *location) {
    rl::ctx().atomic_dtor(data_of(location));
}

plain_location *search_new_plain() {
    return reinterpret_cast<plain_location *>(rl::ctx().var_ctor());
}

bool search_is_race(plain_location *location, bool writes) {
    auto *data = reinterpret_cast<rl::var_data *>(location);
    return !(writes ? data->store(running()) : data->load(running()));
}

void search_delete_plain(plain_location *location) {
    rl::ctx().var_dtor(reinterpret_cast<rl::var_data *>(location));
}
#endif
