/* The rules by which preset auto chooses a recipe for a model. */
#ifndef QB_API_AUTO_RECIPE_H
#define QB_API_AUTO_RECIPE_H

#include "api/recipe.h"
#include "correlated/halves.h"

/* Completes a recipe whose preset is auto. */
void qb_choose_recipe(const qb_halves *halves, qb_recipe *recipe);

#endif
