/* DC and the mirror image from I/Q imbalance, measured and undone in a band's transform. Left in, the first
 * would be a tone within a carrier, and the second would put a faint copy of each carrier across the centre.
 */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

enum { MIRROR_ZONES = 32 };

/* Sums over transforms. All zeros is none. */
typedef struct {
    double n_transforms;
    double complex dc;
    double power_near_dc; /* In one bin. */
    struct {
        double complex product; /* Of each bin and its mirror. */
        double upper_power, lower_power;
    } zones[MIRROR_ZONES];
} fault_evidence;

/* bin = clean + image * conj(clean's mirror), and `dc` more in bin 0. All zeros is a perfect radio. */
typedef struct {
    float complex dc, image;
} radio_faults;

fault_evidence gather_fault_evidence(const float complex *bins, size_t n_bins);
void add_fault_evidence(fault_evidence *sum, double kept,
                        const fault_evidence *more); /* Scales `sum` first. */

/* Each is zero unless it is significant. */
radio_faults estimate_radio_faults(const fault_evidence *evidence, size_t n_bins);

void undo_radio_faults(const radio_faults *faults, float complex *bins, size_t n_bins);
