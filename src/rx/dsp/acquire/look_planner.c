#include "rx/dsp/acquire/look_planner.h"

#include "base/arith.h"

enum { LONGEST_UNINVITED = 1 << 19 }; /* A window this long shows the edges of any carrier. */

/* For each sample. Receiving the cheapest carrier takes about 16 ns. */
static const double SHORTEST_INCOME_NS = 3, LONGER_INCOME_NS = 2, HUMPS_INCOME_NS = 0.3,
                    ROUNDS_INCOME_NS = 1.2;
static const double FULL_INCOME_HZ = 50e6; /* Faster inputs earn less, so that one core keeps up. */

static const double LEAST_CAPACITY_NS = 80e6, CAPACITY_PER_SAMPLE_NS = 100; /* Of the window. */
static const double HUMPS_CAPACITY_NS = 150e6;
static const double USUAL_LOOK_NS = 30; /* For each sample. */

/* Slow inputs get more. Their filters make receiving three times as dear, and a look afield covers more. */
static const double SLOW_INPUT_HZ = 4e6, SLOW_INPUT_BOUNTY = 2.5;

/* The share of an account that a look must find there, */
static const double LESSER_RESERVE = 0.5;   /* unless a change at the frequency itself prompts it; */
static const double UNSTEADY_RESERVE = 0.9; /* and to search round humps in a window that holds one. */

void planner_init(look_planner *planner, const size_t *lengths, size_t n_lengths, double sample_rate_hz)
{
    const double bounty = sample_rate_hz <= SLOW_INPUT_HZ ? SLOW_INPUT_BOUNTY : 1;
    const double share = bounty * fmin(FULL_INCOME_HZ / sample_rate_hz, 1);
    *planner = (look_planner){
        .n_lengths = n_lengths,
        .humps = {.capacity_ns = HUMPS_CAPACITY_NS, .income_ns = share * HUMPS_INCOME_NS},
        .rounds = {.capacity_ns = INFINITY, .income_ns = share * ROUNDS_INCOME_NS},
    };
    for (size_t i = 0; i < n_lengths; i++)
        planner->lengths[i] = (window_length){
            .n_samples = lengths[i],
            .account.capacity_ns =
                bounty * fmax(CAPACITY_PER_SAMPLE_NS * (double)lengths[i], LEAST_CAPACITY_NS),
            .account.income_ns =
                share * (i == 0 ? SHORTEST_INCOME_NS : LONGER_INCOME_NS / (double)(n_lengths - 1))};
    planner_refill(planner);
}

void planner_refill(look_planner *planner)
{
    for (size_t i = 0; i < planner->n_lengths; i++)
        planner->lengths[i].account.balance_ns = planner->lengths[i].account.capacity_ns;
    planner->humps.balance_ns = planner->humps.capacity_ns;
}

static void earn(work_account *account, double n_samples)
{
    account->balance_ns = fmin(account->balance_ns + n_samples * account->income_ns, account->capacity_ns);
}

static bool holds(const work_account *account, double reserve)
{
    return account->balance_ns > reserve * account->capacity_ns;
}

void planner_advance(look_planner *planner, uint64_t now, spectrum_change change)
{
    const double n_samples = (double)now - (double)planner->now;
    for (window_length *length = planner->lengths; length < planner->lengths + planner->n_lengths; length++) {
        earn(&length->account, n_samples);
        const bool is_first =
            change != CHANGE_NONE && planner->changed_anywhere + length->n_samples / 2 < now;
        if (is_first)
            length->waits_until = now + (length == planner->lengths ? 0 : length->n_samples / 3);
    }
    earn(&planner->humps, n_samples);
    earn(&planner->rounds, n_samples);
    planner->now = now;
    planner->changed_here = change == CHANGE_HERE ? now : planner->changed_here;
    planner->changed_anywhere = change != CHANGE_NONE ? now : planner->changed_anywhere;
}

