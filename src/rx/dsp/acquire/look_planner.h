/* Decides which windows are worth a look, and keeps the cost of all the looks within a budget.
 *
 * A length of window is looked in until one look has lain wholly after the latest change in the spectrum.
 * Each length pays from an account of its own, which the passing samples fill. So no input can make the
 * search dear, and no dear look keeps a cheap one waiting. Costs are reckoned from counts, never timed. */
#pragma once

#include "rx/dsp/acquire/change_watch.h"
#include "rx/dsp/acquire/window_search.h"

enum { MAX_WINDOW_LENGTHS = 8 };

typedef struct {
    double balance_ns, capacity_ns;
    double income_ns; /* For each sample. */
} work_account;

typedef struct {
    size_t n_samples;
    work_account account;
    /* Of its latest look: */
    bool has_looked, went_afield, is_in_doubt;
    uint64_t first_sample;
    double cost_ns;
    uint64_t waits_until;   /* After a first change, it holds too little of what is new. */
    uint64_t invited_until; /* A shorter window saw something that a look up to here would settle. */
} window_length;

typedef struct {
    size_t n_lengths;
    window_length lengths[MAX_WINDOW_LENGTHS]; /* The shortest first. */
    work_account humps;                        /* For the search round them. */
    work_account rounds;                       /* For looks that nothing prompts, at each length in turn. */
    size_t next_round;
    uint64_t now, changed_here, changed_anywhere; /* Samples. The changes lay before theirs. */
} look_planner;

typedef struct {
    size_t length; /* An index. */
    bool is_last;  /* Of its run. */
    bool is_round;
    window_plan plan;
} planned_look;

void planner_init(look_planner *planner, const size_t *lengths, size_t n_lengths, double sample_rate_hz);
void planner_refill(look_planner *planner);

void planner_restart(look_planner *planner, uint64_t first_sample); /* No window has been looked in. */
void planner_advance(look_planner *planner, uint64_t now, spectrum_change change);

/* Whether the shortest window can afford a look that only repeats an earlier one. */
bool planner_has_spare(const look_planner *planner);

/* For a window that ends now. If it is worth a look, this says in the plan how thorough that should be. */
bool planner_approves(const look_planner *planner, planned_look *look);

void planner_record(look_planner *planner, const planned_look *look, const window_outcome *outcome);
void planner_charge(look_planner *planner, double cost_ns); /* For work on what a look has found. */
