// What the lines of rows and scans can use. A term is an expression of the operands. Each fold
// declares its results, which every thread of the row then has, as it has `row_length`.
//
//   SUM(name, term)   SUMS(name, term, name, term)   COUNT(name, condition)
//   MAXIMUM(name, term)   MINIMUM(name, term)        NaN wins
//   PLACE_OF_MAXIMUM(name, term, place)              and a tie goes to the lowest place
//   MOMENTS(mean, squares, term)                     the sum of squared distances from the mean
//   EXPONENTIALS(top, sum, term)                     the sum of e^(term - safe_shift(top))
//   FOLD(KIND, name, state)                          any kind of monoids.glsl, as a `folded`
//   EACH(statements)                                 sets the outputs of each element
//   SCAN(KIND, name, state, statements)              the same, with the states `before` and `after`
//                                                    the element; `name` is the whole row's

// Merges the states of a thread's own elements of one turn.
#define MERGE_OWN(NONE, MERGE, own, STATE) \
    folded own = NONE; \
    UNROLL for (int item = 0; item < ITEMS; item++) { \
        LOCATE(item) \
        LOAD_COMMON(item) \
        folded of_pack = NONE; \
        UNROLL for (int lane = 0; lane < WIDTH; lane++) { \
            UNPACK(item, LANE(lane)) \
            folded single = STATE; \
            if (lane == 0) \
                of_pack = single; \
            else \
                of_pack = MERGE(of_pack, single); \
        } \
        if (is_inside) \
            own = MERGE(own, of_pack); \
    }

#if RESIDENT
#define IS_FOLDED false
#define MERGE_PARTS(MERGE, FIELDS, total)
#define SAVE(FIELDS, total)
#elif MERGING
#define IS_FOLDED (fold < params.stage)
#define MERGE_PARTS(MERGE, FIELDS, total) \
    for (INDEX part = INDEX(member); part < params.parts; part += TEAM) { \
        folded of_part = load_folded(SLOT(part), FIELDS); \
        total = MERGE(total, of_part); \
    }
#define SAVE(FIELDS, total) \
    if (leads) \
        store_folded(SLOT(params.parts), total, FIELDS); \
    if (fold + 1 < FOLDS) \
        return;
#else
#define IS_FOLDED (fold < params.stage)
#define MERGE_PARTS(MERGE, FIELDS, total)
#define SAVE(FIELDS, total) \
    if (params.parts > 1) { \
        if (leads) \
            store_folded(SLOT(part), total, FIELDS); \
        return; \
    }
#endif

// Between these two come the lines that make a turn's state `own`.
#define BEGIN_FOLD(NONE, FIELDS, name) \
    folded name = NONE; \
    if (IS_FOLDED) { \
        name = load_folded(SLOT(params.parts), FIELDS); \
    } else { \
        FOR_TURNS
#define END_FOLD(MERGE, FIELDS, name, own) \
            name = MERGE(name, own); \
        } \
        MERGE_PARTS(MERGE, FIELDS, name) \
        MERGE_TEAM(MERGE, FIELDS, name, name) \
        SAVE(FIELDS, name) \
    } \
    fold++;

