/* Parses the text of a stim detector error model (DEM) into a qb_dem_program. */
#include "base/bits.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/dem_program.h"

#include <stdlib.h>
#include <string.h>

enum { END_OF_TEXT = -1 };

/* Stim refuses any integer in a DEM from this one up. */
#define INTEGER_LIMIT (UINT64_C(1) << 60)

#define REQUIRE_SYNTAX(condition, ...) QB_REQUIRE(condition, QB_ERROR_INVALID, __VA_ARGS__)

typedef struct reader {
    qb_span rest; /* The text that has not been read yet. */
    size_t line;
    bool returns_end_lines; /* Whether a lone carriage return ends a line, as on old Macintoshes. */
    QB_VECTOR(double) arguments; /* The numbers in the current instruction's parentheses. */
    qb_dem_program program;
    qb_span tag; /* That of the present instruction, without its brackets. */
} reader;

static int peek(const reader *in) {
    return in->rest.at < in->rest.end ? (unsigned char)*in->rest.at : END_OF_TEXT;
}

/* Skips the next character if it is `c`, and says whether it was. */
static bool accept(reader *in, int c) {
    const bool found = peek(in) == c;
    in->rest.at += found;
    return found;
}

static bool at_line_end(const reader *in) {
    return peek(in) == END_OF_TEXT || peek(in) == '\n' ||
           (peek(in) == '\r' && in->returns_end_lines);
}

static bool skip_spacing(reader *in) {
    const char *start = in->rest.at;
    while (!at_line_end(in) && qb_is_spacing(peek(in)))
        in->rest.at++;
    return in->rest.at > start;
}

/* Reads up to spacing, the line's end, a comment or one of the `stops`. */
static qb_span read_word(reader *in, const char *stops) {
    const char *start = in->rest.at;
    while (!at_line_end(in) && !qb_is_spacing(peek(in)) && peek(in) != '#' &&
           !(peek(in) && strchr(stops, peek(in))))
        in->rest.at++;
    return (qb_span){start, in->rest.at};
}

static qb_status skip_tag(reader *in) {
    if (!accept(in, '['))
        return QB_OK;
    while (!accept(in, ']')) {
        REQUIRE_SYNTAX(!at_line_end(in) && peek(in) != '\r', "the tag has no closing ']'");
        if (accept(in, '\\'))
            REQUIRE_SYNTAX(peek(in) > 0 && strchr("nrBC", peek(in)),
                           "the only escapes in a tag are \\n, \\r, \\B and \\C");
        in->rest.at++;
    }
    return QB_OK;
}

/* Skips spacing between parentheses, where stim does not allow a carriage return. */
static void skip_blanks(reader *in) {
    while (peek(in) == ' ' || peek(in) == '\t')
        in->rest.at++;
}

static qb_status read_arguments(reader *in) {
    in->arguments.count = 0;
    if (!accept(in, '('))
        return QB_OK;
    do {
        skip_blanks(in);
        const qb_span word = read_word(in, ",)");
        double value = 0; /* Stim reads an empty argument as 0. */
        REQUIRE_SYNTAX(word.at == word.end || qb_parse_real(word, &value),
                       "'%s' is not a finite decimal number of at most 63 characters",
                       QB_QUOTE(word));
        QB_PUSH(in->arguments, value);
        skip_blanks(in);
    } while (accept(in, ','));
    REQUIRE_SYNTAX(accept(in, ')'), "expected ',' or ')' after an argument");
    return QB_OK;
}

/* Leaves `word` empty when the instruction has no more targets. */
static qb_status read_target(reader *in, qb_span *word) {
    const bool spaced = skip_spacing(in);
    *word = read_word(in, "{");
    if (word->at == word->end)
        return QB_OK;
    REQUIRE_SYNTAX(spaced, "a space must come before '%s'", QB_QUOTE(*word));
    REQUIRE_SYNTAX(*word->at != '(' && *word->at != '[', "no space may come before '%c'",
                   *word->at);
    REQUIRE_SYNTAX(*word->at != '}', "a '}' cannot follow an instruction on its line");
    return QB_OK;
}

static bool parse_integer(qb_span word, uint64_t *value) {
    return qb_parse_unsigned(word, value) && *value < INTEGER_LIMIT;
}

static bool parse_index(qb_span word, int prefix, uint64_t *index) {
    return qb_lower(*word.at) == prefix && parse_integer((qb_span){word.at + 1, word.end}, index);
}

