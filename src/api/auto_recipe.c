#include "api/auto_recipe.h"
#include <stdlib.h>
static double K(const char *n, double d) { const char *s = getenv(n); return s ? atof(s) : d; }
void qb_choose_recipe(const qb_halves *halves, qb_recipe *recipe) {
    const uint32_t count = halves->count;
    qb_relay_settings *relay = &recipe->relay;
    relay->precision = K("PREC", 0);
    relay->scale = K("ALPHA", 1);
    relay->first_gamma = K("G0", .2);
    relay->lowest_gamma = K("GL", -.3);
    relay->highest_gamma = K("GH", .8);
    relay->stop = (qb_stop_rule){K("PRE", 40), K("IT", 60), K("CL", 60), 1, 1, UINT32_MAX, 60};
    recipe->pass = *relay;
    recipe->pass.averages_posteriors = K("AVG", 0);
    recipe->screening = recipe->automatic.is_thorough ? 2 : K("SCR", 0);
    relay->stop = (qb_stop_rule){K("WPRE", 80), K("WIT", 60), K("WL", 400), K("WQ", 10), K("WQ", 10), K("WMIN", 1), K("WIPV", 60)};
    relay->first_gamma = K("WG0", .1);
    relay->lowest_gamma = K("WGL", -.24);
    relay->highest_gamma = K("WGH", .66);
    recipe->osd = (qb_osd_settings){QB_LSD_CS, 10};
    recipe->correlated = (qb_correlated_settings){count * K("R", 24) + 1, K("MINV", 2), K("IPV", 10), K("MAXV", 9), 20, K("HL", 5), .6, K("US", .1), K("J", 1), relay->seed, K("SL", 10), K("REP", 0), K("SREP", 0), K("RP", 1), {K("SS", 0), 10}, {K("CS", 0), 10}, K("TIE", 1)};
}