#define FOLD(KIND, name, STATE) \
    BEGIN_FOLD(KIND##_NONE, KIND##_FIELDS, name) \
    MERGE_OWN(KIND##_NONE, KIND##_MERGE, own, STATE) \
    END_FOLD(KIND##_MERGE, KIND##_FIELDS, name, own)

#define SUM(name, TERM) \
    FOLD(SUMMED, name##_state, of_real(TERM)) \
    REAL name = name##_state.first;
#define SUMS(name, TERM, other, OTHER_TERM) \
    FOLD(PAIRED, name##_state, of_reals(TERM, OTHER_TERM)) \
    REAL name = name##_state.first, other = name##_state.second;
#define COUNT(name, CONDITION) \
    FOLD(COUNTED, name##_state, of_flag(CONDITION)) \
    INDEX name = name##_state.whole;
#define MAXIMUM(name, TERM) \
    FOLD(WATCHED, name##_state, of_watched(TERM)) \
    REAL name = watched_top(name##_state);
#define MINIMUM(name, TERM) \
    FOLD(WATCHED, name##_state, of_watched(-(TERM))) \
    REAL name = -watched_top(name##_state);

// These take two passes over what is in registers: the whole row, or else one turn.
#define PLACE_OF_MAXIMUM(name, TERM, PLACE) \
    BEGIN_FOLD(BEST_NONE, BEST_FIELDS, name##_state) \
    MERGE_OWN(WATCHED_NONE, WATCHED_MERGE, own, of_watched(TERM)) \
    own.first = watched_top(own); \
    if (isnan(own.first)) { \
        MERGE_OWN(BEST_NONE, merge_lowest_places, holder, place_if(isnan(TERM), PLACE)) \
        own.whole = holder.whole; \
    } else { \
        MERGE_OWN(BEST_NONE, merge_lowest_places, holder, place_if((TERM) == own.first, PLACE)) \
        own.whole = holder.whole; \
    } \
    END_FOLD(BEST_MERGE, BEST_FIELDS, name##_state, own) \
    INDEX name = name##_state.whole;
#if RESIDENT
#define MOMENTS(mean, squares, TERM) \
    SUM(mean, TERM) \
    mean /= REAL(row_length); \
    SUM(squares, square((TERM) - mean))
#define EXPONENTIALS(top, sum, TERM) \
    FOLD(TOPMOST, top##_state, of_real(TERM)) \
    REAL top = top##_state.first; \
    SUM(sum, decay((TERM) - safe_shift(top)))
#else
#define MOMENTS(mean, squares, TERM) \
    BEGIN_FOLD(SPREAD_NONE, SPREAD_FIELDS, mean##_state) \
    MERGE_OWN(SUMMED_NONE, merge_sums, own, fold_of(TERM, REAL(0), INDEX(1))) \
    own.first /= REAL(max(own.whole, INDEX(1))); \
    MERGE_OWN(SUMMED_NONE, merge_sums, scatter, of_real(square((TERM) - own.first))) \
    own.second = scatter.first; \
    END_FOLD(SPREAD_MERGE, SPREAD_FIELDS, mean##_state, own) \
    REAL mean = row_length > 0 ? mean##_state.first : NOT_A_NUMBER, squares = mean##_state.second;
#define EXPONENTIALS(top, sum, TERM) \
    BEGIN_FOLD(EXPONENTIAL_NONE, EXPONENTIAL_FIELDS, top##_state) \
    MERGE_OWN(TOPMOST_NONE, TOPMOST_MERGE, own, of_real(TERM)) \
    MERGE_OWN(SUMMED_NONE, merge_sums, weights, of_real(decay((TERM) - safe_shift(own.first)))) \
    own.second = weights.first; \
    END_FOLD(EXPONENTIAL_MERGE, EXPONENTIAL_FIELDS, top##_state, own) \
    REAL top = top##_state.first, sum = top##_state.second;
#endif

#define EACH(STATEMENTS) \
    FOR_TURNS \
        UNROLL for (int item = 0; item < ITEMS; item++) { \
            LOCATE(item) \
            if (is_inside && row_exists) { \
                LOAD_COMMON(item) \
                UNROLL for (int lane = 0; lane < WIDTH; lane++) { \
                    UNPACK(item, lane) \
                    { STATEMENTS } \
                    REPACK(item, lane) \
                } \
                STORE(item) \
            } \
        } \
    }

// A row in parts is read twice. In between, each part's state gives way to that of all before it.
#if MERGING
#define SCAN(KIND, name, STATE, STATEMENTS) \
    folded name = KIND##_NONE; \
    for (INDEX part = INDEX(member); part - member < params.parts; part += TEAM) { \
        folded own = KIND##_NONE, before = KIND##_NONE; \
        if (part < params.parts) \
            own = load_folded(SLOT(part), KIND##_FIELDS); \
        MERGE_TEAM(KIND##_MERGE, KIND##_FIELDS, own, before) \
        if (part < params.parts && row_exists) \
            store_folded(SLOT(part), KIND##_MERGE(name, before), KIND##_FIELDS); \
        name = KIND##_MERGE(name, own); \
    }
#else
#define SCAN(KIND, name, STATE, STATEMENTS) \
    folded name = KIND##_NONE; \
    if (RESIDENT == 0 && params.stage > 0) \
        name = load_folded(SLOT(INDEX(group_id().y)), KIND##_FIELDS); \
    FOR_TURNS \
        MERGE_OWN(KIND##_NONE, KIND##_MERGE, own, STATE) \
        folded before = KIND##_NONE; \
        MERGE_TEAM(KIND##_MERGE, KIND##_FIELDS, own, before) \
        before = KIND##_MERGE(name, before); \
        name = KIND##_MERGE(name, own); \
        UNROLL for (int item = 0; item < ITEMS; item++) { \
            LOCATE(item) \
            if (is_inside && row_exists && (RESIDENT > 0 || params.parts == 1 || params.stage > 0)) { \
                UNROLL for (int lane = 0; lane < WIDTH; lane++) { \
                    UNPACK(item, LANE(lane)) \
                    folded single = STATE, after = KIND##_MERGE(before, single); \
                    { STATEMENTS } \
                    REPACK(item, LANE(lane)) \
                    before = after; \
                } \
                STORE(item) \
            } \
        } \
    } \
    if (params.stage == 0) { \
        SAVE(KIND##_FIELDS, name) \
    } \
    fold++;
#endif