/* The tag qbaton-herald=PRIOR marks a heralded error. Every other tag is ignored. */
static qb_status read_herald_tag(const reader *in, qb_span first_target, double *prior) {
    *prior = QB_NOT_HERALDED;
    if (!in->tag.at)
        return QB_OK;
    const char *end = in->tag.end, *equals = memchr(in->tag.at, '=', qb_span_length(in->tag));
    if (!qb_span_is(qb_span_trim((qb_span){in->tag.at, equals ? equals : end}), "qbaton-herald"))
        return QB_OK;
    const qb_span number = qb_span_trim((qb_span){equals ? equals + 1 : end, end});
    REQUIRE_SYNTAX(qb_parse_real(number, prior) && *prior >= 0 && *prior <= 1,
                   "qbaton-herald takes a probability in [0, 1], not '%s'", QB_QUOTE(number));
    REQUIRE_SYNTAX(first_target.at < first_target.end && qb_lower(*first_target.at) == 'd',
                   "the first target of a heralded error must be its herald, a detector");
    return QB_OK;
}

/* This and the other instructions' readers start with `word` holding the first target. */
static qb_status read_error(reader *in, qb_span word) {
    REQUIRE_SYNTAX(in->arguments.count == 1,
                   "error takes one probability, as in error(0.1), but has %zu",
                   in->arguments.count);
    const double probability = in->arguments.items[0];
    REQUIRE_SYNTAX(probability >= 0 && probability <= 1, "the probability %.16g is not in [0, 1]",
                   probability);
    double herald_prior;
    QB_TRY(read_herald_tag(in, word, &herald_prior));
    for (bool after_target = false; word.at < word.end;) {
        const bool separator = qb_span_is(word, "^"), observable = qb_lower(*word.at) == 'l';
        if (!separator) {
            uint64_t index;
            REQUIRE_SYNTAX(parse_index(word, observable ? 'l' : 'd', &index),
                           "'%s' is not a target such as D0, L0 or ^, with an index below 2^60",
                           QB_QUOTE(word));
            QB_TRY(qb_dem_add_target(&in->program, observable, index));
        }
        QB_TRY(read_target(in, &word));
        REQUIRE_SYNTAX(!separator || (after_target && word.at < word.end),
                       "a '^' must stand between two targets");
        after_target = !separator;
    }
    return qb_dem_end_error(&in->program, probability, herald_prior);
}

static qb_status store_coordinates(reader *in, qb_dem_coordinates *stored) {
    return qb_dem_store_coordinates(&in->program, in->arguments.items, in->arguments.count, stored);
}

static qb_status read_declaration(reader *in, qb_span word, bool observable) {
    const char *expected = observable ? "an observable such as L0" : "a detector such as D0";
    REQUIRE_SYNTAX(word.at < word.end, "expected %s", expected);
    qb_dem_coordinates coordinates;
    QB_TRY(store_coordinates(in, &coordinates));
    while (word.at < word.end) {
        uint64_t index;
        REQUIRE_SYNTAX(parse_index(word, observable ? 'l' : 'd', &index), "'%s' is not %s",
                       QB_QUOTE(word), expected);
        if (observable)
            qb_dem_declare_observable(&in->program, index);
        else
            QB_TRY(qb_dem_declare_detector(&in->program, index, coordinates));
        QB_TRY(read_target(in, &word));
    }
    return QB_OK;
}

static qb_status read_detector(reader *in, qb_span word) {
    return read_declaration(in, word, false);
}

static qb_status read_observable(reader *in, qb_span word) {
    REQUIRE_SYNTAX(in->arguments.count == 0, "logical_observable takes no arguments");
    return read_declaration(in, word, true);
}

static qb_status read_lone_integer(reader *in, qb_span word, const char *name, uint64_t *value) {
    const bool valid = parse_integer(word, value);
    QB_TRY(read_target(in, &word));
    REQUIRE_SYNTAX(valid && word.at == word.end, "%s takes exactly one whole number below 2^60",
                   name);
    return QB_OK;
}

static qb_status read_shift(reader *in, qb_span word) {
    uint64_t shift;
    qb_dem_coordinates coordinates;
    QB_TRY(read_lone_integer(in, word, "shift_detectors", &shift));
    QB_TRY(store_coordinates(in, &coordinates));
    return qb_dem_shift_detectors(&in->program, shift, coordinates);
}

static qb_status read_repeat(reader *in, qb_span word) {
    uint64_t repetitions;
    REQUIRE_SYNTAX(in->arguments.count == 0, "repeat takes no arguments");
    QB_TRY(read_lone_integer(in, word, "repeat", &repetitions));
    REQUIRE_SYNTAX(accept(in, '{'), "repeat needs its '{' on the same line");
    QB_REQUIRE(in->program.blocks.count <= QB_MAX_NESTING, QB_ERROR_LIMIT,
               "repeat blocks are nested past the limit of %d", QB_MAX_NESTING);
    return qb_dem_open_block(&in->program, repetitions, in->line);
}

