#include "cli/arguments.h"

#include "base/bits.h"
#include "api/options.h"

#include <stdio.h>
#include <string.h>

#define REQUIRE_USAGE(condition, ...) QB_REQUIRE(condition, QB_ERROR_INVALID, __VA_ARGS__)

enum { DECODING = PREDICT | COUNT_MISTAKES, HELP_COLUMNS = 100, MOST_FLAGS = 64 };

typedef struct flag {
    const char *name;
    size_t offset;
    enum { PATH, FORMAT, SWITCH } kind;
    int commands;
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
    FLAG(out, PATH, DECODING, "The predictions, or the count. Default: standard output."),
    FLAG(out_format, FORMAT, PREDICT, "predict: default 01."),
    FLAG(converged_out, PATH, DECODING,
         "Receives a line per shot: 1 if it converged, 0 if its prediction is only a guess."),
    FLAG(gap_out, PATH, DECODING, "Receives a line per shot: its confidence, from 0 to inf."),
    FLAG(time, SWITCH, DECODING, "Report the back end and its speed on standard error."),
    FLAG(explicit_gammas, PATH, DECODING,
         "relay: a text file of memory strengths, a line per leg and a number per error."),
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

static const qb_option_info *find_option(const char *name) {
    const qb_option_info *option;
    for (size_t k = 0; (option = qb_option_at(k)) && strcmp(name, option->name) != 0;)
        k++;
    return option;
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
    char **word, **end;
    const char *command_name, *seen[MOST_FLAGS];
    size_t num_seen;
} parser;

static const char *take_value(parser *in) {
    return in->word < in->end && !is_flag(*in->word) ? *in->word++ : NULL;
}

static qb_status set_option(parser *in, arguments *parsed, const char *name, const char *value) {
    char interval[256];
    if (!value && strcmp(name, "early_exit") == 0)
        value = "true";
    REQUIRE_USAGE(value, "--%s needs a value", name);
    const char *second = strcmp(name, "gamma_dist_interval") == 0 ? take_value(in) : NULL;
    if (second) {
        snprintf(interval, sizeof interval, "%s%s%s", value, strchr(value, ',') ? "" : ",", second);
        value = interval;
    }
    return qb_options_set(parsed->options, name, value);
}

/* Takes --name value or --name=value, with - or _ inside the name. */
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
    REQUIRE_USAGE(known || find_option(name), "unknown flag --%s; see qbaton --help", name);
    REQUIRE_USAGE(!known || known->commands & (int)parsed->command, "%s does not take --%s",
                  in->command_name, name);
    for (size_t k = 0; k < in->num_seen; k++)
        REQUIRE_USAGE(strcmp(name, in->seen[k]) != 0, "--%s is given twice", name);
    in->seen[in->num_seen++] = name;
    parsed->has_options |= !known;
    const char *value = equals ? equals + 1 : take_value(in);
    return known ? set_flag(parsed, known, value) : set_option(in, parsed, name, value);
}

qb_status parse_arguments(int count, char **words, arguments *parsed) {
    *parsed = (arguments){0};
    REQUIRE_USAGE(count > 1,
                  "expected predict, count_mistakes, collect, info or tune; see qbaton --help");
    for (size_t k = 0; k < QB_COUNT_OF(COMMANDS); k++)
        if (strcmp(words[1], COMMANDS[k].name) == 0)
            parsed->command = COMMANDS[k].command;
    parsed->help_topic = parsed->command;
    for (int k = 2; k < count; k++)
        if (strcmp(words[k], "--help") == 0 || strcmp(words[k], "-h") == 0)
            parsed->command = HELP;
    REQUIRE_USAGE(parsed->command,
                  "unknown command '%s'; expected predict, count_mistakes, collect, info or tune",
                  words[1]);
    if (parsed->command == HELP)
        return QB_OK;

    QB_TRY(qb_options_create(&parsed->options));
    for (parser in = {.word = words + 2, .end = words + count, .command_name = words[1]};
         in.word < in.end;)
        QB_TRY(parse_flag(&in, parsed));
    REQUIRE_USAGE(parsed->dem || !(parsed->command & (DECODING | TUNE)), "%s needs --dem",
                  words[1]);
    REQUIRE_USAGE(parsed->command != COUNT_MISTAKES || parsed->obs_in ||
                      parsed->in_includes_appended_observables,
                  "count_mistakes needs the true observables: give --obs_in or "
                  "--in_includes_appended_observables");
    return qb_options_resolve(parsed->options, &(qb_settings){0});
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
    static const char *const VALUES[] = {[PATH] = " FILE", [FORMAT] = " FORMAT", [SWITCH] = ""};
    puts("Decodes quantum LDPC codes with Relay-BP, min-sum BP or BP+OSD.\n\n"
         "  qbaton predict --dem FILE [flags]         Predict each shot's observable flips.\n"
         "  qbaton count_mistakes --dem FILE [flags]  Print 'wrong predictions / shots'.\n"
         "  qbaton collect --help                     Sample shots and measure error rates.\n"
         "  qbaton info [--dem FILE] [options]        Show the devices and a model's size.\n"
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
            continue;
        printf("  --%s <%s>", option->name, option->accepts);
        if (option->default_value)
            printf("  (default %s)", option->default_value);
        putchar('\n');
        print_wrapped(option->help);
    }
}
