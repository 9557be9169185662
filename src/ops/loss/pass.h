/* What all losses share. Each is one function of a `loss_pass`, which is forward or backward, so
 * that the two have the same checks and operands. */
#ifndef TANDEM_OPS_LOSS_PASS_H
#define TANDEM_OPS_LOSS_PASS_H

#include "ops/engine/job.h"

#include <tandem/ops/loss.h>

#define MAX_GRADIENTS 3

typedef struct loss_pass {
    const char *function;
    gpu_stream *stream;
    bool is_backward;
    const gpu_tensor *result;             /* `out`, or `grad_output`. */
    op_argument gradients[MAX_GRADIENTS]; /* Of the first inputs. */
    gpu_loss_params options;              /* Of which all losses set the reduction. */
    bool has_batchmean;
    op_call call;
} loss_pass;

/* Defines gpu_name() and gpu_name_backward(), whose own parameters follow the gradients of `count`
 * inputs. Both return the last argument, an expression of those parameters and of `pass`. */
#define LOSS(name, count, differentiated, parameters, ...)                                         \
    gpu_status gpu_##name(gpu_stream *stream, TENSOR(out), UNWRAP parameters)                      \
    {                                                                                              \
        loss_pass *pass = &(loss_pass){__func__, stream, false, out};                              \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    gpu_status gpu_##name##_backward(gpu_stream *stream, DECLARE_##count differentiated,           \
                                     TENSOR(grad_output), UNWRAP parameters)                       \
    {                                                                                              \
        loss_pass *pass =                                                                          \
            &(loss_pass){__func__, stream, true, grad_output, {LIST_##count differentiated}};      \
        return __VA_ARGS__;                                                                        \
    }
#define UNWRAP(...) __VA_ARGS__
#define TENSOR(name) const gpu_tensor *name
#define REDUCTION gpu_loss_reduction reduction
#define PARAMS const gpu_loss_params *params
#define DECLARE_1(a) TENSOR(grad_##a)
#define DECLARE_2(a, b) DECLARE_1(a), DECLARE_1(b)
#define DECLARE_3(a, b, c) DECLARE_2(a, b), DECLARE_1(c)
#define LIST_1(a) WRITES(grad_##a, 0)
#define LIST_2(a, b) WRITES(grad_##a, MAY_BE_NULL), WRITES(grad_##b, MAY_BE_NULL)
#define LIST_3(a, b, c) LIST_2(a, b), WRITES(grad_##c, MAY_BE_NULL)

/* Takes the place of OP_BEGIN(). The first input sets the type of the result. */
#define LOSS_BEGIN(pass, params, ...)                                                              \
    loss_begin(pass, params, (const op_argument[]){__VA_ARGS__, {0}})
gpu_status loss_begin(loss_pass *pass, const gpu_loss_params *params, const op_argument *inputs);

/* The options of a loss that takes them as arguments. */
#define OPTIONS(...) (&(gpu_loss_params)GPU_LOSS_PARAMS(__VA_ARGS__))

/* A number of the options, or its default. */
#define OPTION_OR(pass, field, usual)                                                              \
    ((pass)->options.field != 0 || (pass)->options.keeps_zeros ? (pass)->options.field : (usual))

/* That the result has no axes, or if there is no reduction those of `space` but the folded one. */
gpu_status expect_result(const loss_pass *pass, const gpu_tensor *space, int folded_axis);
#define NO_AXIS (-1)

/* That a tensor has the shape of `model` less one axis. */
gpu_status expect_one_per_row(const loss_pass *pass, const gpu_tensor *tensor,
                              const gpu_tensor *model, int axis);

/* The terms of a loss: one for each element of the job's space. The job has inputs and no lines. */
typedef struct loss_terms {
    op_job job;
    const char *term;
    const char *share; /* If not NULL, a mean is over the sum of these, and not over the count. */
    unsigned dropped;  /* The axes of the space that an unreduced result lacks. */
} loss_terms;

/* The rest need OP_RUN(). This one writes the result of a forward pass. */
gpu_status reduce_terms(loss_pass *pass, const loss_terms *terms);

/* In a backward pass, a term's gradient is `factor` times its element of `dy`, which broadcasts. */
typedef struct term_gradient {
    gpu_tensor dy;
    double factor;
} term_gradient;

gpu_status find_term_gradient(loss_pass *pass, const loss_terms *terms, term_gradient *gradient);

/* The shape of a job's rows, with its folded axes at length 1. */
gpu_tensor rows_of(const op_job *job);

/* Runs a job of rows, each of which is a term. Its lines see BACKWARD, 0 or 1. Going forward they
 * set `loss`, and going backward they have its gradient, `dy * factor`. */
gpu_status run_row_loss(loss_pass *pass, const op_job *job);

/* The same going backward, for a loss with terms of its own. */
gpu_status run_row_gradients(loss_pass *pass, const op_job *job, const loss_terms *terms);

#endif