static const struct instruction {
    const char *name;
    qb_status (*read)(reader *in, qb_span first_target);
} INSTRUCTIONS[] = {
    {"error", read_error},           {"detector", read_detector},
    {"repeat", read_repeat},         {"logical_observable", read_observable},
    {"shift_detectors", read_shift},
};

static const struct instruction *find_instruction(qb_span name) {
    for (size_t k = 0; k < QB_COUNT_OF(INSTRUCTIONS); k++)
        if (qb_span_is(name, INSTRUCTIONS[k].name))
            return &INSTRUCTIONS[k];
    return NULL;
}

static qb_status refuse_instruction(qb_span name) {
    const char *hint = "If this is a circuit, convert it with `stim analyze_errors`";
    if (memchr(name.at, 0, qb_span_length(name)))
        hint = "The text must be UTF-8, not UTF-16 or binary";
    else if (memchr(name.at, '.', qb_span_length(name)))
        hint = "A model's text is expected, not a file's name";
    return QB_FAIL(QB_ERROR_INVALID, "'%s' is not an instruction of a detector error model. %s",
                   QB_QUOTE(name), hint);
}

static qb_status read_instruction(reader *in) {
    const qb_span name = read_word(in, "[({");
    REQUIRE_SYNTAX(name.at < name.end, "unexpected '%c'", peek(in));
    const struct instruction *instruction = find_instruction(name);
    if (!instruction)
        return refuse_instruction(name);
    qb_span first_target;
    const char *bracket = in->rest.at;
    QB_TRY(skip_tag(in));
    in->tag = in->rest.at > bracket ? (qb_span){bracket + 1, in->rest.at - 1} : (qb_span){0};
    QB_TRY(read_arguments(in));
    QB_TRY(read_target(in, &first_target));
    return instruction->read(in, first_target);
}

static qb_status read_lines(reader *in) {
    QB_TRY(qb_dem_open_block(&in->program, 1, 0));
    for (skip_spacing(in); peek(in) != END_OF_TEXT; skip_spacing(in)) {
        if (at_line_end(in)) {
            accept(in, '\r');
            accept(in, '\n');
            QB_TRY(qb_poll_at(in->line++));
        } else if (accept(in, '#')) {
            while (!at_line_end(in))
                in->rest.at++;
        } else if (accept(in, '}')) {
            REQUIRE_SYNTAX(in->program.blocks.count > 1, "this '}' closes no repeat block");
            qb_dem_close_block(&in->program);
        } else if (!accept(in, '\f') && !accept(in, '\v')) {
            QB_TRY(read_instruction(in));
        }
    }
    if (in->program.blocks.count == 1)
        return QB_OK;
    in->line = in->program.blocks.items[in->program.blocks.count - 1].line;
    return QB_FAIL(QB_ERROR_INVALID, "this repeat block has no closing '}'");
}

/* A syntax error at the very end suggests a truncated file, except in a text of one line, which was
 * more likely typed by hand. */
static bool may_be_cut_off(const reader *in, qb_status status) {
    return status == QB_ERROR_INVALID && peek(in) == END_OF_TEXT && in->line > 1;
}

/* Whether the text ends its lines with lone carriage returns, as old Macintoshes did. Stim takes
 * those for spacing, so such a file with a comment on top would silently read as an empty model.
 * Such a text is either all one comment, or has an instruction's name after a carriage return. */
static bool has_old_line_ends(qb_span text) {
    text = qb_span_trim(text);
    if (text.at < text.end && *text.at == '#' && !memchr(text.at, '\n', qb_span_length(text)))
        return true;
    reader in = {.rest = text, .returns_end_lines = true};
    while ((in.rest.at = memchr(in.rest.at, '\r', qb_span_length(in.rest)))) {
        in.rest.at++;
        skip_spacing(&in);
        if (find_instruction(read_word(&in, "[(")))
            return true;
    }
    return false;
}

qb_status qb_model_from_dem(const char *text, size_t length, qb_model **model) {
    QB_REQUIRE_ARGUMENT(model);
    *model = NULL;
    if (length)
        QB_REQUIRE_ARGUMENT(text);
    const qb_span all =
        length ? qb_span_skip_byte_order_mark((qb_span){text, text + length}) : qb_span_of("");
    reader in = {.rest = all, .line = 1, .returns_end_lines = has_old_line_ends(all)};
    qb_status status = read_lines(&in);
    if (status == QB_OK)
        status = qb_dem_unroll(&in.program, model);
    else
        qb_set_error("line %zu: %s%s", in.line, qb_last_error(),
                     may_be_cut_off(&in, status) ? " (is the text cut off?)" : "");
    free(in.arguments.items);
    qb_dem_program_free(&in.program);
    return status;
}
