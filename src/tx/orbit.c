#include "tx/orbit.h"

#include <math.h>

static const double earth_radius_m = 6371e3, orbit_radius_m = 6871e3;
static const double earth_gm_m3_per_s2 = 3.986e14, light_m_per_s = 299792458;

/* By the law of cosines, `time_s` after closest approach. */
static double slant_range_m(double time_s)
{
    const double angle_rad = sqrt(earth_gm_m3_per_s2 / pow(orbit_radius_m, 3)) * time_s;
    return sqrt(earth_radius_m * earth_radius_m + orbit_radius_m * orbit_radius_m -
                2 * earth_radius_m * orbit_radius_m * cos(angle_rad));
}

double orbit_delay_s(const channel_step *orbit, double elapsed_s)
{
    return (slant_range_m(orbit->start_s + elapsed_s) - slant_range_m(orbit->start_s)) / light_m_per_s;
}

double orbit_first_doppler_hz(const channel_step *orbit)
{
    const double moment_s = 1e-3;
    return -1e9 * orbit->carrier_ghz * orbit_delay_s(orbit, moment_s) / moment_s;
}
