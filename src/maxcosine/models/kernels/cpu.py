"""Fused C twins of the functions in `plain` and of additive attention, for a CPU. All compute in float32.

Torch's many small passes between the matrix products take much of a step, and half of one in bfloat16.
The system's C compiler builds these in under a second, for this processor, when they are first needed.
"""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
from typing import Any

import torch
from torch import Tensor

from maxcosine.models.kernels import plain
from maxcosine.models.kernels.constants import BETAS, EPSILON
from maxcosine.models.noise import Mask

factors = plain.factors  # a CPU spends little time there

ALIGNMENT = 1
FLAGS = "-O3 -march=native -fno-math-errno -fno-trapping-math -fopenmp -shared -fPIC"
SOURCE = r"""
#include <math.h>
#include <stdint.h>
#ifdef __AVX512F__
#pragma GCC target("prefer-vector-width=512")
#endif

typedef union { float value; uint32_t bits; } word;
#define ROWS _Pragma("omp parallel for num_threads(threads) if(threads > 1)")
#define UNITS _Pragma("omp simd")

#ifdef BFLOAT16
typedef uint16_t real;
static inline float up(real x) { return (word){.bits = (uint32_t)x << 16}.value; }
static inline real down(float x) {  // to the nearest, and ties to even
    uint32_t bits = (word){x}.bits;
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}
#else
typedef float real;
#define up(x) (x)
#define down(x) (x)
#endif

static inline float sigmoid(float x) {  // exp(-x) is 2^n 2^f, with a polynomial for |f| <= 1/2
    float y = x * -1.44269504f;
    y = y > 60 ? 60 : y;
    y = y < -60 ? -60 : y;
    word rounded = {y + 12582912.0f};
    float f = y - (rounded.value - 12582912.0f);
    float power = 1 + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * (0.00961813f
                  + f * 0.00133336f))));
    return 1 / (1 + power * (word){.bits = (rounded.bits + 127) << 23}.value);
}

static inline float squash(float x) { return 2 * sigmoid(2 * x) - 1; }

void gather(long threads, long tokens, long parts, long width, const real *table, const int64_t *rows,
            const uint32_t *row_factors, const uint32_t *column_factors, const int32_t *threshold,
            const float *scale, real *out) {
    ROWS for (long n = 0; n < tokens * parts; n++) {
        const real *vector = table + rows[n] * width;
        const uint32_t factor = row_factors[n / parts], *columns = column_factors + n % parts * width;
        const int32_t least = *threshold;
        const float kept = *scale;
        UNITS for (long u = 0; u < width; u++)
            out[n * width + u] = down(up(vector[u]) * ((int32_t)(factor * columns[u]) >= least ? kept : 0));
    }
}

void cell_forward(long threads, long batch, long k, real *gates, const float *before, float *cell,
                  real *state) {
    ROWS for (long pair = 0; pair < batch; pair++) {
        real *gate = gates + pair * 4 * k;
        UNITS for (long u = 0; u < 3 * k; u++) gate[u] = down(sigmoid(up(gate[u])));
        UNITS for (long u = 0; u < k; u++) {
            long n = pair * k + u;
            float candidate = squash(up(gate[3 * k + u]));
            gate[3 * k + u] = down(candidate);
            cell[n] = up(gate[k + u]) * before[n] + up(gate[u]) * candidate;
            state[n] = down(up(gate[2 * k + u]) * squash(cell[n]));
        }
    }
}

void cell_backward(long threads, long batch, long k, real *gates, const float *before, const float *cell,
                   const real *d_state, float *d_cell, const real *d_out, const real *read) {
    ROWS for (long pair = 0; pair < batch; pair++) {
        real *gate = gates + pair * 4 * k;
        const float is_read = up(read[pair]);
        UNITS for (long u = 0; u < k; u++) {
            long n = pair * k + u;
            float entry = up(gate[u]), forget = up(gate[k + u]), output = up(gate[2 * k + u]);
            float candidate = up(gate[3 * k + u]), squashed = squash(cell[n]);
            float d_total = up(d_state[n]) + up(d_out[n]) * is_read;
            float d_new = d_cell[n] + d_total * output * (1 - squashed * squashed);
            d_cell[n] = d_new * forget;
            gate[u] = down(d_new * candidate * entry * (1 - entry));
            gate[k + u] = down(d_new * before[n] * forget * (1 - forget));
            gate[2 * k + u] = down(d_total * squashed * output * (1 - output));
            gate[3 * k + u] = down(d_new * entry * (1 - candidate * candidate));
        }
    }
}

#define WORDS for (long word = pair; word < steps * batch; word += batch) if (is_word[word])
#define SUMMED _Pragma("omp simd reduction(+:sum)")

void attend_forward(long threads, long steps, long batch, long k, long width, const real *keys,
                    const real *query, const real *w, const real *values, const uint8_t *is_word,
                    float *alpha, float *out) {
    ROWS for (long pair = 0; pair < batch; pair++) {
        float most = -INFINITY, total = 0;
        WORDS {
            float sum = 0;
            SUMMED for (long u = 0; u < k; u++)
                sum += up(w[u]) * squash(up(keys[word * k + u]) + up(query[pair * k + u]));
            alpha[word] = sum;
            most = sum > most ? sum : most;
        }
        WORDS total += alpha[word] = expf(alpha[word] - most);
        WORDS {
            const float share = alpha[word] /= total;
            UNITS for (long u = 0; u < width; u++)
                out[pair * width + u] += share * up(values[word * width + u]);
        }
    }
}

void attend_backward(long threads, long steps, long batch, long k, long width, const real *keys,
                     const real *query, const real *w, const real *values, const uint8_t *is_word,
                     const float *alpha, const float *out, const real *d_out, real *d_keys, real *d_values,
                     float *d_query, float *d_w) {
    ROWS for (long pair = 0; pair < batch; pair++) WORDS {
        const float share = alpha[word];
        float sum = 0;
        SUMMED for (long u = 0; u < width; u++) {
            float d = share * up(d_out[pair * width + u]);
            d_values[word * width + u] = down(d);
            sum += d * (up(values[word * width + u]) - out[pair * width + u]);
        }
        UNITS for (long u = 0; u < k; u++) {
            float squashed = squash(up(keys[word * k + u]) + up(query[pair * k + u]));
            float d = sum * up(w[u]) * (1 - squashed * squashed);
            d_keys[word * k + u] = down(d);
            d_query[pair * k + u] += d;
            d_w[pair * k + u] += sum * squashed;
        }
    }
}

void adam(long threads, long count, real *weight, float *master, const real *gradient, float *mean,
          float *square, const float *given) {
    const float beta1 = given[0], beta2 = given[1], epsilon = given[2], rate = given[3], root = given[4];
    _Pragma("omp parallel for simd num_threads(threads)") for (long n = 0; n < count; n++) {
        float g = up(gradient[n]);
        mean[n] += (1 - beta1) * (g - mean[n]);
        square[n] += (1 - beta2) * (g * g - square[n]);
        master[n] -= rate * mean[n] / (sqrtf(square[n]) * root + epsilon);
        weight[n] = down(master[n]);
    }
}
"""


