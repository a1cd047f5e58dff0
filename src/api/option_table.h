/* The one table of what each option means. The command line and Python ask it, and restate nothing.
 * A new option needs its id in option_values.h, its row in option_table.c, its use in recipe.c
 * and its line in docs/options.md. */
#ifndef QB_API_OPTION_TABLE_H
#define QB_API_OPTION_TABLE_H

#include "api/option_values.h"

/* The form of an option's value, which also tells the member of option_value that holds it. */
typedef enum qb_option_kind {
    QB_OPTION_CHOICE,   /* `whole` is the index of one of the row's words. */
    QB_OPTION_SWITCH,   /* `whole` is 0 or 1. */
    QB_OPTION_WHOLE,    /* `whole` */
    QB_OPTION_REAL,     /* `real` */
    QB_OPTION_INTERVAL, /* `interval` */
    QB_OPTION_BACKEND,  /* `backend`, which is NULL for "auto". */
    QB_OPTION_TABLE     /* The numbers are in a qb_table of qb_options. */
} qb_option_kind;

/* The part of the decoder that an option controls. */
typedef enum qb_option_subject {
    QB_ABOUT_DECODING, /* Any part but those below. */
    QB_ABOUT_MACHINE,  /* Where and how fast the work runs. Such an option changes no answer. */
    QB_ABOUT_MEMORY,   /* Relay-BP's memory strengths, and the other numbers that `fit` chooses. */
    QB_ABOUT_EFFORT,   /* How many legs a shot gets. */
    QB_ABOUT_FALLBACK, /* What happens to a shot that BP leaves unsolved. */
    QB_ABOUT_ROUNDS    /* How a long shot is cut into windows. */
} qb_option_subject;

typedef struct qb_option {
    qb_option_info info;
    qb_option_kind kind;
    qb_option_subject subject;
    double lowest, highest; /* The range of each number in the value. */
    const char *words[8];   /* A choice's values, followed by NULL. */
    /* Set if this option is only a second name for another. */
    const struct qb_option *alias_of;
    /* Set if the values of other options can leave this one without effect. */
    bool (*has_effect)(const qb_options *options);
    /* Set if two values can mean the same. Returns the one that stands for both. */
    option_value (*canonical)(const qb_options *options, option_value value);
} qb_option;

extern const qb_option QB_OPTIONS[OPTION_COUNT];

/* The option with this name, or NULL. */
const qb_option *qb_option_named(const char *name);

/* Lists the words that a choice or a back end accepts from index 0, and returns NULL past the last.
 * Other kinds of option have none. */
const char *qb_option_choice(const qb_option *option, size_t index);

/* The word for a value of a choice or a back end. */
const char *qb_option_word_for(const qb_option *option, option_value value);

/* Sets `value` to the option's default under the chosen algorithm and preset, if it has one. */
bool qb_option_default(const qb_options *options, option_id id, option_value *value);

/* Whether the user set the option, under its own name or an alias. */
bool qb_option_is_set(const qb_options *options, option_id id);

/* Whether the option's value can change an answer, given the other options. It cannot if the option
 * is an alias, belongs to another algorithm, is about the machine, or has no effect. */
bool qb_option_affects_answers(const qb_options *options, option_id id);

#endif
