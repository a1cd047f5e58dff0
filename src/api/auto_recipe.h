/* The rules by which preset auto chooses a recipe for a model. docs/algorithm.md gives them too.
 *
 * Saved ids and pickles name a version of the rules, so any change to an answer needs a new version
 * beside the old. */
#ifndef QB_API_AUTO_RECIPE_H
#define QB_API_AUTO_RECIPE_H

#include "api/recipe.h"
#include "correlated/halves.h"

/* Completes a recipe whose preset is auto. */
void qb_choose_recipe(const qb_halves *halves, qb_recipe *recipe);

/* Says in one line what qb_choose_recipe chose. */
void qb_describe_recipe(const qb_halves *halves, const qb_recipe *recipe, char *text, size_t size);

#endif