@functools.cache
def library(dtype: torch.dtype) -> ctypes.CDLL | None:
    """The compiled kernels, or None where the compiler (`CC`, or else `cc`) is missing or lacks OpenMP."""
    compiler = shlex.split(os.environ.get("CC", "cc")) + ["-DBFLOAT16"] * (dtype == torch.bfloat16)
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, *FLAGS.split(), "-x", "c", "-", "-lm", "-o", f"{folder}/kernels.so"]
        try:
            subprocess.run(command, input=SOURCE, text=True, capture_output=True, check=True)
            return ctypes.CDLL(command[-1])
        except (OSError, subprocess.CalledProcessError):
            return None


def gather(table: Tensor, rows: Tensor, mask: Mask) -> Tensor:
    members, tokens, parts = rows.shape
    out = table.new_empty(members, tokens, parts * table.shape[1])
    lowest, highest = rows.aminmax()
    if lowest < 0 or highest >= len(table):
        raise IndexError(f"The rows run from {lowest} to {highest}, but the table has {len(table)}.")
    tables = table.contiguous().expand(members, -1, -1)
    _each_member("gather", (tokens, parts, table.shape[1]), tables, rows.long(), *mask, out)
    return out


def cell_forward(gates: Tensor, before: Tensor, cell: Tensor, state: Tensor) -> None:
    _each_member("cell_forward", cell.shape[1:], gates, before, cell, state)


def cell_backward(
    gates: Tensor, before: Tensor, cell: Tensor, d_state: Tensor, d_cell: Tensor, d_out: Tensor, read: Tensor
) -> None:
    _each_member("cell_backward", cell.shape[1:], gates, before, cell, d_state, d_cell, d_out, read)


class Attend(torch.autograd.Function):
    """The twin of `sequences.attend`. Its backward pass takes each tanh again, so none is kept."""

    @staticmethod
    def forward(ctx: Any, w: Tensor, keys: Tensor, query: Tensor, values: Tensor, real: Tensor) -> Tensor:
        (members, steps, batch, k), width = keys.shape, values.shape[-1]
        # The kernels check no shapes or types.
        query, w = query.expand(members, batch, k), w.expand(members, k, 1)
        values, real = values.expand(members, steps, batch, width), real.expand(members, steps, batch)
        given = *(x.to(keys.dtype).contiguous() for x in (keys, query, w, values)), real.bool().contiguous()
        alpha = torch.empty(members, steps, batch, dtype=torch.float32)
        out = alpha.new_zeros(members, batch, width)
        ctx.sizes = steps, batch, k, width
        _each_member("attend_forward", ctx.sizes, *given, alpha, out)
        ctx.save_for_backward(*given, alpha, out)
        return out.to(keys.dtype)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        keys, query, _, values, *_ = kept = ctx.saved_tensors
        d_keys, d_values = torch.zeros_like(keys), torch.zeros_like(values)
        d_query, d_w = torch.zeros(2, *query.shape, dtype=torch.float32)
        _each_member("attend_backward", ctx.sizes, *kept, d_out.contiguous(), d_keys, d_values, d_query, d_w)
        return d_w.sum(1)[..., None], d_keys, d_query, d_values, None


def adam(
    weight: Tensor, master: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor
) -> None:
    first, second = (1 - beta ** int(step) for beta in BETAS)
    given = torch.tensor([*BETAS, EPSILON, float(rate) / first, second**-0.5]).expand(len(master), -1)
    _each_member("adam", (master[0].numel(),), weight, master, gradient.to(weight.dtype), mean, square, given)


def _each_member(kernel: str, sizes: tuple[int, ...], *tensors: Tensor) -> None:
    """Call a kernel on each member's part of `tensors`, which must be contiguous."""
    function = getattr(library(tensors[0].dtype), kernel)
    for member in range(len(tensors[0])):
        pointers = (ctypes.c_void_p(t.data_ptr() + member * t.stride(0) * t.itemsize) for t in tensors)
        function(*map(ctypes.c_long, (torch.get_num_threads(), *sizes)), *pointers)