void planner_restart(look_planner *planner, uint64_t first_sample)
{
    planner_advance(planner, first_sample, CHANGE_HERE);
    planner->rounds.balance_ns = 0;
    for (window_length *length = planner->lengths; length < planner->lengths + planner->n_lengths; length++) {
        length->has_looked = length->went_afield = length->is_in_doubt = false;
        length->invited_until = length->waits_until = 0;
    }
}

bool planner_has_spare(const look_planner *planner)
{
    return holds(&planner->lengths[0].account, LESSER_RESERVE);
}

/* The watch has not seen a run's last samples. */
static bool may_end_in_news(const window_length *length, const planned_look *look)
{
    return look->is_last && (look->length == 0 || length->is_in_doubt);
}

static bool is_unseen(const look_planner *planner, const window_length *length)
{
    return !length->has_looked || length->first_sample < planner->changed_here;
}

static bool is_prompted(const look_planner *planner, const planned_look *look)
{
    const window_length *length = &planner->lengths[look->length];
    if (look->length > 0 && length->n_samples > LONGEST_UNINVITED && planner->now > length->invited_until &&
        !length->is_in_doubt)
        return false;
    if (planner->now < length->waits_until && !look->is_last)
        return false;
    if (is_unseen(planner, length) || may_end_in_news(length, look) ||
        (look->plan.may_go_afield && !length->went_afield))
        return holds(&length->account, 0);
    const bool tries_again = length->is_in_doubt && look->length + 1 == planner->n_lengths;
    return (length->first_sample < planner->changed_anywhere || tries_again) &&
           holds(&length->account, LESSER_RESERVE);
}

/* It is paid for beforehand. */
static bool is_round_due(const look_planner *planner, const planned_look *look)
{
    const window_length *length = &planner->lengths[look->length];
    const double cost_ns = fmax(length->cost_ns, USUAL_LOOK_NS * (double)length->n_samples);
    return look->length == planner->next_round && planner->rounds.balance_ns > cost_ns;
}

bool planner_approves(const look_planner *planner, planned_look *look)
{
    const window_length *length = &planner->lengths[look->length];
    look->is_round = !is_prompted(planner, look);
    look->plan.is_steady = look->plan.first_sample >= planner->changed_here;
    look->plan.follows_shorter = look->length > 0;
    look->plan.precedes_longer = look->length == 0 && planner->n_lengths > 1 && !look->is_last;
    const bool is_new = is_unseen(planner, length);
    look->plan.goes_only_afield = look->plan.may_go_afield && !length->went_afield && !look->is_last &&
                                  !is_new && !length->is_in_doubt &&
                                  length->first_sample >= planner->changed_anywhere;
    const double reserve = look->plan.is_steady && is_new ? 0 : UNSTEADY_RESERVE;
    look->plan.searches_humps = (is_new || look->is_round) && holds(&planner->humps, reserve);
    return !look->is_round || is_round_due(planner, look);
}

void planner_record(look_planner *planner, const planned_look *look, const window_outcome *outcome)
{
    window_length *length = &planner->lengths[look->length];
    (look->is_round ? &planner->rounds : &length->account)->balance_ns -= outcome->cost_ns;
    planner->humps.balance_ns -= outcome->humps_cost_ns;
    planner->next_round = (planner->next_round + look->is_round) % planner->n_lengths;
    length->has_looked = true;
    length->went_afield = look->plan.may_go_afield;
    length->is_in_doubt = outcome->doubt == DOUBT_OF_BEST;
    length->first_sample = look->plan.first_sample;
    length->cost_ns = outcome->cost_ns;
    if (look->length + 1 < planner->n_lengths && outcome->doubt != DOUBT_OF_NONE &&
        (look->plan.is_steady || look->is_last))
        length[1].invited_until = planner->now + length[1].n_samples;
}

void planner_charge(look_planner *planner, double cost_ns)
{
    planner->lengths[0].account.balance_ns -= cost_ns;
}
