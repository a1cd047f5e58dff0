#include "cli/arguments.h"

#include "api/option_table.h"
#include "api/recipe.h"
#include "base/bits.h"

#include <stdio.h>
#include <string.h>

#define REQUIRE_USAGE(condition, ...) QB_REQUIRE(condition, QB_ERROR_INVALID, __VA_ARGS__)
#define COMMAND_NAMES "predict, count_mistakes, collect, estimate, fit, info, selftest or tune"

enum { DECODING = PREDICT | COUNT_MISTAKES, HELP_COLUMNS = 100 };

/* One of the program's own flags. Each decoder option is a flag too, described in QB_OPTIONS. */
typedef struct flag {
    const char *name;
    size_t offset; /* Of the member of `arguments` that receives the value. */
    enum { PATH, FORMAT, PRIORS_FORMAT, SWITCH } kind;
    int commands; /* A mask of the commands that take the flag. */
    const char *help;
} flag;

#define FLAG(name, kind, commands, help)                                                           \
    { #name, offsetof(arguments, name), kind, commands, help }

static const flag FLAGS[] = {
    FLAG(dem, PATH, DECODING | INFO | TUNE, "The detector error model."),
    FLAG(in, PATH, DECODING, "The detection events. Default: standard input."),
    FLAG(in_format, FORMAT, DECODING, "Default: 01."),
    FLAG(in_includes_appended_observables, SWITCH, DECODING,
         "Each shot ends with its true observables."),
    FLAG(obs_in, PATH, COUNT_MISTAKES, "count_mistakes: the true observables."),
    FLAG(obs_in_format, FORMAT, COUNT_MISTAKES, "Default: 01."),
    FLAG(priors, PATH, DECODING,
         "Each shot's own probabilities for the model's errors. In text, a shot's line is 'shot' "
         "and "
         "its changes, as in 'shot 7:0.5 2:0', or a number per error."),
    FLAG(priors_format, PRIORS_FORMAT, DECODING,
         "Default: text. The others are raw little-endian rows, with a number per error."),
    FLAG(out, PATH, DECODING, "The predictions, or the count. Default: standard output."),
    FLAG(out_format, FORMAT, PREDICT, "predict: default 01."),
    FLAG(converged_out, PATH, DECODING,
         "Receives a line per shot: 1 if it converged, 0 if its prediction is only a guess."),
    FLAG(gap_out, PATH, DECODING, "Receives a line per shot: its confidence, from 0 to inf."),
    FLAG(time, SWITCH, DECODING, "Report the back end and its speed on standard error."),
    FLAG(explicit_gammas, PATH, DECODING,
         "relay: a text file of memory strengths, a line per leg and a number per error."),
    FLAG(detector_rounds, PATH, DECODING | INFO | TUNE,
         "For windows: a text file with each detector's round."),
};

static const struct {
    const char *name;
    command command;
} COMMANDS[] = {{"predict", PREDICT}, {"count_mistakes", COUNT_MISTAKES},
                {"info", INFO},       {"tune", TUNE},
                {"help", HELP},       {"--help", HELP},
                {"-h", HELP},         {"--version", VERSION}};

static const flag *find_flag(const char *name) {
    for (size_t k = 0; k < QB_COUNT_OF(FLAGS); k++)
        if (strcmp(name, FLAGS[k].name) == 0)
            return &FLAGS[k];
    return NULL;
}

static qb_status set_flag(arguments *parsed, const flag *known, const char *value) {
    void *field = (char *)parsed + known->offset;
    if (known->kind == SWITCH) {
        REQUIRE_USAGE(!value, "--%s takes no value", known->name);
        *(bool *)field = true;
        return QB_OK;
    }
    REQUIRE_USAGE(value && *value, "--%s needs a value", known->name);
    if (known->kind == FORMAT)
        REQUIRE_USAGE(qb_parse_format(qb_span_of(value), field),
                      "--%s must be " QB_FORMAT_NAMES ", not '%s'", known->name, value);
    else if (known->kind == PRIORS_FORMAT)
        REQUIRE_USAGE(qb_parse_priors_format(qb_span_of(value), field),
                      "--%s must be " QB_PRIORS_FORMAT_NAMES ", not '%s'", known->name, value);
    else if (strcmp(value, "-") != 0)
        *(const char **)field = value;
    else
        REQUIRE_USAGE(field == &parsed->in || field == &parsed->out,
                      "only --in and --out take - for a standard stream, not --%s", known->name);
    return QB_OK;
}

static bool is_flag(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

typedef struct parser {
    char **first, **word, **end; /* `word` is the next one to read. */
    const char *command_name;
} parser;

/* Consumes the next word, unless it is a flag or there is none. */
static const char *take_value(parser *in) {
    return in->word < in->end && !is_flag(*in->word) ? *in->word++ : NULL;
}

/* A switch may stand alone, which means true, and an interval's ends may be two words. */
static qb_status set_option(parser *in, arguments *parsed, const qb_option *option,
                            const char *value) {
    char interval[256];
    if (!value && option->kind == QB_OPTION_SWITCH)
        value = "true";
    REQUIRE_USAGE(value, "--%s needs a value", option->info.name);
    const char *second = option->kind == QB_OPTION_INTERVAL ? take_value(in) : NULL;
    if (second) {
        snprintf(interval, sizeof interval, "%s%s%s", value, strchr(value, ',') ? "" : ",", second);
        value = interval;
    }
    return qb_options_set(parsed->options, option->info.name, value);
}

/* Takes --name value or --name=value, with - or _ inside the name. The word is rewritten in place
 * to --name with underscores, so that later flags can be compared with it. */
static qb_status parse_flag(parser *in, arguments *parsed) {
    char *name = *in->word++;
    REQUIRE_USAGE(is_flag(name), "expected a flag such as --dem, but found '%s'", name);
    name += 2;
    char *equals = strchr(name, '=');
    if (equals)
        *equals = 0;
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    const flag *known = find_flag(name);
    const qb_option *option = qb_option_named(name);
    REQUIRE_USAGE(known || option, "unknown flag --%s; see qbaton --help", name);
    REQUIRE_USAGE(!known || known->commands & (int)parsed->command, "%s does not take --%s",
                  in->command_name, name);
    for (char **earlier = in->first; earlier < in->word - 1; earlier++)
        REQUIRE_USAGE(strcmp(*earlier, in->word[-1]) != 0, "--%s is given twice", name);
    parsed->has_options |= !known;
    const char *value = equals ? equals + 1 : take_value(in);
    return known ? set_flag(parsed, known, value) : set_option(in, parsed, option, value);
}

qb_status parse_arguments(int count, char **words, arguments *parsed) {
    *parsed = (arguments){0};
    REQUIRE_USAGE(count > 1, "expected " COMMAND_NAMES "; see qbaton --help");
    for (size_t k = 0; k < QB_COUNT_OF(COMMANDS); k++)
        if (strcmp(words[1], COMMANDS[k].name) == 0)
            parsed->command = COMMANDS[k].command;
    parsed->help_topic = parsed->command;
    for (int k = 2; k < count; k++)
        if (strcmp(words[k], "--help") == 0 || strcmp(words[k], "-h") == 0)
            parsed->command = HELP;
    REQUIRE_USAGE(parsed->command, "unknown command '%s'; expected " COMMAND_NAMES, words[1]);
    if (parsed->command == HELP)
        return QB_OK;

    QB_TRY(qb_options_create(&parsed->options));
    parser in = {
        .first = words + 2, .word = words + 2, .end = words + count, .command_name = words[1]};
    while (in.word < in.end)
        QB_TRY(parse_flag(&in, parsed));
    REQUIRE_USAGE(parsed->dem || !(parsed->command & (DECODING | TUNE)), "%s needs --dem",
                  words[1]);
    REQUIRE_USAGE(parsed->command != COUNT_MISTAKES || parsed->obs_in ||
                      parsed->in_includes_appended_observables,
                  "count_mistakes needs the true observables: give --obs_in or "
                  "--in_includes_appended_observables");
    REQUIRE_USAGE(parsed->priors || parsed->priors_format == QB_PRIORS_TEXT,
                  "--priors_format needs --priors");
    /* Options that contradict each other are refused before any file is opened. */
    return qb_options_resolve(parsed->options, &(qb_recipe){0});
}

static void print_wrapped(const char *text) {
    enum { INDENT = 6 };
    for (size_t length; *text; text += length + (text[length] == ' ')) {
        length = strlen(text);
        if (length > HELP_COLUMNS - INDENT)
            for (length = HELP_COLUMNS - INDENT; text[length] != ' ';)
                length--;
        printf("%*s%.*s\n", INDENT, "", (int)length, text);
    }
}

void print_help(command topic) {
    static const char *const VALUES[] = {[PATH] = " FILE",
                                         [FORMAT] = " FORMAT",
                                         [PRIORS_FORMAT] = (" <" QB_PRIORS_FORMAT_NAMES ">"),
                                         [SWITCH] = ""};
    puts("Decodes quantum LDPC codes with Relay-BP, min-sum BP or BP+OSD.\n\n"
         "  qbaton predict --dem FILE [flags]         Predict each shot's observable flips.\n"
         "  qbaton count_mistakes --dem FILE [flags]  Print 'wrong predictions / shots'.\n"
         "  qbaton collect --help                     Sample shots and measure error rates.\n"
         "  qbaton estimate --help                    Measure error rates too low to sample.\n"
         "  qbaton fit --dem FILE [options]           Print the options that suit a model.\n"
         "  qbaton info [--dem FILE] [options]        Show the devices and a model's size.\n"
         "  qbaton selftest [--help]                  Check and time every kernel on a device.\n"
         "  qbaton tune --dem FILE [options]          Find and keep the GPU's fastest kernel "
         "shape.\n"
         "  qbaton --version\n\n"
         "Files (a FORMAT is " QB_FORMAT_NAMES "):");
    for (size_t k = 0; k < QB_COUNT_OF(FLAGS); k++) {
        if (topic & (DECODING | INFO | TUNE) && !(FLAGS[k].commands & (int)topic))
            continue;
        printf("  --%s%s\n", FLAGS[k].name, VALUES[FLAGS[k].kind]);
        print_wrapped(FLAGS[k].help);
    }
    puts("\nDecoder options:");
    const qb_option_info *option;
    for (size_t k = 0; (option = qb_option_at(k)); k++) {
        if (find_flag(option->name))
            continue; /* The option is read from a file, and was listed with the files. */
        printf("  --%s <%s>", option->name, option->accepts);
        if (option->default_value)
            printf("  (default %s)", option->default_value);
        putchar('\n');
        print_wrapped(option->help);
    }
}
